/* The recoveries that metadata allows in each case, and their order. */
#include "rescue/plan_parts.h"

#include "base/units.h"

#define MOST_ALTERNATIVES 2
/* An array that fails records this many events before it rests, with nothing written in between. */
#define FAILURE_EVENTS 3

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
		recovery_name(recovery, "split",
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
			recovery_name(recovery, "forced",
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
	recovery_name(recovery, "reshape",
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
	recovery_name(recovery, "reshape-cancelled", "Give up the reshape, which has recorded no progress");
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
	const uint64_t lag = recovery_greatest_lag(first);
	const int gain = structures_gained(recoveries);

	if (first->lacks_fresher && !recovery_greatest_lag(placed) && recovery_is_confirmed(placed))
		return true;
	return lag && (gain > 0 || (gain == 0 && lag > FAILURE_EVENTS));
}

static void doubt_placed(struct recovery *recovery)
{
	recovery_doubt(recovery, recovery_is_confirmed(recovery) ? CONFIDENCE_HIGH : CONFIDENCE_LOW);
	list_each (member, &recovery->members)
		if (member->origin == ORIGIN_PLACED && recovery->confidence < CONFIDENCE_HIGH)
			super_mark_guess(&member->super);
}

/* A device that has lost its superblock may be the very one that went on without the others. */
static bool add_placed_alone(const struct rescue_facts *facts, const struct recovery *mixed,
			     recovery_list *recoveries)
{
	struct recovery *recovery = recoveries_add_without_stale(facts, mixed, recoveries);

	if (recovery && !recovery_has_origin(recovery, ORIGIN_PLACED)) {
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

	if (!recovery_has_origin(&recovery, ORIGIN_PLACED))
		return;

	const bool has_stale = add_placed_alone(facts, &recovery, recoveries) || recovery.evidence.disagreed;

	if (has_stale && recoveries->count && !recovery_greatest_lag(recoveries->items))
		return;
	doubt_placed(&recovery);
	*list_add(recoveries) = TAKE(recovery);
	if (placed_seems_newer(recoveries))
		promote_last(recoveries);
}

/* A saved superblock knows nothing of a failure that came after it was saved. */
static void add_restored_without_stale(const struct rescue_facts *facts, recovery_list *recoveries)
{
	if (!recoveries->count || !list_any(member, &recoveries->items[0].members, claim_is_record(member)))
		return;

	struct recovery *recovery = recoveries_add_without_stale(facts, recoveries->items, recoveries);

	if (!recovery)
		return;
	recovery->needs_choice = true;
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
	recovery_name(recovery, "partial", "Use the half-rebuilt member as far as it came");
	finding_add(&recovery->risks, "partial", NULL,
		    "Only about the first %s of the array is intact. Past that, reads give wrong data and no "
		    "error.",
		    size_text(BYTES(shape_array_sectors(&rescue->super.shape, reached))).text);
	recovery->needs_choice = true;
	if (recovery_greatest_lag(rescue->recoveries.items) > FAILURE_EVENTS &&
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
	const bool has_enough = plain && !recovery_greatest_lag(plain);

	if (plain)
		add_alternatives(facts, rescue);
	if (rescue->super.features & FEATURE_RESHAPE) {
		if (!plain)
			add_reshape_positions(facts, rescue);
		add_cancelled_reshape(facts, rescue);
	} else {
		add_restored_without_stale(facts, &rescue->recoveries);
	}
	add_placed(facts, rescue);
	if (!(rescue->super.features & FEATURE_RESHAPE))
		recoveries_rank_by_age(facts, &rescue->recoveries);
	if (!has_enough)
		add_partial(facts, rescue);
	recoveries_settle_raid0_layout(facts, &rescue->recoveries);
}
