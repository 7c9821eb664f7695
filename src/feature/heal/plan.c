#include "heal/plan.h"

#include "base/hash.h"
#include "base/units.h"
#include "verdict/damage.h"

#define HEAL "heal"
#define MOST_NAMED 20
#define UNHEAL "undo-heal"

int heal_check_array(const struct array *array, bool writes_behind, struct error *err)
{
	const struct strbuf name = printable(array->name), word = array_word(array);

	if (array->sync.action == SYNC_CHECK)
		return with_hint(error_busy(err, "cannot heal %s while it is being checked", name.text), err,
				 "Wait for the scrub, or pause it: mdkeep scrub pause %s", word.text);
	if (writes_behind)
		return with_hint(
			error_refuse(err, "unfit",
				     "cannot heal %s: with write-behind, its members differ by design",
				     name.text),
			err, "Turn it off for the time: echo 0 >/sys/block/%s/md/bitmap/backlog",
			array->node);
	return 0;
}

static struct step *add_live_write(struct plan *plan, const struct member *member, uint64_t offset_bytes,
				   const uint8_t *data, size_t length, uint64_t old_hash)
{
	struct step *step =
		plan_write(plan, &(struct device){ .disk = member->disk }, offset_bytes, data, length);

	step->kind = STEP_LIVE_WRITE;
	step->old_hash = old_hash;
	plan->targets.items[step->target].shared = true;
	return step;
}

static bool is_distrusted(const struct heal_options *options, uint32_t slot)
{
	return list_any(distrusted, &options->distrusted, *distrusted == slot);
}

/* Gives whether the admin's word, not the evidence, decides. No block is ever made from a distrusted one. */
static bool choose_doubted(const struct array *array, const struct heal_options *options,
			   const struct bad_row *bad, bool *doubted)
{
	const int verdict = bad_row_verdict(bad);
	const bool agrees = verdict >= 0 &&
			    is_distrusted(options, group_spot(array, bad->position, (uint32_t)verdict).slot);
	bool has_distrusted = false;

	for (uint32_t index = 0; index < group_size(array); index++) {
		doubted[index] = is_distrusted(options, group_spot(array, bad->position, index).slot);
		has_distrusted |= doubted[index];
	}
	if (has_distrusted && !agrees && (verdict < 0 || !level_has_parity(array->shape.level)))
		return true;
	/* Where P and Q accuse another member, two blocks computed from that one would both be wrong. */
	for (uint32_t index = 0; index < group_size(array); index++)
		doubted[index] = verdict == (int)index && (agrees || !has_distrusted);
	return false;
}

bool plan_heal_block(struct plan *plan, const struct array *array, const struct heal_options *options,
		     const struct bad_row *bad, uint8_t *const *blocks)
{
	const uint32_t size = group_size(array);
	const size_t length = (size_t)BYTES(bad_row_sectors(array, bad->position));
	AUTO_FREE bool *doubted = xalloc(size, sizeof(*doubted));
	AUTO_FREE uint64_t *hashes = xalloc(size, sizeof(*hashes));
	const bool is_on_trust = choose_doubted(array, options, bad, doubted);

	for (uint32_t index = 0; index < size; index++)
		hashes[index] = doubted[index] ? hash_of(blocks[index], length) : 0;
	if (!group_rebuild(array, bad->position, blocks, length, doubted))
		return false;
	for (uint32_t index = 0; index < size; index++) {
		const struct spot spot = group_spot(array, bad->position, index);
		const struct member *member = array_slot_holder(array, (int)spot.slot);

		if (doubted[index] && hash_of(blocks[index], length) != hashes[index])
			add_live_write(plan, member, BYTES(member->data_offset + spot.sector), blocks[index],
				       length, hashes[index])
				->flags = LIVE_WRITE_MUST_AGREE;
	}
	if (is_on_trust && !findings_have(&plan->warnings, CODE_DISTRUST))
		finding_add(&plan->warnings, code_name(CODE_DISTRUST), NULL,
			    "Whatever the evidence says, what you distrust is rewritten from "
			    "the others. If it was the one that was right, this corrupts the data.");
	return true;
}

/* One line for each member, on its first step. */
static void describe_steps(struct plan *plan, const char *verb, const char *source)
{
	for (size_t target = 0; target < plan->targets.count; target++) {
		struct step *first = NULL;
		size_t count = 0;

		list_each (step, &plan->steps) {
			if (step->target != target)
				continue;
			first = first ?: step;
			count++;
		}
		step_describe(first, "%s %zu block%s on %s%s", verb, count, plural(count),
			      disk_label(&plan->targets.items[target].disk).text, source);
	}
	if (plan->steps.count)
		finding_add(&plan->notes, "suspends", NULL,
			    "Writes to the array wait for moments while this is done. A block that changes "
			    "meanwhile is left alone.");
}

void heal_add_distrust_commands(const struct array *array, string_list *commands)
{
	list_each (member, &array->members)
		if (member_carries_data(member))
			strings_addf(commands, "mdkeep scrub heal %s --distrust %s", array_word(array).text,
				     shell_word(member->disk.path).text);
}

static int refuse_unexplained(const struct array *array, const bad_row_list *left, bool has_fixes,
			      struct error *err)
{
	const struct strbuf word = array_word(array);
	AUTO(text_free) struct text hint = { 0 };

	error_set(err, ERROR_REFUSED, "no-suspect",
		  "the evidence names no member for %zu block%s of %s; nothing was changed", left->count,
		  plural(left->count), printable(array->name).text);
	error_add_line(err, "%s", blame_text(array, bad_row_verdict(left->items)));
	text_addf(&hint,
		  "See what is hit, and how to name the bad disk if you know it: mdkeep scrub locate %s\n",
		  word.text);
	if (has_fixes)
		text_addf(&hint, "To heal the other blocks: mdkeep scrub heal %s --partial\n", word.text);
	text_addf(&hint, "To make the members agree, right or wrong: mdkeep scrub heal %s --kernel-repair",
		  word.text);
	error_set_hint(err, "%s", text_string(&hint));
	return -EPERM;
}

static int refuse_distrust(const struct array *array, const struct heal_options *options,
			   const bad_row_list *left, bool has_fixes, struct error *err)
{
	const int verdict = bad_row_verdict(left->items);
	const struct member *accused =
		verdict < 0 ? NULL
			    : array_slot_holder(
				      array,
				      (int)group_spot(array, left->items->position, (uint32_t)verdict).slot);

	error_set(err, ERROR_REFUSED, "no-suspect",
		  "%zu block%s of %s cannot be healed without the members that you distrust; nothing was "
		  "changed",
		  left->count, plural(left->count), printable(array->name).text);
	if (accused)
		error_add_line(err, "The other members accuse %s.", disk_label(&accused->disk).text);
	else
		error_add_line(err, "The other members are too few, or do not agree among themselves.");
	if (options->repair)
		error_add_line(err, "The kernel's repair cannot be told to distrust a member.");
	error_set_hint(err, "See what accuses whom: mdkeep scrub locate %s%s", array_word(array).text,
		       has_fixes ? "\nTo heal the other blocks, add --partial." : "");
	return -EPERM;
}

static int refuse_too_many(const struct array *array, bool has_fixes, struct error *err)
{
	const struct strbuf rebuild = damage_rebuild_command(array), word = array_word(array);

	error_set(err, ERROR_REFUSED, "too-many",
		  "%s has more mismatches than one heal takes; nothing was changed",
		  printable(array->name).text);
	if (rebuild.text[0])
		error_set_hint(err,
			       "One member is wrong in all of them. To rebuild it: %s\n"
			       "To heal the first of them instead: mdkeep scrub heal %s --partial",
			       rebuild.text, word.text);
	else if (has_fixes)
		error_set_hint(
			err, "To heal the first of them, add --partial; and repeat that until none is left.");
	else
		error_set_hint(
			err,
			"If you know the bad disk, add --distrust DEV --partial; and repeat that until none "
			"is left.\n"
			"To make the members agree, right or wrong: mdkeep scrub heal %s --kernel-repair",
			word.text);
	return -EPERM;
}

static void add_repair(struct plan *plan, const struct array *array, size_t count)
{
	plan_attribute(plan, "sync_max", "max");
	plan_attribute(plan, "sync_min", "0");
	step_describe(plan_attribute(plan, "sync_action", "repair"),
		      "Start the kernel's repair of the whole array");
	finding_add(&plan->warnings, "kernel-repair", NULL,
		    "The kernel's repair restores agreement, not data: it %s. Data that is wrong stays wrong "
		    "for good, the evidence is gone, and it cannot be undone.",
		    level_has_parity(array->shape.level)
			    ? "computes the parity anew from whatever the data blocks hold"
			    : "copies the first member's bytes over the others, with no vote");
	finding_add(
		&plan->warnings, code_name(CODE_DATA_LOSS),
		strbuf("mdkeep scrub locate %s", array_word(array).text).text,
		"The right data of %zu block%s may be overwritten. This names the files, and shows how to "
		"keep that data if you know the bad disk:",
		count, plural(count));
	finding_add(&plan->notes, "repair-runs", strbuf("mdkeep wait %s", array_word(array).text).text,
		    "The repair takes as long as a scrub. What it leaves in doubt then stays on record until "
		    "it is accepted.");
}

int plan_heal_finish(struct plan *plan, const struct array *array, const struct heal_options *options,
		     const bad_row_list *left, bool truncated, struct error *err)
{
	const struct strbuf name = printable(array->name);
	const size_t count = plan->steps.count;

	if (truncated && (!options->partial || options->repair) && (count || !options->repair))
		return refuse_too_many(array, count > 0, err);
	if (left->count && options->distrusted.count && (options->repair || !(options->partial && count)))
		return refuse_distrust(array, options, left, count > 0, err);
	if (left->count && !options->repair && !(options->partial && count))
		return refuse_unexplained(array, left, count > 0, err);
	plan_about(plan, array);
	if (!count && !left->count) {
		plan_begin(plan, HEAL, "%s has nothing to heal", name.text);
		return 0;
	}
	plan_begin(plan, HEAL, count ? "Heal %s" : "Repair %s", name.text);
	describe_steps(plan, "Rewrite", " from the other members");
	plan_raise_risk(plan, RISK_DATA);
	if (count)
		finding_add(&plan->warnings, "evidence", NULL, "The verdict is evidence, not proof. %s",
			    level_has_parity(array->shape.level)
				    ? "If a corrupt block was overwritten since it went bad, the error has "
				      "moved into the parity, which now accuses good data."
				    : "If a write reached only one member, or a rebuild copied a bad block, "
				      "the majority is wrong.");
	if (count)
		finding_add(&plan->notes, "cached", NULL,
			    "Cached copies of these blocks are dropped. A program that has read or mapped "
			    "them keeps its own until it is restarted.");
	if (left->count && options->repair)
		add_repair(plan, array, left->count);
	else if (left->count)
		finding_add(&plan->notes, "partial", NULL, "%zu block%s with no suspect will still differ.",
			    left->count, plural(left->count));
	return 0;
}

bool undo_is_of_heal(const struct undo_record *record)
{
	return streq(record->operation, HEAL) || streq(record->operation, UNHEAL);
}

void plan_unheal_member(struct plan *plan, const struct member *member, const struct saved_device *saved,
			const uint64_t *hashes)
{
	size_t overwritten = 0;

	list_each (block, &saved->blocks) {
		const uint64_t hash = hashes[block - saved->blocks.items];

		if (hash == hash_of(block->old_bytes, block->length))
			continue;
		if (hash == block->new_hash)
			add_live_write(plan, member, block->offset_bytes, block->old_bytes, block->length,
				       hash);
		else
			overwritten++;
	}
	if (overwritten)
		finding_add(&plan->notes, code_name(CODE_OVERWRITTEN), NULL,
			    "%zu block%s on %s no longer hold%s what was written, and will be left alone.",
			    overwritten, plural(overwritten), disk_label(&member->disk).text,
			    overwritten == 1 ? "s" : "");
}

int plan_unheal_finish(struct plan *plan, const struct array *array, const struct undo_record *record,
		       struct error *err)
{
	if (!plan->steps.count && findings_have(&plan->notes, CODE_OVERWRITTEN))
		return error_refuse(err, "data-changed",
				    "record %" PRIu32
				    " cannot be put back: its blocks have been overwritten since",
				    record->id);
	plan_about(plan, array);
	plan->reverts = record->id;
	if (!plan->steps.count) {
		plan_begin(plan, UNHEAL, "All is as it was before record %" PRIu32, record->id);
		return 0;
	}
	plan_begin(plan, UNHEAL, "Undo record %" PRIu32 ": %s", record->id, record->title.text);
	describe_steps(plan, "Put back", "");
	plan_raise_risk(plan, RISK_DATA);
	finding_add(&plan->warnings, "unheal", NULL,
		    "These blocks get back bytes that the other members may not agree with.");
	return 0;
}

void plan_accept(const struct array *array, uint64_t sectors, const string_list *owners, struct plan *plan)
{
	const struct strbuf size = size_text(BYTES(sectors));

	plan_about(plan, array);
	plan_begin(plan, "accept", sectors ? "Accept the doubtful data of %s" : "No data of %s is in doubt",
		   printable(array->name).text);
	if (!sectors)
		return;
	step_describe(plan_action(plan, "record"), "Remove %s of doubtful data from the scrub record",
		      size.text);
	plan_raise_risk(plan, RISK_DATA);
	finding_add(
		&plan->warnings, "doubtful-data", NULL,
		"%s of data may be wrong, and no scrub can tell. This changes none of it, and mdkeep will "
		"not warn of it again: check what lies there, or restore it from a backup.",
		size.text);
	for (size_t i = 0; i < MIN(owners->count, MOST_NAMED); i++)
		finding_add(&plan->notes, "hit", NULL, "In doubt: %s", printable(owners->items[i]).text);
	if (owners->count > MOST_NAMED)
		finding_add(&plan->notes, "more-hits",
			    strbuf("mdkeep scrub locate %s", array_word(array).text).text,
			    "There are %zu more.", owners->count - MOST_NAMED);
}
