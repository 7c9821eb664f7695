/* The kernel says why it refused an array only in its log. */
#pragma once

#include "base/error.h"

/* A descriptor that reads what is logged from now on; negative if the log cannot be read. */
int kernel_log_open(void);
/* Adds md's lines since then to the error. */
void kernel_log_explain(int log_fd, struct error *err);
