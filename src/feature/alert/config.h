/* The sections [alert NAME] and [monitor] of mdkeep.conf. Strings point into the settings, or are NULL. */
#pragma once

#include "config/settings.h"
#include "verdict/event.h"

#define MAX_HEADERS 16

enum transport {
	TRANSPORT_UNSET,
	TRANSPORT_WEBHOOK,
	TRANSPORT_MAIL,
	TRANSPORT_SMTP,
	TRANSPORT_PROGRAM,
	/* These cannot be configured. */
	TRANSPORT_LOCAL, /* mail to root, or with no mailer the terminals */
	TRANSPORT_LOG,
	TRANSPORT_JSON_LINES,
	TRANSPORT_HISTORY,
	TRANSPORT_MDADM_SYSLOG,
	TRANSPORT_MDADM_STDOUT,
};

enum payload_format {
	FORMAT_JSON,
	FORMAT_SLACK,
	FORMAT_DISCORD,
	FORMAT_NTFY,
	FORMAT_ALERTMANAGER,
};

enum starttls {
	STARTTLS_REQUIRED,
	STARTTLS_OPTIONAL,
	STARTTLS_OFF,
	STARTTLS_DEFAULT, /* required with a login; else optional */
};

struct destination {
	const char *name;
	enum transport transport;
	bool has_severity;
	enum severity severity;
	uint64_t timeout; /* seconds */

	const char *url, *url_file;
	enum payload_format format;
	const char *headers[MAX_HEADERS];
	const char *header_file, *token_file;
	const char *user, *password_file;
	const char *ca_file;

	const char *to, *from;
	enum starttls starttls;
	const char *program; /* for mail, the sendmail to use */

	const char *only_events; /* names, each between blanks; NULL for all */
	bool ignores_status;     /* as mdadm does with PROGRAM */
	bool shares_output;      /* what the program prints becomes ours */
};

enum slow_disks {
	SLOW_DISKS_STEER,
	SLOW_DISKS_WARN,
	SLOW_DISKS_OFF,
};

struct monitor_policy {
	uint64_t remind;      /* seconds, like all times here; 0 for never */
	uint64_t interval;    /* between looks when nothing calls for one */
	uint64_t stall_after; /* 0 for never */
	uint64_t smart_every; /* 0 for never */
	uint32_t spool_limit;
	uint32_t flap_limit; /* 0 for none */
	bool moves_spares;
	bool replaces_failing;
	bool patrols;
	bool runs_self_tests;
	enum slow_disks slow_disks;
	const char *metrics_file;
	const char *heartbeat_url, *heartbeat_url_file;
	uint64_t heartbeat_every;
};

extern const struct settings_section alert_section;
extern const struct settings_section monitor_section;

const char *transport_name(enum transport transport);
