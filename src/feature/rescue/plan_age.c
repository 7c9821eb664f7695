/* Event counts tell in which order members left. Only the data tells which of them holds the last writes. */
#include "rescue/plan_parts.h"

/* A stale member makes no structure newer, but one without a checksum may be garbled so that it seems to. */
static bool is_newer(struct age_gap gap)
{
	return gap.newer > 2 * gap.older;
}

static bool goes_before(const struct rescue_facts *facts, const struct recovery *recovery,
			const struct recovery *rival)
{
	return (!evidence_shows_damage(&recovery->evidence) ||
		recovery->evidence.missed <= rival->evidence.missed) &&
	       is_newer(recovery_compare_age(facts, recovery, rival));
}

static void recoveries_free(recovery_list *recoveries)
{
	list_free(recoveries, recovery_free);
}

static void promote_newest(const struct rescue_facts *facts, recovery_list *recoveries)
{
	for (size_t i = 1; i < recoveries->count; i++)
		if (goes_before(facts, &recoveries->items[i], recoveries->items))
			recoveries_promote(recoveries, i);
}

static bool first_is_newest_alone(const struct rescue_facts *facts, const recovery_list *recoveries)
{
	for (size_t i = 1; i < recoveries->count; i++)
		if (!goes_before(facts, recoveries->items, &recoveries->items[i]))
			return false;
	return recoveries->count > 1;
}

/* With every member present, a stale copy or parity may go unread. It shows only when one is left out. */
static bool leave_one_out(const struct rescue_facts *facts, const struct recovery *recovery,
			  struct recovery *best)
{
	AUTO(recoveries_free) recovery_list lesser = { 0 };

	list_each (member, &recovery->members) {
		AUTO(claims_free) claim_list others = claims_copy(&recovery->members);

		claims_remove_source(&others, member->source);
		recoveries_add(facts, &others, &lesser);
	}
	promote_newest(facts, &lesser);
	if (!lesser.count ||
	    !(goes_before(facts, lesser.items, recovery) || first_is_newest_alone(facts, &lesser)))
		return false;
	*best = TAKE(lesser.items[0]);
	return true;
}

struct recovery *recoveries_add_without_stale(const struct rescue_facts *facts,
					      const struct recovery *recovery, recovery_list *recoveries)
{
	struct recovery newest = { 0 }, next = { 0 };

	while (leave_one_out(facts, newest.members.count ? &newest : recovery, &next)) {
		recovery_free(&newest);
		newest = TAKE(next);
	}
	if (!newest.members.count)
		return NULL;
	list_each (member, &recovery->members) {
		const bool stays = list_any(kept, &newest.members, kept->source == member->source);

		if (!stays)
			finding_add(&newest.risks, "left-out", NULL,
				    "%s is left out, as it holds an older state of the filesystem.",
				    disk_label(claim_disk(facts, member)).text);
	}
	*list_add(recoveries) = newest;
	return &recoveries->items[recoveries->count - 1];
}

void recoveries_rank_by_age(const struct rescue_facts *facts, recovery_list *recoveries)
{
	promote_newest(facts, recoveries);
	for (size_t i = 1; i < recoveries->count; i++) {
		struct recovery *recovery = &recoveries->items[i];
		const struct age_gap gap = recovery_compare_age(facts, recoveries->items, recovery);

		if (!is_newer(gap))
			continue;
		recovery_doubt(recovery, CONFIDENCE_LOW);
		finding_add(&recovery->risks, "older", NULL,
			    "It lacks writes that the first plan has, as %u sampled structure%s of the "
			    "filesystem show%s.",
			    gap.newer, plural(gap.newer), gap.newer == 1 ? "s" : "");
	}
}

/* Assembling a side is enough to renew its superblocks, so the files speak first. */
static int compare_times(const struct recovery *a, const struct recovery *b)
{
	return COMPARE(a->evidence.fs_marks.last_change, b->evidence.fs_marks.last_change)
		       ?: COMPARE(a->members.items[0].super.updated, b->members.items[0].super.updated);
}

void recoveries_rank_by_time(recovery_list *recoveries)
{
	for (size_t i = 1; i < recoveries->count; i++)
		if (compare_times(&recoveries->items[i], recoveries->items) > 0)
			recoveries_promote(recoveries, i);
}
