/* Having systemd run our background processes. */
#pragma once

#include "base/macros.h"

/* Whether systemd runs, and MDADM_NO_SYSTEMCTL=1 does not forbid its use. */
bool systemd_is_usable(void);
/* Queues a command such as "start" for the unit, and does not wait. False unless systemd has taken it. */
bool systemd_queue(const char *command, const char *unit);
