/* Event counts tell in which order members left. Only the data tells which of them holds the last writes. */
#include "rescue/plan_parts.h"

/* A stale member makes no structure newer, but one without a checksum may be garbled so that it seems to. */
static bool is_newer(struct age_gap gap)
{
	return gap.newer > 2 * gap.older;
}

static bool goes_before(const struct rescue_facts *facts, const struct way *way, const struct way *rival)
{
	return (!evidence_shows_damage(&way->evidence) || way->evidence.missed <= rival->evidence.missed) &&
	       is_newer(way_compare_age(facts, way, rival));
}

static void ways_free(way_list *ways)
{
	list_each (way, ways)
		way_free(way);
	list_clear(ways);
}

static void promote_newest(const struct rescue_facts *facts, way_list *ways)
{
	for (size_t i = 1; i < ways->count; i++)
		if (goes_before(facts, &ways->items[i], ways->items))
			ways_promote(ways, i);
}

static bool first_is_newest_alone(const struct rescue_facts *facts, const way_list *ways)
{
	for (size_t i = 1; i < ways->count; i++)
		if (!goes_before(facts, ways->items, &ways->items[i]))
			return false;
	return ways->count > 1;
}

/* With every member present, a stale copy or parity may not be read at all. Then it shows only in their
 * stead. */
static bool leave_one_out(const struct rescue_facts *facts, const struct way *way, struct way *best)
{
	AUTO(ways_free) way_list lesser = { 0 };

	list_each (member, &way->members) {
		AUTO(claims_free) claim_list others = claims_copy(&way->members);

		claims_remove_source(&others, member->source);
		ways_add(facts, &others, &lesser);
	}
	promote_newest(facts, &lesser);
	if (!lesser.count ||
	    !(goes_before(facts, lesser.items, way) || first_is_newest_alone(facts, &lesser)))
		return false;
	*best = TAKE(lesser.items[0]);
	return true;
}

struct way *ways_add_without_stale(const struct rescue_facts *facts, const struct way *way, way_list *ways)
{
	struct way newest = { 0 }, next = { 0 };

	while (leave_one_out(facts, newest.members.count ? &newest : way, &next)) {
		way_free(&newest);
		newest = TAKE(next);
	}
	if (!newest.members.count)
		return NULL;
	list_each (member, &way->members) {
		bool stays = false;

		list_each (kept, &newest.members)
			stays |= kept->source == member->source;
		if (!stays)
			finding_add(&newest.risks, "left-out", NULL,
				    "%s is left out, as it holds an older state of the filesystem.",
				    disk_label(claim_disk(facts, member)).text);
	}
	*list_add(ways) = newest;
	return &ways->items[ways->count - 1];
}

void ways_rank_by_age(const struct rescue_facts *facts, way_list *ways)
{
	promote_newest(facts, ways);
	for (size_t i = 1; i < ways->count; i++) {
		struct way *way = &ways->items[i];
		const struct age_gap gap = way_compare_age(facts, ways->items, way);

		if (!is_newer(gap))
			continue;
		way_doubt(way, CONFIDENCE_LOW);
		finding_add(&way->risks, "older", NULL,
			    "It lacks writes that the first plan has, as %u sampled structure%s of the "
			    "filesystem "
			    "show%s.",
			    gap.newer, plural(gap.newer), gap.newer == 1 ? "s" : "");
	}
}

/* Assembling a side is enough to renew its superblocks, so the files speak first. */
static int compare_times(const struct way *a, const struct way *b)
{
	return COMPARE(a->evidence.testimony.last_change, b->evidence.testimony.last_change)
		       ?: COMPARE(a->members.items[0].super.updated, b->members.items[0].super.updated);
}

void ways_rank_by_time(way_list *ways)
{
	for (size_t i = 1; i < ways->count; i++)
		if (compare_times(&ways->items[i], ways->items) > 0)
			ways_promote(ways, i);
}
