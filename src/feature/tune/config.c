#include "tune/config.h"

#include "base/units.h"

#include <strings.h>

static int parse_mode(const char *value, void *policy, struct error *err)
{
	bool on = true;

	if (strcasecmp(value, "auto") != 0 && setting_bool(value, &on, err) < 0)
		return error_usage(err, "expected auto or off");
	((struct tune_policy *)policy)->off = !on;
	return 0;
}

/* A bare number is in KiB/s, as in sysfs. */
static int parse_speed(const char *value, uint64_t *kib_per_second, struct error *err)
{
	const struct strbuf size =
		strbuf("%.*s", (int)(strlen(value) - (has_suffix(value, "/s") ? 2 : 0)), value);
	uint64_t bytes = 0;

	if (strcasecmp(value, "none") == 0) {
		*kib_per_second = 0;
		return 0;
	}
	if (!size_parse(size.text, KIB, &bytes) || bytes < KIB || bytes > TIB)
		return error_usage(err,
				   "expected a speed for each second from 1K to 1T, such as 50M, or none");
	*kib_per_second = bytes / KIB;
	return 0;
}

static int parse_sync_min(const char *value, void *policy, struct error *err)
{
	return parse_speed(value, &((struct tune_policy *)policy)->sync_min, err);
}

static int parse_sync_max(const char *value, void *policy, struct error *err)
{
	return parse_speed(value, &((struct tune_policy *)policy)->sync_max, err);
}

static int parse_budget(const char *value, void *policy, struct error *err)
{
	struct budget budget = { 0 };
	char *end = NULL;
	const double percent = strtod(value, &end);

	if (end != value && streq(end + strspn(end, " "), "%") && percent >= 0 && percent <= 100)
		budget.per_mille = (uint32_t)(percent * 10 + 0.5);
	else if (!size_parse(value, 1, &budget.bytes) || (budget.bytes && budget.bytes < MIB) ||
		 budget.bytes > KIB * TIB)
		return error_usage(err, "expected a share of memory such as 5%%, or a size of at least 1M");
	((struct tune_policy *)policy)->cache_budget = budget;
	return 0;
}

static int check_policy(const void *argument, struct error *err)
{
	const struct tune_policy *policy = argument;

	if (policy->sync_max && policy->sync_min > policy->sync_max)
		return error_usage(err, "sync_speed_min is above sync_speed_max");
	return 0;
}

static const struct tune_policy default_policy = { .cache_budget = { .per_mille = 50 } };

static const struct settings_section tune_section = {
	.name = "tune",
	POLICY(default_policy),
	.keys = SETTING_KEYS({ .name = "mode", .parse = parse_mode, .per_array = true },
			     { .name = "sync_speed_min", .parse = parse_sync_min, .per_array = true },
			     { .name = "sync_speed_max", .parse = parse_sync_max, .per_array = true },
			     { .name = "stripe_cache_budget", .parse = parse_budget, .per_array = true }),
	.check = check_policy,
};
SETTINGS_SECTION(tune_section);

struct tune_scene tune_scene_for(const struct settings *settings, const array_list *arrays)
{
	struct tune_scene scene = { 0 };
	struct tune_policy common;

	settings_fill(settings, &tune_section, NULL, &common);
	scene.cache_budget = common.cache_budget;
	list_each (array, arrays) {
		if (array->state == ARRAY_INACTIVE || array_is_tended_elsewhere(array))
			continue;

		struct tune_input *input = list_add(&scene.arrays);

		input->array = array;
		settings_fill(settings, &tune_section, array, &input->policy);
	}
	return scene;
}
