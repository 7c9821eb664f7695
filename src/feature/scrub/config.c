#include "scrub/config.h"

#include "base/units.h"
#include "os/file.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#define MONTH (30 * DAY)
#define YEAR (365 * DAY)

static int parse_every(const char *value, void *policy, struct error *err)
{
	static const struct {
		const char *word;
		uint64_t seconds;
	} periods[] = {
		{ "daily", DAY }, { "weekly", WEEK }, { "monthly", MONTH }, { "quarterly", 3 * MONTH }
	};
	uint64_t *every = &((struct scrub_policy *)policy)->every_seconds;
	uint64_t seconds;

	((struct scrub_policy *)policy)->is_chosen = true;
	array_each (period, periods) {
		if (strcasecmp(value, period->word) == 0) {
			*every = period->seconds;
			return 0;
		}
	}
	if (setting_interval(value, &seconds, err) < 0 || seconds > 10 * YEAR)
		return error_usage(
			err, "expected daily, weekly, monthly, quarterly, never, or a duration of up to ten "
			     "years such as 14d");
	*every = seconds;
	return 0;
}

/* "1:30", "01:30" or "24:00", with blanks around it. Gives what follows, or NULL. */
static const char *parse_time(const char *text, uint32_t *minute)
{
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return NULL;

	const unsigned long hours = strtoul(text, &end, 10);

	if (hours > 24 || *end != ':' || end[1] < '0' || end[1] > '5' || !isdigit((unsigned char)end[2]))
		return NULL;
	*minute = (uint32_t)hours * 60 + (uint32_t)((end[1] - '0') * 10 + end[2] - '0');
	return *minute <= DAY_MINUTES ? end + 3 + strspn(end + 3, " \t") : NULL;
}

static int parse_window(const char *value, void *policy, struct error *err)
{
	struct window window = { 0 };

	if (strcasecmp(value, "always") != 0) {
		const char *rest = parse_time(value, &window.opens);

		rest = rest && *rest == '-' ? parse_time(rest + 1, &window.closes) : NULL;
		if (!rest || *rest || window.opens == window.closes)
			return error_usage(
				err, "expected always, or two different local times such as 01:00-06:00");
	}
	((struct scrub_policy *)policy)->window_is_chosen = true;
	((struct scrub_policy *)policy)->window =
		(struct window){ window.opens % DAY_MINUTES, window.closes % DAY_MINUTES };
	return 0;
}

static const struct scrub_policy default_policy = { .every_seconds = USUAL_SCRUB_SECONDS,
						    .window = { 1 * 60, 6 * 60 } };

static const struct settings_section scrub_section = {
	.name = "scrub",
	POLICY(default_policy),
	.keys = SETTING_KEYS({ "every", parse_every, .per_array = true },
			     { "window", parse_window, .per_array = true }),
};
SETTINGS_SECTION(scrub_section);

/* As Debian's checkarray reads it: the last assignment counts. */
static bool autocheck_is_on(void)
{
	AUTO(text_free) struct text text = { 0 };
	bool is_on = false;

	file_read("/etc/default/mdadm", SETTINGS_MAX_BYTES, &text, IGNORED);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		const char *value = after_prefix(string_trim(line), "AUTOCHECK=");

		if (value)
			is_on = strspn(value + strspn(value, "\"'"), "YyTt1") > 0;
	}
	return is_on;
}

static bool mdadm_schedules_checks(void)
{
	if (access("/etc/systemd/system/mdmonitor.service.wants/mdcheck_start.timer", F_OK) == 0)
		return true;
	return access("/usr/share/mdadm/checkarray", X_OK) == 0 && access("/etc/cron.d/mdadm", F_OK) == 0 &&
	       access("/usr/sbin/cron", X_OK) == 0 && autocheck_is_on();
}

struct scrub_policy scrub_policy_for(const struct settings *settings, const struct array *array)
{
	struct scrub_policy policy;

	settings_fill(settings, &scrub_section, array, &policy);
	policy.left_to_mdadm = !policy.is_chosen && mdadm_schedules_checks();
	if (policy.left_to_mdadm)
		policy.every_seconds = 0;
	return policy;
}
