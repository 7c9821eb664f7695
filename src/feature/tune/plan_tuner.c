/* One step of the tuner, and the knobs that are set once. */
#include "tune/plan_tuner_parts.h"

#define RETRY_MS 60000

/* Setting the threads drains the array, which could wait for ever on a reshape that is standing still. */
static bool can_be_drained(const struct array *array)
{
	return !array->reshaping && !array->frozen && !array->broken;
}

static void tune_hardware(const struct tuning *tuning)
{
	const struct array *array = tuning->input->array;

	if (tuning->input->policy.off) {
		if (can_be_drained(array))
			tuning_restore(tuning, KNOB_GROUP_THREADS, "tuning has ended");
		tuning_restore(tuning, KNOB_READ_AHEAD, "tuning has ended");
		tuning->state->hardware_is_set = false;
		return;
	}
	if (tuning->state->hardware_is_set || !can_be_drained(array))
		return;

	const struct advice threads = advise_threads(array, tuning->host);
	const struct advice read_ahead = advise_read_ahead(array);

	tuning->state->hardware_is_set = true;
	tuning_set(tuning, KNOB_GROUP_THREADS, threads.value, threads.why.text);
	if (read_ahead.value > tuning->input->load.knobs[KNOB_READ_AHEAD].value)
		tuning_set(tuning, KNOB_READ_AHEAD, read_ahead.value, read_ahead.why.text);
}

struct tuned_array *tuner_find(const struct tuner *tuner, const char *node)
{
	return list_find(state, &tuner->arrays, streq(state->node, node));
}

static void follow_arrays(struct tuner *tuner, const struct tune_scene *scene)
{
	struct tuner old = { .arrays = TAKE(tuner->arrays) };

	for (size_t i = 0; i < scene->arrays.count; i++) {
		const struct array *array = scene->arrays.items[i].array;
		const bool in_place = i < old.arrays.count && streq(old.arrays.items[i].node, array->node);
		struct tuned_array *known = in_place ? &old.arrays.items[i] : tuner_find(&old, array->node);
		struct tuned_array *state = list_add(&tuner->arrays);

		/* Counts that fall are those of an array that was stopped and started again. */
		if (known && uuid_equal(&known->uuid, &array->uuid) &&
		    known->requests <= scene->arrays.items[i].load.requests)
			*state = TAKE(*known);
		STRING_SET(state->node, array->node);
		state->uuid = array->uuid;
	}
	tuner_free(&old);
}

struct tune_decision tuner_step(struct tuner *tuner, const struct tune_scene *scene)
{
	struct tune_decision decision = { 0 };

	follow_arrays(tuner, scene);
	for (size_t i = 0; i < scene->arrays.count; i++) {
		const struct tuning tuning = { &scene->host, &scene->arrays.items[i], &tuner->arrays.items[i],
					       &decision };

		for (enum knob knob = 0; knob < KNOBS; knob++)
			tuning_notice_owner(&tuning, knob);
		tune_sync(&tuning);
		tune_hardware(&tuning);
	}
	tune_caches(tuner, scene, &decision);
	for (size_t i = 0; i < scene->arrays.count; i++) {
		struct tuned_array *state = &tuner->arrays.items[i];

		state->seen_ms = scene->host.now_ms;
		state->requests = scene->arrays.items[i].load.requests;
		state->writes = scene->arrays.items[i].load.writes;
	}
	return decision;
}

void tuner_confirm(struct tuner *tuner, const struct tune_change *change, uint64_t value, uint64_t now_ms)
{
	struct knob_hold *hold = &tuner_find(tuner, change->array->node)->holds[change->knob];

	if (change->kind == CHANGE_RESTORE) {
		*hold = (struct knob_hold){ 0 };
	} else if (change->kind == CHANGE_SET) {
		/* Short of memory, the kernel grows a cache only part of the way. */
		if (value == change->to || value != change->from)
			*hold = (struct knob_hold){ .written = value, .original = change->original };
		if (value != change->to)
			hold->retry_ms = now_ms + RETRY_MS;
	}
}

void tune_decision_free(struct tune_decision *decision)
{
	list_clear(&decision->changes);
}

void tuner_free(struct tuner *tuner)
{
	list_each (state, &tuner->arrays)
		list_clear(&state->sync.disks);
	list_clear(&tuner->arrays);
}
