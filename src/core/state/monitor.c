#include "state/monitor.h"

#include "base/units.h"
#include "os/file.h"
#include "state/document.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_FILE "monitor.lock"
#define WAKE_FILE "monitor.poke"
#define REPORT_FILE "monitor.json"
#define REPORT_VERSION 1

/* The lock belongs to the process: a child that outlives the monitor does not keep it. */
int monitor_claim(struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, CLAIM_FILE);
	struct flock lock = { .l_type = F_WRLCK };

	TRY(state_dir_make(STATE_RUNTIME, NULL, err));

	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, errno, "cannot open %s", path);
	if (fcntl(fd, F_SETLK, &lock) < 0) {
		fcntl(fd, F_GETLK, &lock);
		return with_hint(error_busy(err, "a monitor is already running, as process %d", lock.l_pid),
				 err, "Send it SIGHUP to have it read its settings again.");
	}
	return take_fd(&fd);
}

void monitor_reload(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, CLAIM_FILE);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 1)
		kill(lock.l_pid, SIGHUP);
}

/* The pipe has a reader only while a monitor runs. Opening the lock would release it in the monitor. */
static int open_to_wake(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, WAKE_FILE);

	return open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

bool monitor_is_running(void)
{
	AUTO_CLOSE int fd = open_to_wake();

	/* Other users can tell only that no monitor has taken the pipe away as it ended. */
	return fd >= 0 || errno == EACCES;
}

void monitor_wake(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, WAKE_FILE);
	/* As a reader too, so that a monitor that has just ended causes no SIGPIPE. */
	AUTO_CLOSE int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		(void)write_all(fd, "", 1);
}

int monitor_open_wake(struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, WAKE_FILE);

	unlink(path);
	if (mkfifo(path, 0600) < 0)
		return error_errno(err, errno, "cannot make %s", path);

	const int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? error_errno(err, errno, "cannot open %s", path) : fd;
}

void monitor_close_wake(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, WAKE_FILE);

	unlink(path);
}

char *monitor_report_text(const struct monitor_report *report)
{
	AUTO(json_free) json_object *document = document_new(REPORT_VERSION);

	json_set_raw(document, "storage_trouble", report->storage_trouble.text);
	list_each (backlog, &report->backlogs) {
		json_object *entry = json_add_item(document, "destinations");

		json_set_raw(entry, "name", backlog->destination.text);
		json_set_u64(entry, "waiting", backlog->waiting);
		json_set_raw(entry, "error", backlog->error.text);
	}
	return xasprintf("%s\n", json_line(document));
}

int monitor_report_publish(const char *text, struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, REPORT_FILE);

	return file_replace(path, text, strlen(text), 0644, err);
}

struct monitor_report monitor_report_read(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, REPORT_FILE);
	AUTO(text_free) struct text text = { 0 };
	AUTO(json_free) json_object *document = NULL;
	struct monitor_report report = { 0 };

	if (file_read(path, MIB, &text, IGNORED) < 0 ||
	    document_parse(text_string(&text), text.length, REPORT_VERSION, &document, IGNORED) < 0)
		return report;
	report.storage_trouble = printable(json_text_at(document, "storage_trouble"));
	json_each (entry, json_at(document, "destinations"))
		*list_add(&report.backlogs) = (struct backlog){
			.destination = strbuf("%s", json_text_at(entry, "name")),
			.waiting = json_count_at(entry, "waiting"),
			.error = printable(json_text_at(entry, "error")),
		};
	return report;
}

void monitor_report_free(struct monitor_report *report)
{
	list_clear(&report->backlogs);
}
