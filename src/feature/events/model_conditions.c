/* What is wrong at one look, whatever came before. */
#include "events/model.h"

#include "base/units.h"
#include "model/bad_blocks.h"
#include "model/nested.h"

static void add(condition_list *conditions, const char *topic, const char *key, struct event event)
{
	struct condition *condition = list_add(conditions);

	condition->topic = topic;
	condition->event = event;
	STRING_SET(condition->key, key);
}

/* The disk that an admin would deal with first. False if none is known. */
static bool find_culprit(const struct array *array, struct member *culprit)
{
	list_each (member, &array->members)
		if (member->state == MEMBER_FAULTY || member->disk.gone) {
			*culprit = *member;
			return true;
		}
	list_each (vacancy, &array->vacancies)
		if (vacancy->last_disk.path[0]) {
			*culprit = (struct member){ .disk = vacancy->last_disk,
						    .slot = NO_SLOT,
						    .last_slot = vacancy->slot };
			culprit->disk.gone = true;
			return true;
		}
	list_each (member, &array->members)
		if (member_has_own_bad_blocks(array, member) || member->write_error || member->read_errors ||
		    member->hung || member->uncorrected_reads || member->checksum_errors.unscrubbed) {
			*culprit = *member;
			return true;
		}
	return false;
}

/* SmartFailing, SlowDisk, ScrubMismatch and those of the metadata monitor are faults of their own, which must
 * not be told twice. */
static bool has_other_fault(const struct array *array, const struct verdict *verdict)
{
	return list_any(fault, &verdict->faults,
			!code_is(fault->code, CODE_SMART_FAILING) && !code_is(fault->code, CODE_NO_MDMON) &&
				!code_is(fault->code, CODE_WRITERS_WAIT) &&
				!code_is(fault->code, CODE_SLOW_DISK) &&
				!code_is(fault->code, CODE_PARITY_MISMATCH) &&
				!code_is(fault->code, CODE_MIRROR_MISMATCH) &&
				!(code_is(fault->code, CODE_DOUBTFUL_DATA) &&
				  level_is_redundant(array->shape.level)));
}

static void judge_health(const struct observation *observation, const struct outlook *outlook,
			 condition_list *out)
{
	static const char *const names[] = {
		[HEALTH_WARNING] = "ArrayWarning",
		[HEALTH_DEGRADED] = "DegradedArray",
		[HEALTH_INACTIVE] = "ArrayInactive",
		[HEALTH_FAILED] = "ArrayFailed",
	};
	static const char *const states[] = {
		[HEALTH_WARNING] = "needs attention",
		[HEALTH_DEGRADED] = "is degraded",
		[HEALTH_INACTIVE] = "is inactive",
		[HEALTH_FAILED] = "has failed",
	};
	const struct array *array = &observation->array;
	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	AUTO(text_free) struct text faults = { 0 };
	const bool is_filling = observation->is_filling &&
				(array->reshaping || array->sync.action != SYNC_IDLE ||
				 array_count(array, MEMBER_REBUILDING) || array_count(array, MEMBER_SPARE));
	enum severity severity = SEVERITY_WARNING;
	const char *name = names[verdict.health];
	struct member culprit;

	/* The faults of a container's volumes are raised for the volumes. */
	if (verdict.health == HEALTH_OK || (array_is_container(array) && verdict.is_inherited) ||
	    (verdict.health == HEALTH_WARNING && !has_other_fault(array, &verdict)) ||
	    (is_filling && verdict.data == DATA_INTACT && outlook->event_set != EVENTS_MDADM))
		return;
	if (verdict.health == HEALTH_FAILED)
		severity = SEVERITY_CRITICAL;
	else if (verdict.health != HEALTH_INACTIVE && level_is_redundant(array->shape.level))
		severity = loss_severity(array);
	else if (verdict.health == HEALTH_INACTIVE && expectation_of(outlook->expected, array))
		severity = SEVERITY_CRITICAL;
	if (outlook->event_set == EVENTS_MDADM && verdict.health == HEALTH_FAILED)
		name = names[HEALTH_DEGRADED];
	else if (outlook->event_set == EVENTS_MDADM && severity == SEVERITY_CRITICAL &&
		 verdict.health == HEALTH_INACTIVE)
		name = "DeviceDisappeared";
	list_each (fault, &verdict.faults)
		text_addf(&faults, "%s ", fault->message);

	struct event event =
		event_make(name, severity, array, find_culprit(array, &culprit) ? &culprit : NULL,
			   "Array %s %s. %s%s", printable(array->name).text, states[verdict.health],
			   text_string(&faults), verdict.meaning.text);

	event.subject = (struct strbuf){ 0 };
	add(out, verdict.health == HEALTH_WARNING ? "disks" : "health", observation->key, event);
}

/* mdadm counts a disk that is being rebuilt as a spare, also where it writes spares=. */
static size_t spares_of(const struct array *array)
{
	return array_count(array, MEMBER_SPARE) + array_count(array, MEMBER_REBUILDING);
}

/* The groups of a RAID50 or RAID60 share their spares, so it does not matter which has them. */
static bool groups_have_enough(const struct array *array, const observation_list *observations,
			       const struct outlook *outlook)
{
	size_t have = 0, want = 0;

	list_each (top, observations)
		list_each (group, observations) {
			if (!array_is_group_of(array, &top->array) ||
			    !array_is_group_of(&group->array, &top->array))
				continue;

			const struct expectation *expectation =
				expectation_of(outlook->expected, &group->array);

			have += spares_of(&group->array);
			want += expectation ? expectation->spares : 0;
		}
	return want && have >= want;
}

static void judge_spares(const struct observation *observation, const observation_list *observations,
			 const struct outlook *outlook, condition_list *out)
{
	const struct array *array = &observation->array;
	const struct expectation *expectation = expectation_of(outlook->expected, array);
	const size_t spares = spares_of(array);

	if (!expectation || spares >= expectation->spares ||
	    (outlook->event_set == EVENTS_MDADM && !outlook->is_first) ||
	    groups_have_enough(array, observations, outlook))
		return;

	struct event event =
		event_make("SparesMissing", SEVERITY_WARNING, array, NULL,
			   "Array %s has %zu spare%s, but mdadm.conf expects %" PRIu32 ".",
			   printable(array->name).text, spares, plural(spares), expectation->spares);

	event.advice = strbuf("mdkeep add %s NEW-DISK", array_word(array).text);
	add(out, "spares", observation->key, event);
}

static void judge_progress(const struct observation *observation, const struct outlook *outlook,
			   condition_list *out)
{
	const struct array *array = &observation->array;
	const uint64_t still_ms = outlook->now_ms - observation->moved_ms;

	if (!outlook->stall_ms || still_ms < outlook->stall_ms || array->sync.action == SYNC_IDLE ||
	    array->sync.phase != SYNC_RUNNING)
		return;

	struct event event =
		event_make("SyncStalled", array_empty_slots(array) ? loss_severity(array) : SEVERITY_WARNING,
			   array, NULL, "Array %s: its %s has not moved for %s.", printable(array->name).text,
			   array_sync_noun(array), duration_text(still_ms / 1000).text);

	event.advice = strbuf("mdkeep status %s", array_word(array).text);
	add(out, "stall", observation->key, event);
}

static void judge_mdmon(const struct observation *observation, const struct outlook *outlook,
			condition_list *out)
{
	const struct array *array = &observation->array;

	if (!array_is_volume(array) || outlook->event_set == EVENTS_MDADM)
		return;

	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	const bool writers_wait = array->external.writers_wait;
	const struct finding *fault = list_find(
		each, &verdict.faults, code_is(each->code, writers_wait ? CODE_WRITERS_WAIT : CODE_NO_MDMON));

	if (fault)
		add(out, "mdmon", observation->key,
		    event_make(writers_wait ? "WritersWaiting" : "MetadataMonitorMissing",
			       writers_wait ? SEVERITY_CRITICAL : SEVERITY_WARNING, array, NULL,
			       "Array %s: %s", printable(array->name).text, fault->message));
}

static void judge_speed(const struct observation *observation, const struct outlook *outlook,
			condition_list *out)
{
	const struct array *array = &observation->array;
	const struct member *slow =
		list_find(member, &array->members, member->slowness.is_slow && member_carries_data(member));

	if (!slow || outlook->event_set == EVENTS_MDADM)
		return;

	AUTO(verdict_free) struct verdict verdict = array_verdict(array);
	AUTO(text_free) struct text faults = { 0 };

	list_each (fault, &verdict.faults)
		if (code_is(fault->code, CODE_SLOW_DISK))
			text_addf(&faults, "%s ", fault->message);
	add(out, "slow", observation->key,
	    event_make("SlowDisk", SEVERITY_WARNING, array, slow,
		       "Array %s: %sCheck its cable and its SMART.", printable(array->name).text,
		       text_string(&faults)));
}

static void judge_level(const struct observation *observation, const struct outlook *outlook,
			condition_list *out)
{
	const struct array *array = &observation->array;
	const struct expectation *expectation = expectation_of(outlook->expected, array);

	if (!expectation || !expectation->needs_redundancy || level_is_redundant(array->shape.level))
		return;

	struct event event = event_make("DeviceDisappeared", SEVERITY_WARNING, array, NULL,
					"Array %s has no redundancy to watch.", printable(array->name).text);

	event.subject = strbuf(" Wrong-Level");
	add(out, "level", observation->key, event);
}

static void judge_presence(const struct expectation *expectation, const observation_list *observations,
			   const struct outlook *outlook, condition_list *out)
{
	const struct array absent = expectation_array(expectation);

	if (expectation_is_met(expectation, observations))
		return;
	add(out, "health", uuid_is_null(&absent.uuid) ? absent.link : uuid_text(&absent.uuid).text,
	    event_make(outlook->event_set == EVENTS_MDADM ? "DeviceDisappeared" : "ArrayMissing",
		       SEVERITY_CRITICAL, &absent, NULL,
		       "Array %s is expected but is not running, so its data cannot be reached.",
		       printable(absent.name).text));
}

condition_list observations_conditions(const observation_list *observations, const struct outlook *outlook)
{
	condition_list conditions = { 0 };

	list_each (observation, observations) {
		if (array_is_container(&observation->array) && outlook->event_set == EVENTS_MDADM)
			continue;
		judge_health(observation, outlook, &conditions);
		if (observation->array.state == ARRAY_INACTIVE)
			continue;
		judge_mdmon(observation, outlook, &conditions);
		judge_speed(observation, outlook, &conditions);
		judge_level(observation, outlook, &conditions);
		judge_spares(observation, observations, outlook, &conditions);
		judge_progress(observation, outlook, &conditions);
	}
	list_each (expectation, outlook->expected)
		judge_presence(expectation, observations, outlook, &conditions);
	return conditions;
}

void conditions_free(condition_list *conditions)
{
	list_each (condition, conditions)
		event_free(&condition->event);
	list_clear(conditions);
}
