#include "tune/plan.h"

const char *knob_owner_name(enum knob_owner owner)
{
	return owner == OWNER_KERNEL ? "kernel" : owner == OWNER_TUNER ? "monitor" : "admin";
}

struct tune_report tune_report_for(const struct tune_input *input, const struct advice advice[KNOBS],
				   const uint64_t tuners_values[KNOBS], bool monitor_runs)
{
	struct tune_report report = { .array = input->array,
				      .monitor_tunes = monitor_runs && !input->policy.off };

	for (enum knob knob = 0; knob < KNOBS; knob++) {
		const struct knob_value *current = &input->load.knobs[knob];

		if (!current->exists)
			continue;

		struct knob_report *entry = list_add(&report.knobs);

		*entry =
			(struct knob_report){ .knob = knob, .value = current->value, .advice = advice[knob] };
		if (!current->is_default)
			entry->owner = report.monitor_tunes && current->value == tuners_values[knob]
					       ? OWNER_TUNER
					       : OWNER_ADMIN;
		entry->follows_load = report.monitor_tunes && entry->owner != OWNER_ADMIN &&
				      (knob_is_speed(knob) || knob == KNOB_STRIPE_CACHE);
	}
	return report;
}

bool knob_wants_change(const struct knob_report *knob)
{
	return !knob->follows_load && knob->value != knob->advice.value;
}

static void add_setting(const struct tune_report *report, const struct knob_report *knob, struct plan *plan)
{
	const struct array *array = report->array;
	const char *name = knob_name(knob->knob);
	/* A fixed speed would keep the tuner from holding a sync back. */
	const bool hands_back = report->monitor_tunes && knob_is_speed(knob->knob);

	if (knob->knob == KNOB_GROUP_THREADS && (array->reshaping || array->frozen)) {
		finding_add(&plan->notes, "postponed", NULL, "%s stays as it is while the array is %s.", name,
			    array->reshaping ? "being reshaped" : "frozen");
		return;
	}

	const struct strbuf word = hands_back ? strbuf("system") : strbuf("%" PRIu64, knob->advice.value);

	step_describe(plan_attribute(plan, knob_attribute(knob->knob), "%s", word.text),
		      "Set %s from %" PRIu64 " to %s: %s", name, knob->value, word.text,
		      hands_back ? "the monitor will move it with the load" : knob->advice.why.text);
}

void plan_tune(const struct tune_report *report, struct plan *plan)
{
	const struct strbuf name = printable(report->array->name);

	plan_about(plan, report->array);
	list_each (knob, &report->knobs)
		if (knob_wants_change(knob))
			add_setting(report, knob, plan);
	if (!plan->steps.count) {
		plan_begin(plan, "tune", "There is nothing to set on %s", name.text);
		return;
	}
	plan_begin(plan, "tune", "Tune %s", name.text);
	finding_add(&plan->notes, code_name(CODE_NOT_PERSISTENT), NULL,
		    "The kernel forgets these when the array stops.");
}
