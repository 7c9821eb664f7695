/* The person's terminal: what it can show, the pager, and answers typed at it. */
#pragma once

#include "view/style.h"

/* Whether it is a terminal that can redraw a line. */
bool terminal_is_capable(int fd);
/* The choice is "always", "never", or anything else for automatic. */
struct style terminal_style(int fd, const char *color_choice);
/* 0 if it is unknown. */
unsigned terminal_height(int fd);
/* Shows the text in a pager if it is longer than the screen. False if it did not: the caller prints it. */
bool terminal_page(const struct text *text);
/* Shows the prompt, and reads a line without its blanks. It is empty at the end of input. */
struct strbuf terminal_ask(const char *prompt);
