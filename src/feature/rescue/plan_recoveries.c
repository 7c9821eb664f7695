/* The ways back that metadata allows, and their order. */
#include "rescue/plan_parts.h"

#include "base/units.h"
#include "plan/force.h"

#define MOST_ALTERNATIVES 2
/* An array that fails records this many events before it rests, with nothing written in between. */
#define FAILURE_EVENTS 3

void way_free(struct way *way)
{
	claims_free(&way->members);
	findings_free(&way->risks);
}

static bool has_origin(const struct way *way, enum origin origin)
{
	list_each (member, &way->members)
		if (member->origin == origin)
			return true;
	return false;
}

bool way_rests_on_guess(const struct way *way)
{
	list_each (member, &way->members)
		if (member->is_guess)
			return true;
	return false;
}

static uint64_t greatest_lag(const struct way *way)
{
	uint64_t lag = 0;

	list_each (member, &way->members)
		lag = MAX(lag, member->events_behind);
	return lag;
}

static void name_way(struct way *way, const char *code, const char *title)
{
	way->code = code;
	way->title = phrase("%s", title);
}

void way_doubt(struct way *way, enum confidence confidence)
{
	way->confidence = MIN(way->confidence, confidence);
	way->needs_choice |= confidence < CONFIDENCE_HIGH;
}

static void take_member(const struct rescue_facts *facts, const struct hearing *hearing,
			const struct candidate *candidate, struct claim claim, struct way *way)
{
	const struct super *freshest = hearing->roll.freshest;
	const struct phrase label = disk_label(claim_disk(facts, &claim));

	claim.standing = candidate->standing;
	claim.super = force_super(&hearing->roll, candidate);
	/* The kernel refuses a reshape that names the level which is to follow it. */
	claim.super.new_shape.level = claim.super.shape.level;
	if (candidate->forced) {
		claim.events_behind = MAX(freshest->events - candidate->super->events, 1);
		finding_add(&way->risks, "forced", NULL,
			    "%s is taken back in slot %d. What was written after it left may be lost or "
			    "corrupt: check the filesystem.",
			    label.text, candidate->slot);
	}
	*list_add(&way->members) = claim;
}

static bool is_borne_out(const struct way *way)
{
	return way->evidence.found + way->evidence.agreed >= 4 && !evidence_shows_damage(&way->evidence);
}

/* The data can confirm which disk a record meant. It cannot vouch for a superblock's every field. */
static void voice_doubts(const struct rescue_facts *facts, struct way *way)
{
	list_each (member, &way->members) {
		if (!member->is_doubtful || (claim_is_record(member) && is_borne_out(way)))
			continue;
		way_doubt(way, CONFIDENCE_MEDIUM);
		finding_add(&way->risks, "doubtful", NULL, "The place of %s is not certain: %s.",
			    disk_label(claim_disk(facts, member)).text, member->remark.text);
	}
	if (way_rests_on_guess(way)) {
		way_doubt(way, is_borne_out(way) ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW);
		finding_add(
			&way->risks, "guess", NULL,
			"The saved superblocks came from a guess, or were taken back by an undo. If they are "
			"wrong, files read back scrambled: check large files in a trial first.");
	}
	if (streq(way->code, "restored") && evidence_shows_damage(&way->evidence)) {
		way_doubt(way, CONFIDENCE_MEDIUM);
		finding_add(
			&way->risks, code_name(CODE_OVERWRITTEN), NULL,
			"The data does not wholly fit the record: some of it has been overwritten, or the "
			"array changed later.");
	}
}

static void settle_logs(const struct roll *roll, struct way *way)
{
	const struct super *freshest = roll->freshest;
	const bool lacks_journal =
		(freshest->features & FEATURE_JOURNAL) && !roll_find(roll, STANDING_JOURNAL);
	const bool is_exposed = level_has_parity(freshest->shape.level) &&
				freshest->resync_offset != RESYNC_DONE && !roll_is_whole(roll);
	/* The kernel replays a PPL only on an array that is still marked dirty. */
	const bool replays_ppl =
		is_exposed && super_consistency(freshest) == CONSISTENCY_PPL && !greatest_lag(way);

	list_each (member, &way->members) {
		if (lacks_journal)
			member->super.features &= ~(uint32_t)FEATURE_JOURNAL;
		if (replays_ppl || (lacks_journal && roll_is_whole(roll)))
			member->super.resync_offset = 0;
	}
	if (lacks_journal) {
		name_way(way, "no-journal", "Start it without its journal");
		finding_add(&way->risks, "journal-lost", NULL,
			    "Writes that had reached only the journal are lost.");
	}
	if (is_exposed && !replays_ppl) {
		name_way(way, "dirty-degraded", "Start it though it is dirty and degraded");
		finding_add(&way->risks, code_name(CODE_DIRTY_DEGRADED), NULL,
			    "Stripes that were being written when it stopped may read back wrong: check the "
			    "filesystem.");
	}
}

static void describe(const struct roll *roll, struct way *way)
{
	const int absentee = force_fresher_absentee(roll);

	if (roll->freshest->new_shape.level != roll->freshest->shape.level)
		name_way(way, "reshape", "Go on with its reshape at the level that it has");
	if ((roll->freshest->features & FEATURE_RESHAPE) &&
	    roll->freshest->new_data_offset == roll->freshest->data_offset &&
	    shape_data_disks(&roll->freshest->shape) == shape_data_disks(&roll->freshest->new_shape))
		finding_add(&way->risks, "reshape-in-place", NULL,
			    "Its reshape moves data in place, so the stripes at its position may be whole "
			    "only in its backup file, which a trial does not read.");
	if (has_origin(way, ORIGIN_MENDED))
		name_way(way, "mended", "Rewrite the superblocks as this kernel can read them");
	if (greatest_lag(way))
		name_way(way, "forced", "Take back the members that left last");
	if (has_origin(way, ORIGIN_COPY))
		name_way(way, "restored", "Restore superblocks from the monitor's copy");
	if (has_origin(way, ORIGIN_UNDO))
		name_way(way, "restored", "Restore superblocks from the undo log");
	if (has_origin(way, ORIGIN_PLACED))
		name_way(way, "placed", "Put devices back into the slots that their data fits");
	if (absentee != NO_SLOT && !has_origin(way, ORIGIN_PLACED)) {
		way->lacks_fresher = true;
		way_doubt(way, CONFIDENCE_MEDIUM);
		finding_add(&way->risks, "fresher-absent", NULL,
			    "The absent member of slot %d has writes that these lack. Connect it, or a copy "
			    "of it, if you can.",
			    absentee);
	}
	if (level_is_redundant(roll->freshest->shape.level) && !roll_is_whole(roll))
		finding_add(&way->risks, code_name(CODE_DEGRADED), NULL,
			    "It runs degraded: %d more member%s can fail.", roll_redundancy(roll),
			    plural((uint64_t)roll_redundancy(roll)));
}

/* Of two that cannot be told apart, the first serves. */
static void choose_among_twins(struct roll *roll)
{
	list_each (candidate, &roll->candidates)
		if (candidate->standing == STANDING_DUPLICATE)
			candidate->standing = candidate->slot == NO_SLOT ||
							      roll_slot_holder(roll, candidate->slot) ||
							      (candidate->super->features & FEATURE_RECOVERY)
						      ? STANDING_SUPERSEDED
						      : STANDING_CURRENT;
}

struct way *ways_add(const struct rescue_facts *facts, const claim_list *claims, way_list *ways)
{
	AUTO(hearing_close) struct hearing hearing = hearing_open(facts, claims);
	struct roll *roll = &hearing.roll;
	const bool has_twins = roll_find(roll, STANDING_DUPLICATE);

	choose_among_twins(roll);
	if (!roll->freshest || !force_choose(roll))
		return NULL;

	struct way *way = list_add(ways);

	way->confidence = CONFIDENCE_CERTAIN;
	name_way(way, "assemble", "Start it from its current members");
	/* Spares stay out: a rebuild would overwrite what they may still hold. */
	list_each (candidate, &roll->candidates)
		if (candidate->standing <= STANDING_JOURNAL && candidate->standing != STANDING_SPARE)
			take_member(facts, &hearing, candidate,
				    claims->items[hearing_index(&hearing, candidate)], way);
	if (has_twins) {
		name_way(way, "duplicate", "Start it from one of each pair of clones");
		finding_add(&way->risks, code_name(CODE_DUPLICATE), NULL,
			    "To use the other clone, name the devices without this one.");
		way->needs_choice = true;
	}
	settle_logs(roll, way);
	describe(roll, way);
	way_weigh(facts, way);
	voice_doubts(facts, way);
	return way;
}

void ways_drop_last(way_list *ways)
{
	way_free(&ways->items[--ways->count]);
}

void ways_promote(way_list *ways, size_t index)
{
	const struct way way = ways->items[index];

	memmove(ways->items + 1, ways->items, index * sizeof(way));
	ways->items[0] = way;
}

static void promote_last(way_list *ways)
{
	ways_promote(ways, ways->count - 1);
}

/* Each side is what can run once the sides before it are taken away. */
static void add_sides(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list rest = claims_copy(&rescue->claims);
	struct way *way;

	while ((way = ways_add(facts, &rest, &rescue->ways))) {
		name_way(way, "split",
			 phrase("Keep the side of %s", disk_label(claim_disk(facts, way->members.items)).text)
				 .text);
		finding_add(&way->risks, code_name(CODE_SPLIT), NULL,
			    "Writes that only another side has are not in it. Copy them off with a trial of "
			    "that side, which stays as it is until you add it again.");
		way->needs_choice = true;
		list_each (member, &way->members)
			claims_remove_source(&rest, member->source);
	}
	ways_rank_by_time(&rescue->ways);
}

/* In case the freshest dropout is the disk that cannot be read. */
static void add_alternatives(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	const claim_list members = rescue->ways.items[0].members;

	list_each (member, &members) {
		if (!member->events_behind || rescue->ways.count > MOST_ALTERNATIVES)
			continue;

		AUTO(claims_free) claim_list others = claims_copy(&rescue->claims);
		struct way *way;

		claims_remove_source(&others, member->source);
		if ((way = ways_add(facts, &others, &rescue->ways)))
			name_way(way, "forced",
				 phrase("Take back members without %s",
					disk_label(claim_disk(facts, member)).text)
					 .text);
	}
}

static void add_at_position(const struct rescue_facts *facts, struct rescue_case *rescue, uint64_t position)
{
	AUTO(claims_free) claim_list evened = claims_copy(&rescue->claims);
	struct way *way;

	list_each (claim, &evened)
		claim->super.reshape_position = position;
	if (!(way = ways_add(facts, &evened, &rescue->ways)))
		return;
	name_way(way, "reshape",
		 phrase("Go on with the reshape from %s", size_text(BYTES(position)).text).text);
	finding_add(&way->risks, "reshape-position", NULL,
		    "The members disagree on how far the reshape had come. Data between their positions may "
		    "be wrong.");
	way_doubt(way, evidence_shows_damage(&way->evidence) ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH);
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
		if (rescue->ways.count == 2) {
			const int gain = evidence_balance(&rescue->ways.items[1].evidence) -
					 evidence_balance(&rescue->ways.items[0].evidence);

			if (gain > 0 ||
			    (gain == 0 && freshest->events - claim->super.events > FAILURE_EVENTS))
				promote_last(&rescue->ways);
		}
		return;
	}
}

/* The kernel will not resume in place without a backup, but at position 0 there may be nothing to resume. */
static void add_cancelled_reshape(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	const struct super *freshest = &rescue->super;
	AUTO(claims_free) claim_list before = claims_copy(&rescue->claims);
	struct way *way;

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
	if (!(way = ways_add(facts, &before, &rescue->ways)))
		return;
	name_way(way, "reshape-cancelled", "Give up the reshape, which has recorded no progress");
	if (freshest->new_data_offset != freshest->data_offset)
		return;
	finding_add(&way->risks, "reshape-cancelled", NULL,
		    "If it had begun to move the first stripes, they are wrong. A backup file of the reshape "
		    "would hold them.");
	way_doubt(way, evidence_shows_damage(&way->evidence) ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH);
	promote_last(&rescue->ways);
}

static int structures_gained(const way_list *ways)
{
	const struct evidence *first = &ways->items[0].evidence,
			      *last = &ways->items[ways->count - 1].evidence;

	return (int)(last->found - last->missed) - (int)(first->found - first->missed);
}

/*
 * An array that is written all the time stays dirty, and counts no events. So a member that was given up may
 * lack any amount of data, however few events it is behind.
 */
static bool placed_seems_newer(const way_list *ways)
{
	const struct way *first = ways->items, *placed = &ways->items[ways->count - 1];
	const uint64_t lag = greatest_lag(first);
	const int gain = structures_gained(ways);

	if (first->lacks_fresher && !greatest_lag(placed) && is_borne_out(placed))
		return true;
	return lag && (gain > 0 || (gain == 0 && lag > FAILURE_EVENTS));
}

static void doubt_placed(struct way *way)
{
	way_doubt(way, is_borne_out(way) ? CONFIDENCE_HIGH : CONFIDENCE_LOW);
	list_each (member, &way->members)
		if (member->origin == ORIGIN_PLACED && way->confidence < CONFIDENCE_HIGH)
			super_mark_guess(&member->super);
}

/* A device that has lost its superblock may be the very one that went on without the others. */
static bool add_placed_alone(const struct rescue_facts *facts, const struct way *mixed, way_list *ways)
{
	struct way *way = ways_add_without_stale(facts, mixed, ways);

	if (way && !has_origin(way, ORIGIN_PLACED)) {
		ways_drop_last(ways);
	} else if (way) {
		doubt_placed(way);
		way->needs_choice = true;
	}
	return way;
}

static void add_placed(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = claims_copy(&rescue->claims);
	way_list *ways = &rescue->ways;

	if (!claims_place_strays(facts, &claims) || !ways_add(facts, &claims, ways))
		return;

	AUTO(way_free) struct way way = ways->items[--ways->count];

	if (!has_origin(&way, ORIGIN_PLACED))
		return;

	const bool has_stale = add_placed_alone(facts, &way, ways) || way.evidence.disagreed;

	if (has_stale && ways->count && !greatest_lag(ways->items))
		return;
	doubt_placed(&way);
	*list_add(ways) = TAKE(way);
	if (placed_seems_newer(ways))
		promote_last(ways);
}

/* A member that was being rebuilt holds good data as far as it came. */
static void add_partial(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = claims_copy(&rescue->claims);
	uint64_t reached = UINT64_MAX;
	struct way *way;

	list_each (claim, &claims)
		if ((claim->super.features & FEATURE_RECOVERY) && claim->super.recovery_offset) {
			reached = MIN(reached, claim->super.recovery_offset);
			claim->super.features &=
				~(uint32_t)(FEATURE_RECOVERY | FEATURE_RECOVERY_BITMAP | FEATURE_REPLACEMENT);
		}
	if (reached == UINT64_MAX || !(way = ways_add(facts, &claims, &rescue->ways)))
		return;
	name_way(way, "partial", "Use the half-rebuilt member as far as it came");
	finding_add(&way->risks, "partial", NULL,
		    "Only about the first %s of the array is whole. Past that, reads give wrong data and no "
		    "error.",
		    size_text(BYTES(shape_array_sectors(&rescue->super.shape, reached))).text);
	way->needs_choice = true;
	if (greatest_lag(rescue->ways.items) > FAILURE_EVENTS && structures_gained(&rescue->ways) > 0)
		promote_last(&rescue->ways);
}

void ways_find(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	list_each (claim, &rescue->claims)
		if (claim->standing == STANDING_SPLIT) {
			add_sides(facts, rescue);
			return;
		}

	const struct way *plain = ways_add(facts, &rescue->claims, &rescue->ways);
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
		ways_rank_by_age(facts, &rescue->ways);
	if (!has_enough)
		add_partial(facts, rescue);
	ways_settle_raid0_layout(facts, &rescue->ways);
}
