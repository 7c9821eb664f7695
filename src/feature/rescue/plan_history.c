/* What the superblocks tell of how an array came to be as it is. */
#include "rescue/plan_parts.h"

#include "base/units.h"

struct strbuf super_title(const struct super *super)
{
	return super->name[0] ? printable(array_short_name(super->name)) : uuid_text(&super->uuid);
}

const char *origin_name(enum origin origin)
{
	static const char *const names[] = { "disk",   "mended",   "undo-log", "monitor-copy",
					     "placed", "inferred", "container" };

	return names[origin];
}

const char *prognosis_name(enum prognosis outlook)
{
	static const char *const names[] = { "running", "sound", "rescuable", "hopeless" };

	return names[outlook];
}

static struct strbuf lag_text(const struct super *super, const struct super *freshest)
{
	const uint64_t events = freshest->events - MIN(freshest->events, super->events);

	return strbuf("%s and %" PRIu64 " event%s before the array stopped",
		      duration_text((uint64_t)MAX(freshest->updated - super->updated, 0)).text, events,
		      plural(events));
}

static void tell_of_member(const struct rescue_facts *facts, const struct claim *claim,
			   struct rescue_case *rescue)
{
	const struct super *super = &claim->super;
	const struct strbuf label = disk_label(claim_disk(facts, claim));
	finding_list *history = &rescue->history;
	const uint16_t slot = super_role(super);

	if (claim->origin != ORIGIN_DISK)
		finding_add(history, origin_name(claim->origin), NULL, "%s: %s.", label.text,
			    claim->remark.text);
	if (claim->freshness == FRESHNESS_STALE && role_is_slot(slot))
		finding_add(history, "dropped-out", NULL,
			    "%s left slot %u %s, and lacks what was written since.", label.text, slot,
			    lag_text(super, &rescue->super).text);
	if (claim->freshness == FRESHNESS_SPLIT)
		finding_add(history, code_name(CODE_SPLIT), NULL,
			    "%s has run in slot %u without the others, and may hold writes that they lack.",
			    label.text, slot);
	if (super->features & FEATURE_RECOVERY)
		finding_add(history, "half-rebuilt", NULL,
			    "%s was being rebuilt, and holds only the first %s of %s.", label.text,
			    size_text(BYTES(super->recovery_offset)).text,
			    size_text(BYTES(super->used_sectors)).text);
	if (slot == ROLE_SPARE && rescue->outlook != PROGNOSIS_SOUND && rescue->outlook != PROGNOSIS_RUNNING)
		finding_add(history, "spare", NULL,
			    "%s calls itself a spare. If it was a member that was added again, its data may "
			    "still be there.",
			    label.text);
	if (claim->freshness == FRESHNESS_TRUNCATED)
		finding_add(history, "truncated", NULL,
			    "%s ends %s before its data does. Copy it to a larger device, or lift the limit "
			    "on its size.",
			    label.text,
			    size_text(BYTES(super->data_offset + super->data_sectors -
					    claim_disk(facts, claim)->sectors))
				    .text);
	if (claim->freshness == FRESHNESS_DUPLICATE)
		finding_add(history, code_name(CODE_DUPLICATE), NULL,
			    "%s has the same superblock as another device, as a clone does.", label.text);
}

static void tell_of_absent(struct rescue_case *rescue)
{
	for (uint32_t slot = 0; slot < super_slots(&rescue->super); slot++) {
		const bool is_claimed = list_any(claim, &rescue->claims, super_role(&claim->super) == slot);

		if (!is_claimed)
			finding_add(
				&rescue->history, "absent", NULL,
				"No device claims slot %" PRIu32 ", which was %s when the array last ran.",
				slot, super_slot_filled(&rescue->super, slot) ? "filled" : "already empty");
	}
}

static void tell_of_guess(struct rescue_case *rescue)
{
	list_each (claim, &rescue->claims)
		if (!claim_is_record(claim) && super_is_guess(&claim->super)) {
			finding_add(
				&rescue->history, "guessed", NULL,
				"An earlier rescue guessed its superblocks. If files read back scrambled, "
				"stop it, and name its devices with --infer to see the other plans.");
			return;
		}
}

void history_tell(const struct rescue_facts *facts, struct rescue_case *rescue)
{
	const struct super *super = &rescue->super;

	/* From the first to leave to the last. */
	for (size_t i = rescue->claims.count; i--;)
		tell_of_member(facts, &rescue->claims.items[i], rescue);
	tell_of_absent(rescue);
	tell_of_guess(rescue);
	if (super->features & FEATURE_RESHAPE)
		finding_add(
			&rescue->history, "reshape", NULL, "It was being reshaped to %s, and had reached %s.",
			shape_words(&super->new_shape).text, size_text(BYTES(super->reshape_position)).text);
	if (super->resync_offset != RESYNC_DONE && level_is_redundant(super->shape.level) &&
	    rescue->outlook != PROGNOSIS_RUNNING)
		finding_add(&rescue->history, "dirty", NULL, "It was not stopped cleanly.");
}
