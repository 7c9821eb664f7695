/* Whose each knob is, and those that are set once. */
#include "tune/plan_tuner_parts.h"

#define RETRY_MS 60000

/* A reshape must not be left with less cache than it needs. */
static uint64_t original_of(const struct tuning *tuning, enum knob knob)
{
	const struct knob_hold *hold = &tuning->state->holds[knob];

	if (knob == KNOB_STRIPE_CACHE)
		return stripes_least(tuning->input->array, tuning->host);
	return hold->written ? hold->original : tuning->input->load.knobs[knob].value;
}

static void propose(const struct tuning *tuning, enum knob knob, enum change_kind kind, uint64_t value,
		    const char *why)
{
	*list_add(&tuning->decision->changes) = (struct tune_change){
		.array = tuning->input->array,
		.knob = knob,
		.kind = kind,
		.from = tuning->input->load.knobs[knob].value,
		.to = value,
		.original = original_of(tuning, knob),
		.why = strbuf("%s", why),
	};
}

bool tuning_may_set(const struct tuning *tuning, enum knob knob)
{
	return tuning->input->load.knobs[knob].exists && !tuning->state->holds[knob].is_foreign;
}

void tuning_set(const struct tuning *tuning, enum knob knob, uint64_t value, const char *why)
{
	if (tuning_may_set(tuning, knob) && value != tuning->input->load.knobs[knob].value &&
	    tuning->host->now_ms >= tuning->state->holds[knob].retry_ms)
		propose(tuning, knob, CHANGE_SET, value, why);
}

void tuning_restore(const struct tuning *tuning, enum knob knob, const char *why)
{
	if (tuning_may_set(tuning, knob) && tuning->state->holds[knob].written)
		propose(tuning, knob, CHANGE_RESTORE, original_of(tuning, knob), why);
}

void tuning_trim(const struct tuning *tuning)
{
	propose(tuning, KNOB_STRIPE_CACHE, CHANGE_TRIM, tuning->input->load.knobs[KNOB_STRIPE_CACHE].value,
		"the sync has too much in flight");
}

void decision_look_within(struct tune_decision *decision, uint64_t milliseconds)
{
	decision->next_ms = MIN(decision->next_ms ?: milliseconds, milliseconds);
}

static void notice_owner(const struct tuning *tuning, enum knob knob)
{
	const struct knob_value *current = &tuning->input->load.knobs[knob];
	struct knob_hold *hold = &tuning->state->holds[knob];
	const bool was_foreign = hold->is_foreign;
	const bool was_ours = hold->written && !was_foreign;

	/* Only a speed can be handed back: the others look the same whether they were reset or chosen. */
	if (!current->exists || (current->is_default && knob_is_speed(knob))) {
		if (was_ours)
			propose(tuning, knob, CHANGE_YIELD, current->value, "someone else has reset it");
		*hold = (struct knob_hold){ .retry_ms = hold->retry_ms };
		return;
	}
	/* A reshape enlarges the cache, and it is set back to the default afterwards. */
	if (knob == KNOB_STRIPE_CACHE && was_foreign && tuning->input->array->reshaping)
		hold->written = 0;
	hold->is_foreign = hold->written ? current->value != hold->written : !current->is_default;
	if (hold->is_foreign && !was_foreign && (was_ours || !tuning->input->policy.off))
		propose(tuning, knob, CHANGE_YIELD, current->value, "someone else has set it");
	/* A tool that borrows a knob puts back what it found, which must not then pass for the admin's. */
	else if (!hold->is_foreign && was_foreign && hold->written)
		propose(tuning, knob, CHANGE_SET, current->value, "it was put back");
	else if (!hold->is_foreign && hold->written && hold->original != original_of(tuning, knob))
		propose(tuning, knob, CHANGE_SET, current->value, "its least value has changed");
}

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
	list_each (state, &tuner->arrays)
		if (streq(state->node, node))
			return state;
	return NULL;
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
			notice_owner(&tuning, knob);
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
