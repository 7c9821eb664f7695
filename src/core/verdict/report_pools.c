/* A pool is as well as its weakest tier. */
#include "verdict/report.h"

#include "model/nested.h"
#include "model/pool.h"

static bool is_weaker(const struct verdict *verdict, const struct verdict *other)
{
	return (COMPARE(verdict->health, other->health) ?: COMPARE(verdict->data, other->data) ?:
			COMPARE(other->redundancy, verdict->redundancy)) > 0;
}

/* These verbs serve every tier at once. */
static struct strbuf command_for_pool(const char *command, const struct array *tier, const struct array *pool)
{
	static const char *const verbs[] = { "add", "replace", "wait", "assemble", "resume" };

	array_each (verb, verbs) {
		const char *rest =
			after_prefix(command, strbuf("mdkeep %s %s", *verb, array_word(tier).text).text);

		if (rest && (!*rest || *rest == ' ') && !strstr(rest, "slot:"))
			return strbuf("mdkeep %s %s%s", *verb, array_word(pool).text, rest);
	}
	return strbuf("%s", command);
}

void finding_name_pool(struct finding *finding, const struct array *tier, const struct array *pool)
{
	if (!finding->command || strstr(finding->command, "&&"))
		return;

	AUTO_FREE char *old = finding->command;

	finding->command = xstrdup(command_for_pool(old, tier, pool).text);
}

static void judge(struct report *report, struct array_report *pool, bool is_active, bool is_growing)
{
	struct verdict *verdict = &pool->verdict;
	const struct array_report *weakest = NULL, *to_heal = NULL;

	verdict->redundancy = INT32_MAX;
	list_each (tier, &report->arrays) {
		/* A grow may have left a tier half made, which the volume does not use yet. */
		if (!array_is_group_of(&tier->array, &pool->array) ||
		    (is_active && is_growing && tier->array.state == ARRAY_INACTIVE))
			continue;
		if (!strstr(tier->verdict.command.text, "&&"))
			tier->verdict.command =
				command_for_pool(tier->verdict.command.text, &tier->array, &pool->array);
		list_each (fault, &tier->verdict.faults)
			finding_name_pool(fault, &tier->array, &pool->array);
		list_each (drive, &report->drives)
			finding_name_pool(&drive->finding, &tier->array, &pool->array);
		weakest = !weakest || is_weaker(&tier->verdict, &weakest->verdict) ? tier : weakest;
		if (tier->verdict.data == DATA_DAMAGED &&
		    after_prefix(tier->verdict.command.text, "mdkeep scrub "))
			to_heal = tier;
		verdict->data = MAX(verdict->data, tier->verdict.data);
		verdict->redundancy = MIN(verdict->redundancy, tier->verdict.redundancy);
		verdict->lost_sectors += tier->verdict.lost_sectors;
		verdict->damaged_sectors += tier->verdict.damaged_sectors;
		pool->array.sectors += tier->array.sectors;
	}
	if (!weakest)
		return;
	verdict->health = weakest->verdict.health;
	verdict->is_inherited = true;
	/* A disk is replaced in every tier, and one with a mismatch would refuse that. */
	verdict->command =
		(to_heal && after_prefix(weakest->verdict.command.text, "mdkeep replace ") ? to_heal
											   : weakest)
			->verdict.command;
	verdict->meaning = verdict_of_whole(&pool->array, verdict, &weakest->array, &weakest->verdict);
	if (is_active || verdict->health > HEALTH_DEGRADED)
		return;
	*verdict = (struct verdict){ .health = HEALTH_INACTIVE,
				     .data = DATA_UNAVAILABLE,
				     .command = strbuf("mdkeep assemble %s", array_word(&pool->array).text),
				     .meaning = strbuf(
					     "Its volume is not active, so its data cannot be reached.") };
}

void report_add_pools(struct report *report, bool (*is_held)(const struct array *tier),
		      bool (*is_growing)(const struct uuid *pool))
{
	const size_t count = report->arrays.count;

	for (size_t i = 0; i < count; i++) {
		const struct array *first = &report->arrays.items[i].array;

		if (!pool_tier(&first->uuid) || report_has_top_of(report, first))
			continue;

		struct array_report pool = { .array = pool_of_tier(first) };

		judge(report, &pool,
		      list_any(tier, &report->arrays,
			       array_is_group_of(&tier->array, &pool.array) &&
				       tier->array.state != ARRAY_INACTIVE && is_held(&tier->array)),
		      is_growing(&pool.array.uuid));
		if (pool.verdict.health == HEALTH_INACTIVE)
			pool.array.state = ARRAY_INACTIVE;
		report_add(report, pool);
	}
}
