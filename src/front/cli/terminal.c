#include "cli/terminal.h"

#include "os/file.h"
#include "os/process.h"

#include <fcntl.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_WIDTH 80
/* Prose is hard to read in longer lines. */
#define WIDEST_PROSE 110
#define SHELL_NOT_FOUND 127

static const char *environment(const char *name)
{
	return getenv(name) ?: "";
}

bool terminal_is_capable(int fd)
{
	return isatty(fd) && !streq(environment("TERM"), "dumb");
}

static struct winsize window(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){ 0 };
}

struct style terminal_style(int fd, const char *color_choice)
{
	struct style style = { .color = streq(color_choice, "always") };

	if (!isatty(fd))
		return style;
	if (!streq(color_choice, "never") && !*environment("NO_COLOR"))
		style.color |= terminal_is_capable(fd);
	style.width = MIN(window(fd).ws_col ?: DEFAULT_WIDTH, WIDEST_PROSE);
	style.unicode = setlocale(LC_CTYPE, "") && streq(nl_langinfo(CODESET), "UTF-8");
	return style;
}

unsigned terminal_height(int fd)
{
	return window(fd).ws_row;
}

unsigned terminal_width(int fd)
{
	return window(fd).ws_col;
}

static void on_resize(UNUSED int number)
{
}

void screen_enter(struct screen *screen)
{
	/* The other screen, no cursor, and lines that are cut and not wrapped. */
	static const char enter[] = "\033[?1049h\033[?25l\033[?7l";

	signals_catch(true);
	sigaction(SIGWINCH, &(struct sigaction){ .sa_handler = on_resize }, NULL);
	screen->is_entered = true;
	screen->has_keys = tcgetattr(STDIN_FILENO, &screen->before) == 0;

	struct termios single = screen->before;

	single.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	single.c_cc[VMIN] = 1;
	/* Those two would leave the terminal as it is now. */
	single.c_cc[VSUSP] = single.c_cc[VQUIT] = _POSIX_VDISABLE;
	if (screen->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &single);
	(void)write_all(STDOUT_FILENO, enter, strlen(enter));
}

void screen_leave(struct screen *screen)
{
	static const char leave[] = "\033[?7h\033[?25h\033[?1049l";

	if (!TAKE(screen->is_entered))
		return;
	if (screen->has_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->before);
	(void)write_all(STDOUT_FILENO, leave, strlen(leave));
	signals_catch(false);
}

enum key screen_await_key(struct screen *screen, uint64_t milliseconds)
{
	static const struct {
		const char *typed;
		enum key key;
	} keys[] = { { "q", KEY_QUIT },      { "k", KEY_UP },
		     { "\033[A", KEY_UP },   { "j", KEY_DOWN },
		     { "\033[B", KEY_DOWN }, { "\033[5~", KEY_PAGE_UP },
		     { "b", KEY_PAGE_UP },   { "\033[6~", KEY_PAGE_DOWN },
		     { " ", KEY_PAGE_DOWN }, { "m", KEY_MEMBERS } };
	struct pollfd input = { .fd = screen->has_keys ? STDIN_FILENO : -1, .events = POLLIN };
	char *typed = screen->typed.text;

	if (!*typed && !ending_signal) {
		const int ready = poll(&input, 1, (int)MIN(milliseconds, INT_MAX));

		screen->typed = (struct strbuf){ 0 };
		if (!ready)
			return KEY_NONE;
		if (ready > 0 && read(STDIN_FILENO, typed, sizeof(screen->typed.text) - 1) <= 0)
			return KEY_QUIT;
	}
	if (ending_signal)
		return KEY_QUIT;
	array_each (known, keys)
		if (after_prefix(typed, known->typed)) {
			screen->typed = strbuf("%s", after_prefix(typed, known->typed));
			return known->key;
		}
	*typed = '\0';
	return KEY_OTHER;
}

static bool fills_the_screen(const struct text *text)
{
	const unsigned height = terminal_height(STDOUT_FILENO);
	size_t lines = 0;

	for (size_t i = 0; i < text->length; i++)
		lines += text->data[i] == '\n';
	return height && lines >= height;
}

/* Under sudo, a pager's shell escape would be a root shell, and only less can turn its escapes off. */
static const char *choose_pager(void)
{
	const char *chosen = getenv("PAGER");

	if (chosen && (!*chosen || streq(chosen, "cat")))
		return NULL;
	if (getenv("SUDO_UID")) {
		setenv("LESSSECURE", "1", true);
		chosen = NULL;
	}
	setenv("LESS", "FRX", false);
	return chosen ?: "less 2>/dev/null";
}

bool terminal_page(const struct text *text)
{
	const char *pager =
		terminal_is_capable(STDOUT_FILENO) && fills_the_screen(text) ? choose_pager() : NULL;
	posix_spawn_file_actions_t actions;
	int ends[2], status = 0;
	pid_t child;

	if (!pager || pipe2(ends, O_CLOEXEC) < 0)
		return false;

	AUTO_FREE char *command = xstrdup(pager);
	char *const argv[] = { (char[]){ "sh" }, (char[]){ "-c" }, command, NULL };

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

	const bool started = posix_spawn(&child, "/bin/sh", &actions, NULL, argv, environ) == 0;

	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	/* Ctrl-C is the pager's now, and it may leave before it has read everything. */
	signal(SIGINT, SIG_IGN);
	if (started)
		(void)write_all(ends[1], text->data, text->length);
	close(ends[1]);
	return started && waitpid(child, &status, 0) == child &&
	       !(WIFEXITED(status) && WEXITSTATUS(status) == SHELL_NOT_FOUND);
}

struct strbuf terminal_ask(const char *prompt)
{
	struct strbuf line = { 0 };
	size_t length = 0;
	char typed = 0;

	(void)write_all(STDERR_FILENO, prompt, strlen(prompt));
	while (read(STDIN_FILENO, &typed, 1) == 1 && typed != '\n')
		if (length < sizeof(line.text) - 1)
			line.text[length++] = typed;
	if (typed != '\n') {
		(void)write_all(STDERR_FILENO, "\n", 1);
		return (struct strbuf){ 0 };
	}
	return strbuf("%s", string_trim(line.text));
}
