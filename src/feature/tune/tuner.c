#include "tune/tuner.h"

#include "md/md.h"
#include "state/guard_sweep.h"
#include "tune/state.h"

#define BUSY_LOOK_MS 1000

static struct strbuf restoring_word(const struct tune_change *change)
{
	return knob_is_speed(change->knob) ? strbuf("system") : strbuf("%" PRIu64, change->original);
}

static int set_guarded(struct tuner_run *run, const struct tune_change *change, struct error *err)
{
	const char *node = change->array->node;
	const char *attribute = knob_attribute(change->knob);
	const struct strbuf value = strbuf("%" PRIu64, change->to);

	TRY(guard_start(&run->guard, err));
	if (change->to != change->from)
		return guard_set(&run->guard, node, attribute, value.text, restoring_word(change).text, err);
	guard_forget(&run->guard, node, attribute);
	return guard_defer(&run->guard, node, attribute, restoring_word(change).text, err);
}

static int write_change(struct tuner_run *run, const struct tune_change *change, struct error *err)
{
	const char *attribute = knob_attribute(change->knob);

	if (change->kind == CHANGE_SET)
		return set_guarded(run, change, err);
	if (change->kind == CHANGE_TRIM) {
		md_set(change->array->node, attribute, strbuf("%" PRIu64, change->to).text);
		return 0;
	}

	const int result = change->kind == CHANGE_RESTORE
				   ? md_set(change->array->node, attribute, restoring_word(change).text)
				   : 0;

	if (result < 0)
		return error_errno(err, result, "cannot restore %s of %s", attribute, change->array->node);
	guard_forget(&run->guard, change->array->node, attribute);
	return 0;
}

static struct strbuf change_text(const struct tune_change *change, uint64_t value)
{
	const struct strbuf name = printable(change->array->name);

	if (change->kind == CHANGE_YIELD)
		return strbuf("%s: leaving %s at %" PRIu64 ": %s", name.text, knob_name(change->knob), value,
			      change->why.text);
	return strbuf("%s: %s %" PRIu64 " -> %" PRIu64 "%s: %s", name.text, knob_name(change->knob),
		      change->from, value, change->kind == CHANGE_RESTORE ? " (restored)" : "",
		      change->why.text);
}

static bool is_news(const struct tune_change *change)
{
	return change->kind == CHANGE_RESTORE || change->kind == CHANGE_YIELD || change->to != change->from;
}

static void make_change(struct tuner_run *run, const struct tune_change *change, uint64_t now_ms,
			tuner_log *log)
{
	struct context impatient = { .ui = &(struct ui){ 0 }, .lock_timeout_ms = 1 };
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	struct error err = { 0 };

	/* Healing a block and starting a reshape both resize the cache, and rely on it staying so. */
	if (change->knob == KNOB_STRIPE_CACHE && change->kind != CHANGE_YIELD &&
	    lock_scope_begin(&impatient, &scope, &err) == -EBUSY) {
		run->next_ms = MIN(run->next_ms ?: BUSY_LOOK_MS, BUSY_LOOK_MS);
		return;
	}

	const int result = write_change(run, change, &err);
	const struct knob_value now = knob_read(change->array->node, change->knob);

	tuner_confirm(&run->tuner, change, result == 0 && change->kind == CHANGE_SET ? change->to : now.value,
		      now_ms);
	if (result < 0 && now.exists)
		*list_add(log) = (struct tuner_line){ true, strbuf("%s", err.message) };
	else if (now.exists && is_news(change))
		*list_add(log) = (struct tuner_line){ false, change_text(change, now.value) };
}

static void publish(const struct tuner_run *run, const struct array *array)
{
	const struct tuned_array *state = tuner_find(&run->tuner, array->node);
	struct tuning_note note = { .held_back = state->sync.limit,
				    .by_other_work = state->sync.used_elsewhere };

	for (enum knob knob = 0; knob < KNOBS; knob++)
		note.values[knob] = state->holds[knob].is_foreign ? 0 : state->holds[knob].written;
	tuning_note_store(array, &note);
}

static bool holds_anything(const struct tuned_array *state)
{
	array_each (hold, state->holds)
		if (hold->written)
			return true;
	return false;
}

/* An array that is stopped forgets its knobs. If it came back, the guard would take it for the same. */
static void forget_stopped(struct tuner_run *run, const struct tuner *before)
{
	list_each (old, &before->arrays) {
		const struct tuned_array *state = tuner_find(&run->tuner, old->node);
		struct array array = { 0 };

		if (state && holds_anything(state))
			continue;
		STRING_SET(array.node, old->node);
		guard_forget(&run->guard, old->node, NULL);
		tuning_note_store(&array, &(struct tuning_note){ 0 });
	}
}

void tuner_look(struct tuner_run *run, struct tune_scene *scene, tuner_log *log)
{
	AUTO(tuner_free) struct tuner holding = { 0 };

	list_each (state, &run->tuner.arrays)
		if (holds_anything(state))
			memcpy(list_add(&holding.arrays)->node, state->node, sizeof(state->node));
	write_watch_close(&run->watch);
	load_read(scene);

	AUTO(tune_decision_free) struct tune_decision decision = tuner_step(&run->tuner, scene);

	forget_stopped(run, &holding);
	run->next_ms = decision.next_ms;
	list_each (change, &decision.changes) {
		make_change(run, change, scene->host.now_ms, log);
		publish(run, change->array);
	}
	if (!run->guard.writes.count)
		guard_end(&run->guard);
	if (decision.awaits_writes && !run->next_ms && !write_watch_open(&run->watch, scene))
		run->next_ms = BUSY_LOOK_MS;
}

void tuner_end(struct tuner_run *run, struct tune_scene *scene, tuner_log *log)
{
	list_each (input, &scene->arrays)
		input->policy.off = true;
	tuner_look(run, scene, log);
	list_each (input, &scene->arrays) {
		/* The tuner leaves these where draining the array is unsafe, and so must the guard. */
		guard_forget(&run->guard, input->array->node, knob_attribute(KNOB_GROUP_THREADS));
		tuning_note_store(input->array, &(struct tuning_note){ 0 });
	}
	guard_end(&run->guard);
	tuner_free(&run->tuner);
}
