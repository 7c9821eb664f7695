/* Events as the difference of two observations. */
#include "events/model.h"

#include "base/units.h"
#include "model/replacement.h"

struct change {
	const struct observation *before;
	struct observation *now;
	const struct outlook *outlook;
	event_list *events;
	bool has_kept_a_member;
};

/* Words an event: the disk, what happened, and what that means for the data. */
PRINTF(5, 6)
static struct event *tell(const struct change *change, const char *name, enum severity severity,
			  const struct member *member, const char *format, ...)
{
	const struct array *array = &change->now->array;
	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	text_addf(&text, "Array %s: ", printable(array->name).text);
	if (member) {
		AUTO_FREE char *disk = disk_description(&member->disk);

		text_addf(&text, "%s ", disk);
	}
	va_start(arguments, format);
	text_addv(&text, format, arguments);
	va_end(arguments);
	if (change->before && (change->outlook->is_first || change->before->other_boot) &&
	    !after_prefix(format, "a "))
		text_add(&text, " while the monitor was not running");
	text_addf(&text, ". %s",
		  change->now->is_filling && verdict.data == DATA_INTACT ? "It can be used meanwhile."
									 : verdict.meaning.text);

	struct event *event = list_add(change->events);

	*event = event_make(name, severity, array, member, "%s", text_string(&text));
	return event;
}

static bool is_in_service(const struct member *member)
{
	return member->state == MEMBER_IN_SYNC || member->state == MEMBER_JOURNAL;
}

/* Whether some member has stayed attached between the looks, so that the array was not restarted. */
static bool has_kept_a_member(const struct observation *before, const struct observation *now)
{
	list_each (member, &now->array.members) {
		const uint64_t attachment = observation_attachment(now, member);
		const struct member *old =
			attachment && !before->other_boot ? observation_member(before, member, false) : NULL;

		if (old && observation_attachment(before, old) == attachment)
			return true;
	}
	return false;
}

/* Whether the disk left and came back between the looks, while another stayed. */
static bool was_reattached(const struct change *change, const struct member *old, const struct member *member)
{
	const uint64_t is = observation_attachment(change->now, member),
		       had = observation_attachment(change->before, old);

	return change->has_kept_a_member && is && had && is != had;
}

static void tell_of_loss(const struct change *change, const struct member *old, const struct member *member,
			 const char *what)
{
	const struct array *array = &change->now->array;
	const struct observation *before = change->before;

	change->now->is_filling &= old->state == MEMBER_SPARE && array_count(array, MEMBER_REBUILDING);
	tell(change, is_in_service(old) ? "Fail" : "FailSpare",
	     array_empty_slots(array) || array->broken ? loss_severity(array) : SEVERITY_WARNING, member,
	     "%s", what)
		->occurrence = observation_attachment(before, old);
}

static void tell_of_retirement(const struct change *change, const struct member *old,
			       const struct member *member)
{
	if (old->state == MEMBER_IN_SYNC) {
		tell(change, "MemberReplaced", SEVERITY_INFO, member, "was replaced");
		return;
	}
	/* The end of the copy is then no news. */
	if (change->outlook->event_set != EVENTS_MDADM &&
	    !array_count(&change->now->array, MEMBER_REBUILDING))
		change->now->working = SYNC_IDLE;
	tell(change, "ReplaceCancelled", SEVERITY_INFO, member, "was given up as a replacement");
}

static void compare_absent(const struct change *change, const struct member *old)
{
	const struct array *array = &change->now->array;
	const bool has_successor = array_slot_holder(array, old->slot);
	const bool is_retired =
		array_retired(array, &old->disk) || replacement_is_planned(&change->before->array, old);
	struct member lost = *old;

	if (member_is_out(old) || old->state == MEMBER_SPARE || old->slot >= (int)array_slots(array))
		return;
	lost.slot = NO_SLOT;
	lost.state = is_retired && has_successor ? MEMBER_REPLACED : MEMBER_FAULTY;
	if (lost.state == MEMBER_REPLACED)
		tell_of_retirement(change, old, &lost);
	else
		tell_of_loss(change, old, &lost,
			     has_successor ? "dropped out, and another disk took its place" : "dropped out");
}

static void compare_wear(const struct change *change, const struct member *old, const struct member *member)
{
	const struct array *array = &change->now->array;
	const uint64_t bad = member_bad_sectors(member), was_bad = member_bad_sectors(old);

	if (bad > was_bad && is_in_service(old))
		tell(change, "BadBlocks", loss_severity(array), member, "had %s more marked bad (%s in all)",
		     size_text(BYTES(bad - was_bad)).text, size_text(BYTES(bad)).text);
	else if (member->write_error && !old->write_error)
		tell(change, "WriteError", SEVERITY_WARNING, member, "could not be written");
	if (member->read_errors > old->read_errors)
		tell(change, "ReadErrors", SEVERITY_WARNING, member,
		     "could not read %" PRIu32 " more sector%s (%" PRIu32 " in all), which md rewrote",
		     member->read_errors - old->read_errors, plural(member->read_errors - old->read_errors),
		     member->read_errors);
}

static void compare_member(const struct change *change, const struct member *old)
{
	const struct member *member = observation_member(change->now, old, change->before->other_boot);
	const struct array *array = &change->now->array;

	if (!member)
		compare_absent(change, old);
	else if (member_is_out(old) && member->state == MEMBER_FAULTY && was_reattached(change, old, member))
		tell(change, "FailSpare", SEVERITY_WARNING, member, "was added again and failed");
	else if (member_is_out(old))
		return;
	else if (member->state == MEMBER_REPLACED)
		tell_of_retirement(change, old, member);
	else if (member->state == MEMBER_FAULTY)
		tell_of_loss(change, old, member,
			     member->disk.gone ? "was disconnected and failed" : "failed");
	else if (member->disk.gone && !old->disk.gone && change->outlook->event_set != EVENTS_MDADM)
		tell(change, "MemberUnplugged", is_in_service(old) ? loss_severity(array) : SEVERITY_WARNING,
		     member, "was disconnected");
	else if (is_in_service(old) && was_reattached(change, old, member))
		tell_of_loss(change, old, member, "dropped out and was added again");
	else
		compare_wear(change, old, member);
}

/* Whether it holds data now that it had to be given since the last look. */
static bool was_rebuilt(const struct change *change, const struct member *member)
{
	const struct member *old = observation_member(change->before, member, change->before->other_boot);

	return member_carries_data(member) &&
	       (!old || old->state != MEMBER_IN_SYNC || was_reattached(change, old, member));
}

static const char *work_name(const struct observation *observation, enum sync_action action)
{
	switch (action) {
	case SYNC_RECOVER:
		return observation->is_filling ? "first sync" : "rebuild";
	case SYNC_RESYNC:
		return "sync";
	case SYNC_CHECK:
		return "routine check";
	default:
		return sync_action_name(action);
	}
}

static void end_rebuild(const struct change *change, bool is_complete)
{
	const struct array *array = &change->now->array;
	const char *work = work_name(change->before, SYNC_RECOVER);
	const struct member *holed = NULL;

	list_each (member, &array->members)
		if (was_rebuilt(change, member) && member->bad_blocks.count)
			holed = member;
	if (holed)
		tell(change, "RebuildHoles", SEVERITY_CRITICAL, holed,
		     "was rebuilt, but not %s of it: what lay there may be lost",
		     size_text(BYTES(member_bad_sectors(holed))).text)
			->advice = strbuf("mdkeep detail %s", array_word(array).text);
	else if (!is_complete)
		tell(change, "RebuildIncomplete",
		     array_empty_slots(array) ? loss_severity(array) : SEVERITY_WARNING, NULL,
		     "the %s did not finish", work);
	if (change->outlook->event_set == EVENTS_MDADM || (is_complete && !holed))
		tell(change, "RebuildFinished", SEVERITY_INFO, NULL, "the %s ended", work);
}

static void end_comparison(const struct change *change, enum sync_action action)
{
	const struct array *array = &change->now->array;
	const uint64_t sectors =
		action == SYNC_RESHAPE || change->before->other_boot ? 0 : array->mismatch_sectors;
	const char *work = work_name(change->before, action);

	/* A first sync finds mismatches as a matter of course, and mirrors have harmless ones. */
	if (!sectors || action == SYNC_RESYNC) {
		tell(change, "RebuildFinished", SEVERITY_INFO, NULL, "the %s ended", work);
		return;
	}

	const bool is_harmful = action == SYNC_CHECK && level_has_parity(array->shape.level);
	struct event *event =
		tell(change, "RebuildFinished", is_harmful ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
		     "the %s ended, having found mismatches in %s", work, size_text(BYTES(sectors)).text);

	event->subject =
		strbuf(" mismatches found: %" PRIu64 " (on raid level %d)", sectors, array->shape.level);
	if (action == SYNC_CHECK)
		event->advice = strbuf("mdkeep scrub locate %s", array_word(array).text);
}

static void follow_progress(const struct change *change)
{
	struct observation *now = change->now;
	const struct sync *sync = &now->array.sync;
	const uint32_t step = change->outlook->percent_step;

	/* The kernel marks a rebuilt member in sync a moment before it shows the rebuild as ended. */
	if (!sync_is_running(sync) ||
	    (sync->action == SYNC_RECOVER && !array_count(&now->array, MEMBER_REBUILDING)))
		return;

	const uint32_t percent = (uint32_t)(sync->done_sectors / (sync->total_sectors / 100 + 1));
	const bool is_routine = sync->action != SYNC_RECOVER && sync->action != SYNC_RESHAPE;

	if (now->working != sync->action) {
		now->working = sync->action;
		now->percent_told = percent;
		tell(change, "RebuildStarted", SEVERITY_INFO, NULL, "a %s began",
		     work_name(now, sync->action));
	} else if (step && percent < 100 && percent / step > now->percent_told / step) {
		now->percent_told = percent;
		if (!is_routine || change->outlook->event_set == EVENTS_MDADM)
			tell(change, strbuf("Rebuild%02" PRIu32, percent).text, SEVERITY_INFO, NULL,
			     "the %s reached %" PRIu32 "%%", work_name(now, sync->action), percent);
	}
}

/* After an unclean stop the kernel resyncs first, and then resumes the rebuild. */
static bool waits_for_resync(const struct array *array)
{
	return array->sync.action == SYNC_RESYNC && array_count(array, MEMBER_REBUILDING);
}

static void compare_work(const struct change *change)
{
	const struct observation *before = change->before;
	struct observation *now = change->now;
	const struct sync *sync = &now->array.sync;
	/* In the phase before a sync starts, the kernel's word for it means nothing. */
	const bool goes_on = sync->action == now->working || sync->phase == SYNC_STARTING ||
			     (now->working == SYNC_RECOVER && waits_for_resync(&now->array));
	bool any_rebuilt = false;

	list_each (member, &now->array.members)
		any_rebuilt |= was_rebuilt(change, member);
	any_rebuilt &= level_is_redundant(now->array.shape.level);
	if (any_rebuilt && (now->working == SYNC_RECOVER || (!now->working && !now->array.reshaping))) {
		end_rebuild(change, true);
		now->working = SYNC_IDLE;
	} else if (now->working == SYNC_RECOVER && !goes_on) {
		/* A snapshot is not read in one instant: the sync may have ended well in the middle of it. */
		now->is_ending = !before->is_ending && !change->outlook->is_first;
		if (!now->is_ending) {
			end_rebuild(change, false);
			now->working = SYNC_IDLE;
		}
	} else if (now->working && !goes_on) {
		end_comparison(change, TAKE(now->working));
	}
	list_each (member, &now->array.members)
		if (any_rebuilt && was_rebuilt(change, member))
			tell(change, "SpareActive", SEVERITY_INFO, member, "now fills slot %d", member->slot);
}

static bool has_disk_coming(const struct array *array)
{
	return array_count(array, MEMBER_REBUILDING) + array_count(array, MEMBER_SPARE) > 0;
}

/* A new RAID4 or RAID5 starts with its last slot empty, and builds parity by rebuilding it. */
static bool is_being_built(const struct observation *observation)
{
	const struct array *array = &observation->array;
	/* Of an array that another tool made, only the age is known. */
	const bool is_new = array->intent.is_building ||
			    (!array->intent.is_own && observation->is_young && !array->scrubbed);

	if (list_any(member, &array->members, member->state == MEMBER_FAULTY || member->disk.gone))
		return false;
	return is_new && level_has_parity(array->shape.level) && array->shape.level != LEVEL_RAID6 &&
	       array_empty_slots(array) == 1 && !array_slot_holder(array, (int)array_slots(array) - 1) &&
	       has_disk_coming(array);
}

/* A disk that was out when the machine went down is let back in as it boots, after all the others. */
static void tell_of_return(const struct change *change)
{
	const struct observation *before = change->before, *now = change->now;
	const struct member *last = NULL;

	if (!before->other_boot || before->working || now->array.last_action != SYNC_RECOVER ||
	    array_empty_slots(&before->array) || array_empty_slots(&now->array))
		return;
	list_each (member, &now->array.members) {
		if (was_rebuilt(change, member))
			return;
		if (member_carries_data(member) &&
		    (!last || observation_attachment(now, member) > observation_attachment(now, last)))
			last = member;
	}
	if (last)
		tell(change, "Fail", SEVERITY_WARNING, last, "dropped out and was added again");
}

static void compare_running(const struct change *change)
{
	const struct observation *before = change->before;
	struct observation *now = change->now;
	const struct array *array = &now->array;
	const bool was_whole = !array_empty_slots(&before->array) || before->is_filling;

	now->is_filling =
		array_empty_slots(array) &&
		(before->is_filling || (was_whole && array_slots(array) > array_slots(&before->array)));
	now->working = before->working;
	now->percent_told = before->percent_told;
	if (sync_is_running(&before->array.sync) &&
	    before->array.sync.done_sectors == array->sync.done_sectors && !change->outlook->is_first)
		now->moved_ms = before->moved_ms;
	list_each (old, &before->array.members)
		compare_member(change, old);
	list_each (member, &array->members)
		if (member->state == MEMBER_FAULTY && !member->is_container_only &&
		    !observation_member(before, member, before->other_boot))
			tell(change, "FailSpare", SEVERITY_WARNING, member, "was added and failed");
	tell_of_return(change);
	compare_work(change);
}

static void tell_of_removal(const struct observation *before, const struct outlook *outlook,
			    event_list *events)
{
	const bool is_expected = expectation_of(outlook->expected, &before->array);
	struct array stopped = before->array;

	stopped.state = ARRAY_INACTIVE;
	*list_add(events) = event_make(
		"DeviceDisappeared", is_expected || before->other_boot ? SEVERITY_WARNING : SEVERITY_INFO,
		&stopped, NULL, "Array %s %s, so its data cannot be reached.", printable(stopped.name).text,
		before->other_boot ? "did not come back after the machine restarted" : "was stopped");
}

static bool is_running(const struct observation *observation)
{
	return observation && observation->array.state != ARRAY_INACTIVE;
}

void observations_compare(const observation_list *before, observation_list *now,
			  const struct outlook *outlook, event_list *events)
{
	list_each (old, before)
		if (is_running(old) && !is_running(observations_find(now, old->key)))
			tell_of_removal(old, outlook, events);
	list_each (observation, now) {
		const struct observation *old = observations_find(before, observation->key);
		struct change change = { is_running(old) ? old : NULL, observation, outlook, events, false };

		if (!is_running(observation))
			continue;
		observation->moved_ms = outlook->now_ms;
		if (change.before) {
			observation_inherit(observation, old);
			change.has_kept_a_member = has_kept_a_member(old, observation);
			compare_running(&change);
		} else {
			observation->is_filling = is_being_built(observation);
			/* At the very first look, every array is new to us, and none is news. */
			if (outlook->event_set == EVENTS_MDADM
				    ? !expectation_of(outlook->expected, &observation->array)
				    : !outlook->is_first || before->count)
				tell(&change, "NewArray", SEVERITY_INFO, NULL, "it has started");
		}
		/* An announcement of the start would be out of date. */
		if (outlook->is_first && !change.before && sync_is_running(&observation->array.sync))
			observation->working = observation->array.sync.action;
		if (!observation->is_ending)
			follow_progress(&change);
	}
}
