/* The verdict as a check of Nagios or Icinga gives it. */
#pragma once

#include "verdict/report.h"

/* The values are a check's exit codes. */
enum nagios_state {
	NAGIOS_OK,
	NAGIOS_WARNING,
	NAGIOS_CRITICAL,
	NAGIOS_UNKNOWN,
};

/* Each appends one line. */
enum nagios_state show_nagios(struct text *out, const struct report *report);
enum nagios_state show_nagios_failure(struct text *out, const char *message);
