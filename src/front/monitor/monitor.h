/* The monitor, as a front end starts it. */
#pragma once

#include "alert/monitor_config.h"

struct monitor_options {
	const char *settings_path; /* or NULL */
	const char *conf_source;   /* of mdadm.conf; or NULL */
	bool once;
	bool prints_json; /* each event, on standard output */

	/* For `mdadm --monitor`: a finished config. The monitor stores nothing, and may run beside another.
	 */
	struct monitor_config *mdadm_config;
	bool only_expected;  /* other arrays are not watched */
	bool sends_tests;    /* a TestMessage for each array, at the start */
	bool ends_when_idle; /* once no array with redundancy is left */
	uint32_t percent_step;
	const char *pid_files[2]; /* removed at the end; or NULL */
};

/* The result where ends_when_idle is why it ended. */
#define MONITOR_IDLE 1

/* Runs until SIGTERM or SIGINT. With once, it fails for a mistake in the settings or an unsent alert. */
int monitor_run(const struct monitor_options *options, struct error *err);
