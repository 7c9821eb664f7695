#include "tune/view.h"

#include "view/table.h"

static void add_row(struct table *table, const struct knob_report *knob)
{
	table_row(table);
	table_cell(table, TONE_PLAIN, "%s", knob_name(knob->knob));
	table_cell(table, TONE_PLAIN, "%" PRIu64, knob->value);
	table_cell(table, TONE_FAINT, "%s", knob_owner_name(knob->owner));
	table_cell(table, knob_wants_change(knob) ? TONE_WARNING : TONE_GOOD, "%" PRIu64, knob->advice.value);
	table_cell(table, TONE_PLAIN, "%s%s", knob->follows_load ? "follows the load; " : "",
		   knob->advice.why.text);
}

void show_tuning(struct text *out, const struct style *style, const struct tune_report *report)
{
	const struct array *array = report->array;
	AUTO(table_free) struct table table = table_new(style, "KNOB|>VALUE|SET BY|>ADVICE|WHY");
	bool differs = false;

	show(out, style, TONE_STRONG, "%s", array->name);
	show(out, style, TONE_PLAIN, " (%s, %s): %s", level_name(array->shape.level), array->device,
	     report->monitor_tunes ? "the monitor tunes it" : "no monitor tunes it");
	text_add(out, "\n");
	list_each (knob, &report->knobs) {
		add_row(&table, knob);
		differs |= knob_wants_change(knob);
	}
	table_show(out, &table, 2);
	if (differs)
		show_command(out, style, 2, "To follow the advice:",
			     strbuf("mdkeep tune %s --apply", array_word(array).text).text);
}

static const char *unit_of(enum knob knob)
{
	if (knob_is_speed(knob))
		return "KiB/s";
	return knob == KNOB_STRIPE_CACHE ? "stripes" : knob == KNOB_GROUP_THREADS ? "threads" : "KiB";
}

json_object *tuning_json(const struct tune_report *report)
{
	json_object *object = json_new();

	json_set_text(object, "name", report->array->name);
	json_set_text(object, "device", report->array->device);
	json_set_uuid(object, "uuid", &report->array->uuid);
	json_set_bool(object, "monitor_tunes", report->monitor_tunes);

	json_object *knobs = json_list(object, "knobs");

	list_each (knob, &report->knobs) {
		json_object *entry = json_append(knobs, json_new());

		json_set_text(entry, "name", knob_name(knob->knob));
		json_set_text(entry, "unit", unit_of(knob->knob));
		json_set_u64(entry, "value", knob->value);
		json_set_text(entry, "set_by", knob_owner_name(knob->owner));
		json_set_u64(entry, "advice", knob->advice.value);
		json_set_text(entry, "why", knob->advice.why.text);
		json_set_bool(entry, "follows_load", knob->follows_load);
	}
	return object;
}
