/* The person's terminal: what it can show, the pager, and answers typed at it. */
#pragma once

#include "view/style.h"

#include <termios.h>

#define CURSOR_HOME "\033[H"
#define ERASE_REST_OF_LINE "\033[K"
#define ERASE_REST_OF_SCREEN "\033[J"

/* Whether it is a terminal that can redraw a line. */
bool terminal_is_capable(int fd);
/* The choice is "always", "never", or anything else for automatic. */
struct style terminal_style(int fd, const char *color_choice);
/* 0 if it is unknown. */
unsigned terminal_height(int fd);
unsigned terminal_width(int fd);

/* The whole screen, and single keys, until it is left; what was there before then comes back. */
struct screen {
	bool is_entered, has_keys;
	struct termios before;
	struct strbuf typed; /* several keys can come in one read */
};

void screen_enter(struct screen *screen);
void screen_leave(struct screen *screen);

enum key {
	KEY_NONE,
	KEY_QUIT,
	KEY_UP,
	KEY_DOWN,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_MEMBERS,
	KEY_OTHER, /* or the screen has changed its size */
};

/* Waits at most so long. A signal that ends a process counts as KEY_QUIT. */
enum key screen_await_key(struct screen *screen, uint64_t milliseconds);

/* Shows the text in a pager if it is longer than the screen. False if it did not: the caller prints it. */
bool terminal_page(const struct text *text);
/* Shows the prompt, and reads a line without its blanks. It is empty at the end of input. */
struct strbuf terminal_ask(const char *prompt);
