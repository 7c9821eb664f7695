#include "tune/op.h"

#include "engine/gather.h"
#include "model/volumes.h"
#include "state/monitor.h"
#include "tune/config.h"
#include "tune/state.h"
#include "tune/sys_load.h"

static int check_tunable(const struct array *array, struct error *err)
{
	if (array_is_container(array))
		return refuse_container(array, err);
	if (array->state == ARRAY_INACTIVE)
		return with_hint(
			error_refuse(err, "inactive", "%s is not running", printable(array->name).text), err,
			"See why: mdkeep status %s", array_word(array).text);
	return 0;
}

int op_tune_survey(struct context *context, const char *word, const char *config, struct tune_survey *survey,
		   struct error *err)
{
	AUTO(settings_free) struct settings settings = { 0 };
	AUTO(array_free) struct array wanted = { 0 };

	if (word) {
		TRY(gather_array(word, &wanted, err));
		TRY(check_tunable(&wanted, err));
	}
	if (settings_load(config, &settings, err) < 0) {
		if (config)
			return -EINVAL;
		list_each (problem, &settings.problems)
			context_notice(context, "config", NULL, "Left out: %s.", *problem);
	}
	/* All of them, since they share the budget. */
	TRY(gather_arrays(&survey->arrays, err));

	AUTO(tune_scene_free) struct tune_scene scene = tune_scene_for(&settings, &survey->arrays);

	load_read(&scene);

	AUTO_FREE struct advice(*advice)[KNOBS] = advise_all(&scene);
	const bool monitor_runs = monitor_is_running();

	for (size_t i = 0; i < scene.arrays.count; i++) {
		const struct tune_input *input = &scene.arrays.items[i];
		const struct tuning_note note = tuning_note_read(input->array);

		if (!word || streq(input->array->node, wanted.node))
			*list_add(&survey->reports) =
				tune_report_for(input, advice[i], note.values, monitor_runs);
	}
	return 0;
}

int op_tune_apply(struct context *context, const char *word, const char *config, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(tune_survey_free) struct tune_survey survey = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(op_tune_survey(context, word, config, &survey, err));
	list_each (report, &survey.reports) {
		AUTO(plan_free) struct plan plan = { 0 };

		plan_tune(report, &plan);
		TRY(context_run(context, &plan, err));
	}
	if (!context->dry_run)
		monitor_wake();
	return 0;
}

void tune_survey_free(struct tune_survey *survey)
{
	list_each (report, &survey->reports)
		list_clear(&report->knobs);
	list_clear(&survey->reports);
	arrays_free(&survey->arrays);
}

void tune_add_notice(const struct array *array, finding_list *notices)
{
	if (!sync_is_running(&array->sync))
		return;

	const struct tuning_note note = tuning_note_read(array);

	if (!note.held_back)
		return;

	const struct knob_value limit = knob_read(array->node, KNOB_SYNC_MAX);

	if (!limit.is_default && limit.value == note.values[KNOB_SYNC_MAX])
		finding_add(notices, "held-back", NULL,
			    "The %s is held back to %s while %s. It speeds up when that ends.",
			    array_sync_noun(array), knob_text(KNOB_SYNC_MAX, limit.value).text,
			    note.by_other_work ? "other work uses its disks" : "applications use the array");
}
