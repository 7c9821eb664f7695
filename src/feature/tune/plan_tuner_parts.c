/* Whose each knob is, and the changes proposed to it. */
#include "tune/plan_tuner_parts.h"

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

void tuning_notice_owner(const struct tuning *tuning, enum knob knob)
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
