/* One recovery from a set of claims, with its risks. */
#include "rescue/plan_parts.h"

#include "plan/force.h"

void recovery_free(struct recovery *recovery)
{
	claims_free(&recovery->members);
	findings_free(&recovery->risks);
}

bool recovery_has_origin(const struct recovery *recovery, enum origin origin)
{
	return list_any(member, &recovery->members, member->origin == origin);
}

bool recovery_rests_on_guess(const struct recovery *recovery)
{
	return list_any(member, &recovery->members, member->is_guess);
}

uint64_t recovery_greatest_lag(const struct recovery *recovery)
{
	uint64_t lag = 0;

	list_each (member, &recovery->members)
		lag = MAX(lag, member->events_behind);
	return lag;
}

void recovery_name(struct recovery *recovery, const char *code, const char *title)
{
	recovery->code = code;
	recovery->title = strbuf("%s", title);
}

void recovery_doubt(struct recovery *recovery, enum confidence confidence)
{
	recovery->confidence = MIN(recovery->confidence, confidence);
	recovery->needs_choice |= confidence < CONFIDENCE_HIGH;
}

static void take_member(const struct rescue_facts *facts, const struct claim_set *claim_set,
			const struct candidate *candidate, struct claim claim, struct recovery *recovery)
{
	const struct super *freshest = claim_set->member_set.freshest;
	const struct strbuf label = disk_label(claim_disk(facts, &claim));

	claim.freshness = candidate->freshness;
	claim.super = force_super(&claim_set->member_set, candidate);
	/* The kernel refuses a reshape that names the level which is to follow it. */
	claim.super.new_shape.level = claim.super.shape.level;
	if (candidate->forced) {
		claim.events_behind = MAX(freshest->events - candidate->super->events, 1);
		finding_add(&recovery->risks, "forced", NULL,
			    "%s is taken back in slot %d. What was written after it left may be lost or "
			    "corrupt: check the filesystem.",
			    label.text, candidate->slot);
	}
	*list_add(&recovery->members) = claim;
}

bool recovery_is_confirmed(const struct recovery *recovery)
{
	return recovery->evidence.found + recovery->evidence.agreed >= 4 &&
	       !evidence_shows_damage(&recovery->evidence);
}

/* The data can confirm which disk a record meant. It cannot confirm every field of a superblock. */
static void add_doubt_risks(const struct rescue_facts *facts, struct recovery *recovery)
{
	list_each (member, &recovery->members) {
		if (!member->is_doubtful || (claim_is_record(member) && recovery_is_confirmed(recovery)))
			continue;
		recovery_doubt(recovery, CONFIDENCE_MEDIUM);
		finding_add(&recovery->risks, "doubtful", NULL, "The place of %s is not certain: %s.",
			    disk_label(claim_disk(facts, member)).text, member->remark.text);
	}
	if (recovery_rests_on_guess(recovery)) {
		recovery_doubt(recovery,
			       recovery_is_confirmed(recovery) ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW);
		finding_add(
			&recovery->risks, "guess", NULL,
			"The saved superblocks came from a guess, or were taken back by an undo. If they are "
			"wrong, files read back scrambled: check large files in a trial first.");
	}
	if (streq(recovery->code, "restored") && evidence_shows_damage(&recovery->evidence)) {
		recovery_doubt(recovery, CONFIDENCE_MEDIUM);
		finding_add(
			&recovery->risks, code_name(CODE_OVERWRITTEN), NULL,
			"The data does not wholly fit the record: some of it has been overwritten, or the "
			"array changed later.");
	}
}

static void settle_logs(const struct member_set *member_set, struct recovery *recovery)
{
	const struct super *freshest = member_set->freshest;
	const bool lacks_journal =
		(freshest->features & FEATURE_JOURNAL) && !member_set_find(member_set, FRESHNESS_JOURNAL);
	const bool is_exposed = level_has_parity(freshest->shape.level) &&
				freshest->resync_offset != RESYNC_DONE && !member_set_is_whole(member_set);
	/* The kernel replays a PPL only on an array that is still marked dirty. */
	const bool replays_ppl = is_exposed && super_consistency(freshest) == CONSISTENCY_PPL &&
				 !recovery_greatest_lag(recovery);

	list_each (member, &recovery->members) {
		if (lacks_journal)
			member->super.features &= ~(uint32_t)FEATURE_JOURNAL;
		if (replays_ppl || (lacks_journal && member_set_is_whole(member_set)))
			member->super.resync_offset = 0;
	}
	if (lacks_journal) {
		recovery_name(recovery, "no-journal", "Start it without its journal");
		finding_add(&recovery->risks, "journal-lost", NULL,
			    "Writes that had reached only the journal are lost.");
	}
	if (is_exposed && !replays_ppl) {
		recovery_name(recovery, "dirty-degraded", "Start it though it is dirty and degraded");
		finding_add(&recovery->risks, code_name(CODE_DIRTY_DEGRADED), NULL,
			    "Stripes that were being written when it stopped may read back wrong: check the "
			    "filesystem.");
	}
}

static void describe(const struct member_set *member_set, struct recovery *recovery)
{
	const int absentee = force_fresher_absentee(member_set);

	if (member_set->freshest->new_shape.level != member_set->freshest->shape.level)
		recovery_name(recovery, "reshape", "Go on with its reshape at the level that it has");
	if ((member_set->freshest->features & FEATURE_RESHAPE) &&
	    member_set->freshest->new_data_offset == member_set->freshest->data_offset &&
	    shape_data_disks(&member_set->freshest->shape) ==
		    shape_data_disks(&member_set->freshest->new_shape))
		finding_add(&recovery->risks, "reshape-in-place", NULL,
			    "Its reshape moves data in place, so the stripes at its position may be whole "
			    "only in its backup file, which a trial does not read.");
	if (recovery_has_origin(recovery, ORIGIN_REPAIRED))
		recovery_name(recovery, "mended", "Rewrite the superblocks as this kernel can read them");
	if (recovery_greatest_lag(recovery))
		recovery_name(recovery, "forced", "Take back the members that left last");
	if (recovery_has_origin(recovery, ORIGIN_COPY))
		recovery_name(recovery, "restored", "Restore superblocks from the saved copy");
	if (recovery_has_origin(recovery, ORIGIN_UNDO))
		recovery_name(recovery, "restored", "Restore superblocks from the undo log");
	if (recovery_has_origin(recovery, ORIGIN_PLACED))
		recovery_name(recovery, "placed", "Put devices back into the slots that their data fits");
	if (absentee != NO_SLOT && !recovery_has_origin(recovery, ORIGIN_PLACED)) {
		recovery->lacks_fresher = true;
		recovery_doubt(recovery, CONFIDENCE_MEDIUM);
		finding_add(&recovery->risks, "fresher-absent", NULL,
			    "The absent member of slot %d has writes that these lack. Connect it, or a copy "
			    "of it, if you can.",
			    absentee);
	}
	if (level_is_redundant(member_set->freshest->shape.level) && !member_set_is_whole(member_set))
		finding_add(&recovery->risks, code_name(CODE_DEGRADED), NULL,
			    "It runs degraded: %d more member%s can fail.", member_set_redundancy(member_set),
			    plural((uint64_t)member_set_redundancy(member_set)));
}

/* Of two that cannot be told apart, the first serves. */
static void choose_among_twins(struct member_set *member_set)
{
	list_each (candidate, &member_set->candidates)
		if (candidate->freshness == FRESHNESS_DUPLICATE)
			candidate->freshness =
				candidate->slot == NO_SLOT ||
						member_set_slot_holder(member_set, candidate->slot) ||
						(candidate->super->features & FEATURE_RECOVERY)
					? FRESHNESS_SUPERSEDED
					: FRESHNESS_CURRENT;
}

struct recovery *recoveries_add(const struct rescue_facts *facts, const claim_list *claims,
				recovery_list *recoveries)
{
	AUTO(claim_set_close) struct claim_set claim_set = claim_set_open(facts, claims);
	struct member_set *member_set = &claim_set.member_set;
	const bool has_twins = member_set_find(member_set, FRESHNESS_DUPLICATE);

	choose_among_twins(member_set);
	if (!member_set->freshest || !force_choose(member_set))
		return NULL;

	struct recovery *recovery = list_add(recoveries);

	recovery->confidence = CONFIDENCE_CERTAIN;
	recovery_name(recovery, "assemble", "Start it from its current members");
	/* Spares stay out: a rebuild would overwrite what they may still hold. */
	list_each (candidate, &member_set->candidates)
		if (candidate->freshness <= FRESHNESS_JOURNAL && candidate->freshness != FRESHNESS_SPARE)
			take_member(facts, &claim_set, candidate,
				    claims->items[claim_set_index(&claim_set, candidate)], recovery);
	if (has_twins) {
		recovery_name(recovery, "duplicate", "Start it from one of each pair of clones");
		finding_add(&recovery->risks, code_name(CODE_DUPLICATE), NULL,
			    "To use the other clone, name the devices without this one.");
		recovery->needs_choice = true;
	}
	settle_logs(member_set, recovery);
	describe(member_set, recovery);
	recovery_weigh(facts, recovery);
	add_doubt_risks(facts, recovery);
	return recovery;
}

void recoveries_drop_last(recovery_list *recoveries)
{
	recovery_free(&recoveries->items[--recoveries->count]);
}

void recoveries_promote(recovery_list *recoveries, size_t index)
{
	const struct recovery recovery = recoveries->items[index];

	memmove(recoveries->items + 1, recoveries->items, index * sizeof(recovery));
	recoveries->items[0] = recovery;
}
