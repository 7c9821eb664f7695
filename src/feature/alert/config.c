#include "alert/config.h"

#include "base/units.h"

#include <strings.h>

static const char *const transport_names[] = {
	[TRANSPORT_UNSET] = "",
	[TRANSPORT_WEBHOOK] = "webhook",
	[TRANSPORT_MAIL] = "mail",
	[TRANSPORT_SMTP] = "smtp",
	[TRANSPORT_PROGRAM] = "program",
	[TRANSPORT_LOCAL] = "local",
	[TRANSPORT_LOG] = "log",
	[TRANSPORT_JSON_LINES] = "output",
	[TRANSPORT_HISTORY] = "history",
	[TRANSPORT_MDADM_SYSLOG] = "syslog",
	[TRANSPORT_MDADM_STDOUT] = "output",
};

const char *transport_name(enum transport transport)
{
	return transport_names[transport];
}

/* The index of the value among the words. */
static int choose(const char *value, const char *const *words, int count, struct error *err)
{
	AUTO(text_free) struct text choices = { 0 };

	for (int i = 0; i < count; i++) {
		if (strcasecmp(words[i], value) == 0)
			return i;
		text_addf(&choices, "%s%s", i == 0 ? "" : i == count - 1 ? " or " : ", ", words[i]);
	}
	return error_usage(err, "expected %s", text_string(&choices));
}

static int parse_type(const char *value, void *policy, struct error *err)
{
	const int index = choose(strcasecmp(value, "sendmail") == 0 ? "mail" : value, transport_names + 1,
				 TRANSPORT_PROGRAM, err);

	((struct destination *)policy)->transport = (enum transport)(index + 1);
	return index;
}

static int parse_format(const char *value, void *policy, struct error *err)
{
	static const char *const words[] = { "json", "slack", "discord", "ntfy", "alertmanager" };
	const int index = choose(value, words, ARRAY_SIZE(words), err);

	((struct destination *)policy)->format = (enum payload_format)index;
	return index;
}

static int parse_starttls(const char *value, void *policy, struct error *err)
{
	static const char *const words[] = { "required", "optional", "off" };
	struct destination *destination = policy;
	bool wanted;

	if (setting_bool(value, &wanted, IGNORED) == 0)
		value = wanted ? "required" : "off";

	const int index = choose(value, words, ARRAY_SIZE(words), err);

	destination->starttls = (enum starttls)index;
	return index;
}

static int parse_slow_disks(const char *value, void *policy, struct error *err)
{
	static const char *const words[] = { "steer", "warn", "off" };
	bool wanted;

	if (setting_bool(value, &wanted, IGNORED) == 0)
		value = wanted ? "steer" : "off";

	const int index = choose(value, words, ARRAY_SIZE(words), err);

	((struct monitor_policy *)policy)->slow_disks = (enum slow_disks)index;
	return index;
}

static int parse_severity(const char *value, void *policy, struct error *err)
{
	struct destination *destination = policy;

	destination->has_severity = true;
	return severity_parse(value, &destination->severity)
		       ? 0
		       : error_usage(err, "expected info, warning or critical");
}

static int parse_header(const char *value, void *policy, struct error *err)
{
	const size_t name = strcspn(value, ": \t");

	if (!name || value[name] != ':')
		return error_usage(err, "expected NAME: VALUE");
	array_each (header, ((struct destination *)policy)->headers)
		if (!*header) {
			*header = value;
			break;
		}
	return 0;
}

static bool has_scheme(const char *url, const char *scheme)
{
	const size_t length = strlen(scheme);

	return strncasecmp(url, scheme, length) == 0 &&
	       after_prefix(url + length + (url[length] == 's' || url[length] == 'S'), "://");
}

static int take_url(const char *value, const char **url, struct error *err)
{
	if ((!has_scheme(value, "http") && !has_scheme(value, "smtp")) || strpbrk(value, " \t") ||
	    has_suffix(value, "://"))
		return error_usage(err, "expected an address without blanks, such as https://HOST/PATH or "
					"smtp://HOST:587");
	*url = value;
	return 0;
}

static int take_path(const char *value, const char **path, struct error *err)
{
	if (*value != '/')
		return error_usage(err, "expected a path that starts with /");
	*path = value;
	return 0;
}

static int take_path_or_off(const char *value, const char **path, struct error *err)
{
	bool wanted;

	if (setting_bool(value, &wanted, IGNORED) < 0 || wanted)
		return take_path(value, path, err);
	*path = "";
	return 0;
}

static int take_text(const char *value, const char **text, UNUSED struct error *err)
{
	*text = value;
	return 0;
}

static int take_time(const char *value, uint64_t *seconds, struct error *err)
{
	if (!duration_parse(value, seconds) || !*seconds || *seconds > DAY)
		return error_usage(err, "expected a duration from 1s to 1d, such as 30s or 5min");
	return 0;
}

static int take_limit(const char *value, uint32_t *limit, struct error *err)
{
	if (!parse_u32(value, limit) || *limit > 10000)
		return error_usage(err, "expected a number up to 10000");
	return 0;
}

/* Defines parse_FIELD(), which hands the field to a function. */
#define FIELD(type, field, take)                                                                             \
	static int parse_##field(const char *value, void *policy, struct error *err)                         \
	{                                                                                                    \
		return take(value, &((struct type *)policy)->field, err);                                    \
	}                                                                                                    \
	_Static_assert(true, "")

FIELD(destination, timeout, take_time);
FIELD(destination, url, take_url);
FIELD(destination, url_file, take_path);
FIELD(destination, header_file, take_path);
FIELD(destination, token_file, take_path);
FIELD(destination, user, take_text);
FIELD(destination, password_file, take_path);
FIELD(destination, ca_file, take_path);
FIELD(destination, to, take_text);
FIELD(destination, from, take_text);
FIELD(destination, program, take_path);

static int check_destination(const void *policy, struct error *err)
{
	const struct destination *destination = policy;
	const enum transport transport = destination->transport;
	const char *type = transport_name(transport);
	const bool is_remote = transport == TRANSPORT_WEBHOOK || transport == TRANSPORT_SMTP;
	const char *scheme = transport == TRANSPORT_SMTP ? "smtp" : "http";

	if (transport == TRANSPORT_UNSET)
		return error_usage(err, "this alert needs type = webhook, mail, smtp or program");
	if (is_remote && !destination->url == !destination->url_file)
		return error_usage(err, "type %s needs either url or url_file", type);
	if (!is_remote && (destination->url || destination->url_file))
		return error_usage(err, "type %s takes no url; webhook and smtp do", type);
	if (destination->url && !has_scheme(destination->url, scheme))
		return error_usage(err, "type %s needs a url that starts with %s:// or %ss://", type, scheme,
				   scheme);
	if ((transport == TRANSPORT_MAIL || transport == TRANSPORT_SMTP) && !destination->to)
		return error_usage(err, "type %s needs to = ADDRESS", type);
	if (transport == TRANSPORT_PROGRAM && !destination->program)
		return error_usage(err, "type program needs program = PATH");
	if (!destination->user != !destination->password_file)
		return error_usage(err, "user and password_file go together");
	if (destination->headers[MAX_HEADERS - 1])
		return error_usage(err, "there may be %d headers at most", MAX_HEADERS - 1);
	return 0;
}

static const struct destination default_destination = { .timeout = 30, .starttls = STARTTLS_DEFAULT };

const struct settings_section alert_section = {
	.name = "alert",
	.labelled = true,
	POLICY(default_destination),
	.check = check_destination,
	.keys = SETTING_KEYS(
		{ .name = "type", .parse = parse_type }, { .name = "severity", .parse = parse_severity },
		{ .name = "timeout", .parse = parse_timeout },
		{ .name = "url", .parse = parse_url, .secret = true },
		{ .name = "url_file", .parse = parse_url_file, .secret = true },
		{ .name = "format", .parse = parse_format },
		{ .name = "header", .parse = parse_header, .secret = true },
		{ .name = "header_file", .parse = parse_header_file, .secret = true },
		{ .name = "token_file", .parse = parse_token_file, .secret = true },
		{ .name = "user", .parse = parse_user },
		{ .name = "password_file", .parse = parse_password_file, .secret = true },
		{ .name = "ca_file", .parse = parse_ca_file }, { .name = "to", .parse = parse_to },
		{ .name = "from", .parse = parse_from }, { .name = "starttls", .parse = parse_starttls },
		{ .name = "program", .parse = parse_program }),
};
SETTINGS_SECTION(alert_section);

FIELD(monitor_policy, remind, setting_interval);
FIELD(monitor_policy, interval, take_time);
FIELD(monitor_policy, stall_after, setting_interval);
FIELD(monitor_policy, smart_every, setting_interval);
FIELD(monitor_policy, spool_limit, take_limit);
FIELD(monitor_policy, flap_limit, take_limit);
FIELD(monitor_policy, moves_spares, setting_bool);
FIELD(monitor_policy, replaces_failing, setting_bool);
FIELD(monitor_policy, patrols, setting_bool);
FIELD(monitor_policy, runs_self_tests, setting_bool);
FIELD(monitor_policy, metrics_file, take_path_or_off);
FIELD(monitor_policy, heartbeat_url, take_url);
FIELD(monitor_policy, heartbeat_url_file, take_path);
FIELD(monitor_policy, heartbeat_every, take_time);

static int check_monitor(const void *untyped, struct error *err)
{
	const struct monitor_policy *policy = untyped;

	if (policy->spool_limit < 10)
		return error_usage(err, "spool_limit must be 10 or more");
	if (policy->heartbeat_url && !has_scheme(policy->heartbeat_url, "http"))
		return error_usage(err, "heartbeat_url must start with http:// or https://");
	return 0;
}

static const struct monitor_policy default_monitor = {
	.remind = DAY,
	.interval = 90, /* a look wakes two threads, and idle it wakes at most twice a minute */
	.stall_after = 10 * MINUTE,
	.smart_every = HOUR,
	.spool_limit = 1000,
	.flap_limit = 5,
	.moves_spares = true,
	.replaces_failing = true,
	.patrols = true,
	.runs_self_tests = true,
	.heartbeat_every = 5 * MINUTE,
};

const struct settings_section monitor_section = {
	.name = "monitor",
	POLICY(default_monitor),
	.check = check_monitor,
	.keys = SETTING_KEYS(
		{ .name = "remind", .parse = parse_remind }, { .name = "interval", .parse = parse_interval },
		{ .name = "stall_after", .parse = parse_stall_after },
		{ .name = "smart_every", .parse = parse_smart_every },
		{ .name = "spool_limit", .parse = parse_spool_limit },
		{ .name = "flap_limit", .parse = parse_flap_limit },
		{ .name = "move_spares", .parse = parse_moves_spares },
		{ .name = "replace_failing", .parse = parse_replaces_failing },
		{ .name = "patrol_read", .parse = parse_patrols },
		{ .name = "self_tests", .parse = parse_runs_self_tests },
		{ .name = "slow_disks", .parse = parse_slow_disks },
		{ .name = "metrics_file", .parse = parse_metrics_file },
		{ .name = "heartbeat_url", .parse = parse_heartbeat_url, .secret = true },
		{ .name = "heartbeat_url_file", .parse = parse_heartbeat_url_file, .secret = true },
		{ .name = "heartbeat_every", .parse = parse_heartbeat_every }),
};
SETTINGS_SECTION(monitor_section);
