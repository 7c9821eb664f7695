#include "plan/loss_check.h"

#include "base/units.h"

void loss_state(const struct loss_check *check, const char *loss)
{
	finding_add(&check->plan->warnings, code_name(CODE_DATA_LOSS), NULL, "%s.", loss)->severity =
		SEVERITY_CRITICAL;
	plan_raise_risk(check->plan, RISK_DATA);
}

static int refuse(const struct loss_check *check, const char *code, struct strbuf loss,
		  struct strbuf first_step)
{
	if (check->accepts_loss) {
		loss_state(check, strbuf("Data is lost: %s", loss.text).text);
		return 0;
	}
	return with_hint(error_refuse(check->err, code, "%s", loss.text), check->err,
			 "%s\nTo go on and accept the loss: mdkeep %s, with --accept-loss.", first_step.text,
			 check->plan->operation);
}

/* Until it is located, a difference between mirrors may lie in a file. */
static uint64_t mismatches_at_stake(const struct array *array)
{
	return risk_open_mismatches(array) ?: array->damage.is_located ? 0 : array->damage.harmless_sectors;
}

/* Making the members agree destroys the evidence of which one was right. */
static int refuse_over_mismatches(const struct loss_check *check)
{
	const struct array *array = check->array;
	const struct strbuf loss =
		strbuf("%s has a known mismatch within %s, and this would keep whichever data it happens to "
		       "read there, right or wrong",
		       printable(array->name).text, size_text(BYTES(mismatches_at_stake(array))).text);

	/* Healing needs every member. */
	if (array_missing_slots(array))
		return refuse(check, "known-damage", loss,
			      strbuf("Restore redundancy first: mdkeep status %s", array_word(array).text));
	if (!risk_open_mismatches(array))
		return refuse(check, "known-damage", loss,
			      strbuf("See first whether it matters: mdkeep scrub locate %s",
				     array_word(array).text));
	return refuse(check, "known-damage", loss,
		      strbuf("Heal it first: mdkeep scrub heal %s", array_word(array).text));
}

static struct strbuf replace_weak_member(const struct array *array)
{
	list_each (member, &array->members)
		if (member_carries_data(member) &&
		    (member->bad_blocks.count || member->uncorrected_reads || member->hung) &&
		    !array_missing_slots(array))
			return strbuf(
				"Replace the disk that is at fault first: mdkeep replace %s %s NEW-DISK",
				array_word(array).text, shell_word(member->disk.path).text);
	return strbuf("Restore redundancy first: mdkeep status %s", array_word(array).text);
}

static struct array without_hung(const struct array *array)
{
	struct array answering = array_copy(array);

	list_each (member, &answering.members)
		member->state = member->hung ? MEMBER_FAULTY : member->state;
	return answering;
}

static int check_resync(const struct loss_check *check, const char *leaver)
{
	const struct strbuf loss = strbuf("%s has not finished its resync, so the other members may not have "
					  "all that %s has",
					  printable(check->array->name).text, leaver);

	if (risk_parity_is_stale(check->array))
		return refuse(check, "not-synced", loss,
			      strbuf("Let it end first: mdkeep wait %s", array_word(check->array).text));
	/* Here the members differ only in what was never written, or never acknowledged. */
	if (check->array->needs_resync)
		loss_state(check, loss.text);
	return 0;
}

int loss_check_leaving(const struct loss_check *check, const struct array *later, const char *leaver)
{
	const struct array *array = check->array;
	AUTO(array_free) struct array earlier = without_hung(array), answering = without_hung(later);
	const struct assessment before = risk_assess(array), after = risk_assess(later);
	const char *last_copy = code_name(CODE_LAST_COPY);

	if (after.lost_sectors > before.lost_sectors)
		TRY(refuse(check, last_copy,
			   strbuf("%s holds the last copy of %s that the other members cannot read", leaver,
				  size_text(BYTES(after.lost_sectors - before.lost_sectors)).text),
			   replace_weak_member(array)));
	else if (risk_has_unplaced_loss(later) ||
		 risk_assess(&answering).lost_sectors > risk_assess(&earlier).lost_sectors)
		TRY(refuse(check, last_copy,
			   strbuf("%s holds the last copy of what another member cannot read", leaver),
			   replace_weak_member(array)));
	if (mismatches_at_stake(later))
		TRY(refuse_over_mismatches(check));
	return check_resync(check, leaver);
}

static bool is_step_on(const struct step *step, const struct member *member, const char *word)
{
	return step_sets_member_state(step, word) &&
	       streq(step->name, strbuf("dev-%s/state", disk_md_name(&member->disk)).text);
}

static bool takes_or_copies(const struct step *step)
{
	return step->kind == STEP_ATTACH || step_sets_member_state(step, "faulty") ||
	       step_sets_member_state(step, "want_replacement");
}

bool loss_check_applies(const struct plan *plan)
{
	return plan->ref.exists && plan->ref.is_running && plan_has_step(plan, takes_or_copies);
}

/* md copies nothing of a stripe that too many of the others cannot read. */
static bool holds_rest_of_lost_stripes(const struct array *array, const struct member *old)
{
	AUTO(array_free) struct array others = array_copy(array);
	struct member *own = &others.members.items[old - array->members.items];

	own->bad_blocks.count = own->unreadable.count = 0;
	return level_has_parity(array->shape.level) && risk_assess(&others).lost_sectors;
}

/* md copies a parity member as it is, but fills a mirror's replacement from any leg. */
static int check_copy(const struct loss_check *check, const struct member *old)
{
	const struct array *array = check->array;
	const bool is_suspect = array->damage.has_suspect && array->damage.suspect_slot == old->slot;

	if (risk_needs_failing(array, old))
		return refuse(check, "known-damage",
			      strbuf("a write to %s has failed, and md would copy the old data that it left",
				     disk_label(&old->disk).text),
			      strbuf("Fail it first, so that its data is rebuilt from the others: mdkeep "
				     "fail %s %s",
				     array_word(array).text, shell_word(old->disk.path).text));
	if (holds_rest_of_lost_stripes(array, old))
		return refuse(
			check, code_name(CODE_LAST_COPY),
			strbuf("%s holds the rest of stripes that the other members cannot read, and md "
			       "would not copy that",
			       disk_label(&old->disk).text),
			strbuf("See to those first: mdkeep scrub bad-blocks %s", array_word(array).text));
	if (level_has_parity(array->shape.level) || !mismatches_at_stake(array) || is_suspect)
		return 0;
	return refuse_over_mismatches(check);
}

/* After a write error the kernel wants a replacement by itself, and gives it the next spare. */
static bool starts_copy_of(const struct plan *plan, const struct array *array, const struct member *member)
{
	bool is_asked = member->wants_replacement && !member->is_being_replaced &&
			!array_missing_slots(array) && plan_has_step(plan, step_attaches);

	list_each (step, &plan->steps) {
		is_asked &= !is_step_on(step, member, "-want_replacement");
		if (is_step_on(step, member, "want_replacement"))
			return member_carries_data(member);
	}
	return is_asked && member_carries_data(member);
}

/* A rebuild is never refused. */
static void check_rebuild(const struct loss_check *check)
{
	const struct array *array = check->array;
	const bool is_in_doubt = array->damage.doubtful_sectors || risk_parity_is_stale(array);

	if (!array_missing_slots(array) || !plan_has_step(check->plan, step_attaches))
		return;
	if (mismatches_at_stake(array))
		loss_state(
			check,
			strbuf("It has a known mismatch within %s, which the rebuild makes permanent: what "
			       "lies there may be wrong",
			       size_text(BYTES(mismatches_at_stake(array))).text)
				.text);
	else if (is_in_doubt && array_redundancy(array, NULL) > 0)
		loss_state(check,
			   "Some of its data is in doubt, and the rebuild keeps whichever data it happens to "
			   "read there");
}

int loss_check_plan(const struct array *array, bool accepts_loss, struct plan *plan, struct error *err)
{
	struct loss_check check = { array, accepts_loss || plan->is_unavoidable, plan, err };
	AUTO(array_free) struct array later = array_copy(array);
	const struct member *leaver = NULL;
	bool are_all_hung = true;

	list_each (member, &array->members) {
		if (starts_copy_of(plan, array, member))
			TRY(check_copy(&check, member));
		list_each (step, &plan->steps) {
			if (!member_carries_data(member) || !is_step_on(step, member, "faulty"))
				continue;
			later.members.items[member - array->members.items].state = MEMBER_FAULTY;
			are_all_hung &= member->hung;
			leaver = member;
		}
	}
	check_rebuild(&check);
	/* What a hung disk holds cannot be had anyway, and it stalls the others. */
	check.accepts_loss |= are_all_hung;
	return leaver ? loss_check_leaving(&check, &later, disk_label(&leaver->disk).text) : 0;
}

int loss_check_raid0(const struct loss_check *check, const struct array *later)
{
	list_each (member, &later->members)
		if (member_carries_data(member) && (member->bad_blocks.count || member->uncorrected_reads))
			return refuse(
				check, code_name(CODE_LAST_COPY),
				strbuf("%s has bad blocks, and raid0 has no other copy of what lies there",
				       disk_label(&member->disk).text),
				replace_weak_member(check->array));
	return 0;
}

int loss_check_mismatches(const struct loss_check *check)
{
	return mismatches_at_stake(check->array) ? refuse_over_mismatches(check) : 0;
}
