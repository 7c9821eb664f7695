/* mdkeep.conf. */
#include "fuzz.h"

#include "config/settings.h"

int fuzz_settings(const uint8_t *data, size_t size)
{
	const struct array array = { .name = "data", .node = "md0" };
	AUTO(settings_free) struct settings settings = { 0 };
	struct error err = { 0 };

	settings_parse(&settings, "mdkeep.conf", (const char *)data, size);
	settings_finish(&settings, &err);
	list_each (problem, &settings.problems)
		must_be_printable(*problem);
	list_each (block, &settings.blocks)
		list_each (setting, &block->settings) {
			AUTO_FREE void *policy = xalloc(1, setting->section->policy_size);

			settings_fill(&settings, setting->section, &array, policy);
		}
	return 0;
}
