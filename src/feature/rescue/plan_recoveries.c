/* The ways back that metadata allows, and their order. */
#include "rescue/plan_parts.h"

#include "base/units.h"
#include "plan/force.h"

#define MOST_ALTERNATIVES 2
/* An array that fails records this many events before it rests, with nothing written in between. */
#define FAILURE_EVENTS 3

void recovery_free(struct recovery *recovery)
{
	claims_free(&recovery->members);
	findings_free(&recovery->risks);
}

static bool has_origin(const struct recovery *recovery, enum origin origin)
{
	list_each (member, &recovery->members)
		if (member->origin == origin)
			return true;
	return false;
}

bool recovery_rests_on_guess(const struct recovery *recovery)
{
	list_each (member, &recovery->members)
		if (member->is_guess)
			return true;
	return false;
}

static uint64_t greatest_lag(const struct recovery *recovery)
{
	uint64_t lag = 0;

	list_each (member, &recovery->members)
		lag = MAX(lag, member->events_behind);
	return lag;
}

static void name_recovery(struct recovery *recovery, const char *code, const char *title)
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

static bool is_borne_out(const struct recovery *recovery)
{
	return recovery->evidence.found + recovery->evidence.agreed >= 4 &&
	       !evidence_shows_damage(&recovery->evidence);
}

/* The data can confirm which disk a record meant. It cannot vouch for a superblock's every field. */
static void voice_doubts(const struct rescue_facts *facts, struct recovery *recovery)
{
	list_each (member, &recovery->members) {
		if (!member->is_doubtful || (claim_is_record(member) && is_borne_out(recovery)))
			continue;
		recovery_doubt(recovery, CONFIDENCE_MEDIUM);
		finding_add(&recovery->risks, "doubtful", NULL, "The place of %s is not certain: %s.",
			    disk_label(claim_disk(facts, member)).text, member->remark.text);
	}
	if (recovery_rests_on_guess(recovery)) {
		recovery_doubt(recovery, is_borne_out(recovery) ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW);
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
	const bool replays_ppl =
		is_exposed && super_consistency(freshest) == CONSISTENCY_PPL && !greatest_lag(recovery);

	list_each (member, &recovery->members) {
		if (lacks_journal)
			member->super.features &= ~(uint32_t)FEATURE_JOURNAL;
		if (replays_ppl || (lacks_journal && member_set_is_whole(member_set)))
			member->super.resync_offset = 0;
	}
	if (lacks_journal) {
		name_recovery(recovery, "no-journal", "Start it without its journal");
		finding_add(&recovery->risks, "journal-lost", NULL,
			    "Writes that had reached only the journal are lost.");
	}
	if (is_exposed && !replays_ppl) {
		name_recovery(recovery, "dirty-degraded", "Start it though it is dirty and degraded");
		finding_add(&recovery->risks, code_name(CODE_DIRTY_DEGRADED), NULL,
			    "Stripes that were being written when it stopped may read back wrong: check the "
			    "filesystem.");
	}
}

static void describe(const struct member_set *member_set, struct recovery *recovery)
{
	const int absentee = force_fresher_absentee(member_set);

	if (member_set->freshest->new_shape.level != member_set->freshest->shape.level)
		name_recovery(recovery, "reshape", "Go on with its reshape at the level that it has");
	if ((member_set->freshest->features & FEATURE_RESHAPE) &&
	    member_set->freshest->new_data_offset == member_set->freshest->data_offset &&
	    shape_data_disks(&member_set->freshest->shape) ==
		    shape_data_disks(&member_set->freshest->new_shape))
		finding_add(&recovery->risks, "reshape-in-place", NULL,
			    "Its reshape moves data in place, so the stripes at its position may be whole "
			    "only in its backup file, which a trial does not read.");
	if (has_origin(recovery, ORIGIN_REPAIRED))
		name_recovery(recovery, "mended", "Rewrite the superblocks as this kernel can read them");
	if (greatest_lag(recovery))
		name_recovery(recovery, "forced", "Take back the members that left last");
	if (has_origin(recovery, ORIGIN_COPY))
		name_recovery(recovery, "restored", "Restore superblocks from the monitor's copy");
	if (has_origin(recovery, ORIGIN_UNDO))
		name_recovery(recovery, "restored", "Restore superblocks from the undo log");
	if (has_origin(recovery, ORIGIN_PLACED))
		name_recovery(recovery, "placed", "Put devices back into the slots that their data fits");
	if (absentee != NO_SLOT && !has_origin(recovery, ORIGIN_PLACED)) {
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
	name_recovery(recovery, "assemble", "Start it from its current members");
	/* Spares stay out: a rebuild would overwrite what they may still hold. */
	list_each (candidate, &member_set->candidates)
		if (candidate->freshness <= FRESHNESS_JOURNAL && candidate->freshness != FRESHNESS_SPARE)
			take_member(facts, &claim_set, candidate,
				    claims->items[claim_set_index(&claim_set, candidate)], recovery);
	if (has_twins) {
		name_recovery(recovery, "duplicate", "Start it from one of each pair of clones");
		finding_add(&recovery->risks, code_name(CODE_DUPLICATE), NULL,
			    "To use the other clone, name the devices without this one.");
		recovery->needs_choice = true;
	}
	settle_logs(member_set, recovery);
	describe(member_set, recovery);
	recovery_weigh(facts, recovery);
	voice_doubts(facts, recovery);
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

static void promote_last(recovery_list *recoveries)
{
	recoveries_promote(recoveries, recoveries->count - 1);
}

/* Each side is what can run once the sides before it are taken away. */
static void add_sides(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list rest = claims_copy(&rescue->claims);
	struct recovery *recovery;

	while ((recovery = recoveries_add(facts, &rest, &rescue->recoveries))) {
		name_recovery(recovery, "split",
			      strbuf("Keep the side of %s",
				     disk_label(claim_disk(facts, recovery->members.items)).text)
				      .text);
		finding_add(&recovery->risks, code_name(CODE_SPLIT), NULL,
			    "Writes that only another side has are not in it. Copy them off with a trial of "
			    "that side, which stays as it is until you add it again.");
		recovery->needs_choice = true;
		list_each (member, &recovery->members)
			claims_remove_source(&rest, member->source);
	}
	recoveries_rank_by_time(&rescue->recoveries);
}

/* In case the freshest dropout is the disk that cannot be read. */
static void add_alternatives(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	const claim_list members = rescue->recoveries.items[0].members;

	list_each (member, &members) {
		if (!member->events_behind || rescue->recoveries.count > MOST_ALTERNATIVES)
			continue;

		AUTO(claims_free) claim_list others = claims_copy(&rescue->claims);
		struct recovery *recovery;

		claims_remove_source(&others, member->source);
		if ((recovery = recoveries_add(facts, &others, &rescue->recoveries)))
			name_recovery(recovery, "forced",
				      strbuf("Take back members without %s",
					     disk_label(claim_disk(facts, member)).text)
					      .text);
	}
}

static void add_at_position(const struct rescue_facts *facts, struct rescue_case *rescue, uint64_t position)
{
	AUTO(claims_free) claim_list evened = claims_copy(&rescue->claims);
	struct recovery *recovery;

	list_each (claim, &evened)
		claim->super.reshape_position = position;
	if (!(recovery = recoveries_add(facts, &evened, &rescue->recoveries)))
		return;
	name_recovery(recovery, "reshape",
		      strbuf("Go on with the reshape from %s", size_text(BYTES(position)).text).text);
	finding_add(&recovery->risks, "reshape-position", NULL,
		    "The members disagree on how far the reshape had come. Data between their positions may "
		    "be wrong.");
	recovery_doubt(recovery,
		       evidence_shows_damage(&recovery->evidence) ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH);
}

/*
 * The member whose loss stops a reshape misses the last checkpoint, and perhaps some stripes before it.
 * Nothing moves after that, so its own checkpoint is the safer.
 */
static void add_reshape_positions(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	const struct super *freshest = &rescue->super;

	list_each (claim, &rescue->claims) {
		if (!(claim->super.features & FEATURE_RESHAPE) ||
		    claim->super.reshape_position == freshest->reshape_position)
			continue;
		add_at_position(facts, rescue, claim->super.reshape_position);
		add_at_position(facts, rescue, freshest->reshape_position);
		if (rescue->recoveries.count == 2) {
			const int gain = evidence_balance(&rescue->recoveries.items[1].evidence) -
					 evidence_balance(&rescue->recoveries.items[0].evidence);

			if (gain > 0 ||
			    (gain == 0 && freshest->events - claim->super.events > FAILURE_EVENTS))
				promote_last(&rescue->recoveries);
		}
		return;
	}
}

/* The kernel will not resume in place without a backup, but at position 0 there may be nothing to resume. */
static void add_cancelled_reshape(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	const struct super *freshest = &rescue->super;
	AUTO(claims_free) claim_list before = claims_copy(&rescue->claims);
	struct recovery *recovery;

	if (freshest->reshape_position || (freshest->features & FEATURE_BACKWARDS) ||
	    freshest->new_shape.disks < freshest->shape.disks)
		return;
	for (size_t i = before.count; i--;) {
		struct super *super = &before.items[i].super;

		super->features &= ~(uint32_t)(FEATURE_RESHAPE | FEATURE_NEW_OFFSET);
		super->new_shape = super->shape;
		super->new_data_offset = super->data_offset;
		if (super_role(super) >= super->shape.disks)
			list_remove(&before, i);
	}
	if (!(recovery = recoveries_add(facts, &before, &rescue->recoveries)))
		return;
	name_recovery(recovery, "reshape-cancelled", "Give up the reshape, which has recorded no progress");
	if (freshest->new_data_offset != freshest->data_offset)
		return;
	finding_add(&recovery->risks, "reshape-cancelled", NULL,
		    "If it had begun to move the first stripes, they are wrong. A backup file of the reshape "
		    "would hold them.");
	recovery_doubt(recovery,
		       evidence_shows_damage(&recovery->evidence) ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH);
	promote_last(&rescue->recoveries);
}

static int structures_gained(const recovery_list *recoveries)
{
	const struct evidence *first = &recoveries->items[0].evidence,
			      *last = &recoveries->items[recoveries->count - 1].evidence;

	return (int)(last->found - last->missed) - (int)(first->found - first->missed);
}

/*
 * An array that is written all the time stays dirty, and counts no events. So a member that was given up may
 * lack any amount of data, however few events it is behind.
 */
static bool placed_seems_newer(const recovery_list *recoveries)
{
	const struct recovery *first = recoveries->items, *placed = &recoveries->items[recoveries->count - 1];
	const uint64_t lag = greatest_lag(first);
	const int gain = structures_gained(recoveries);

	if (first->lacks_fresher && !greatest_lag(placed) && is_borne_out(placed))
		return true;
	return lag && (gain > 0 || (gain == 0 && lag > FAILURE_EVENTS));
}

static void doubt_placed(struct recovery *recovery)
{
	recovery_doubt(recovery, is_borne_out(recovery) ? CONFIDENCE_HIGH : CONFIDENCE_LOW);
	list_each (member, &recovery->members)
		if (member->origin == ORIGIN_PLACED && recovery->confidence < CONFIDENCE_HIGH)
			super_mark_guess(&member->super);
}

/* A device that has lost its superblock may be the very one that went on without the others. */
static bool add_placed_alone(const struct rescue_facts *facts, const struct recovery *mixed,
			     recovery_list *recoveries)
{
	struct recovery *recovery = recoveries_add_without_stale(facts, mixed, recoveries);

	if (recovery && !has_origin(recovery, ORIGIN_PLACED)) {
		recoveries_drop_last(recoveries);
	} else if (recovery) {
		doubt_placed(recovery);
		recovery->needs_choice = true;
	}
	return recovery;
}

static void add_placed(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = claims_copy(&rescue->claims);
	recovery_list *recoveries = &rescue->recoveries;

	if (!claims_place_strays(facts, &claims) || !recoveries_add(facts, &claims, recoveries))
		return;

	AUTO(recovery_free) struct recovery recovery = recoveries->items[--recoveries->count];

	if (!has_origin(&recovery, ORIGIN_PLACED))
		return;

	const bool has_stale = add_placed_alone(facts, &recovery, recoveries) || recovery.evidence.disagreed;

	if (has_stale && recoveries->count && !greatest_lag(recoveries->items))
		return;
	doubt_placed(&recovery);
	*list_add(recoveries) = TAKE(recovery);
	if (placed_seems_newer(recoveries))
		promote_last(recoveries);
}

/* A member that was being rebuilt holds good data as far as it came. */
static void add_partial(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = claims_copy(&rescue->claims);
	uint64_t reached = UINT64_MAX;
	struct recovery *recovery;

	list_each (claim, &claims)
		if ((claim->super.features & FEATURE_RECOVERY) && claim->super.recovery_offset) {
			reached = MIN(reached, claim->super.recovery_offset);
			claim->super.features &=
				~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP | FEATURE_REPLACEMENT);
		}
	if (reached == UINT64_MAX || !(recovery = recoveries_add(facts, &claims, &rescue->recoveries)))
		return;
	name_recovery(recovery, "partial", "Use the half-rebuilt member as far as it came");
	finding_add(&recovery->risks, "partial", NULL,
		    "Only about the first %s of the array is whole. Past that, reads give wrong data and no "
		    "error.",
		    size_text(BYTES(shape_array_sectors(&rescue->super.shape, reached))).text);
	recovery->needs_choice = true;
	if (greatest_lag(rescue->recoveries.items) > FAILURE_EVENTS &&
	    structures_gained(&rescue->recoveries) > 0)
		promote_last(&rescue->recoveries);
}

void recoveries_find(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	list_each (claim, &rescue->claims)
		if (claim->freshness == FRESHNESS_SPLIT) {
			add_sides(facts, rescue);
			return;
		}

	const struct recovery *plain = recoveries_add(facts, &rescue->claims, &rescue->recoveries);
	const bool has_enough = plain && !greatest_lag(plain);

	if (plain)
		add_alternatives(facts, rescue);
	if (rescue->super.features & FEATURE_RESHAPE) {
		if (!plain)
			add_reshape_positions(facts, rescue);
		add_cancelled_reshape(facts, rescue);
	}
	add_placed(facts, rescue);
	if (!(rescue->super.features & FEATURE_RESHAPE))
		recoveries_rank_by_age(facts, &rescue->recoveries);
	if (!has_enough)
		add_partial(facts, rescue);
	recoveries_settle_raid0_layout(facts, &rescue->recoveries);
}
