#include "view/plan.h"

#include "view/array_json.h"

void show_notice(struct text *out, const struct style *style, unsigned indent, enum tone tone,
		 const char *label, const struct finding *notice)
{
	show_labelled(out, style, indent, tone, label, notice->message);
	if (notice->command)
		show_command(out, style, indent + (unsigned)strlen(label) + 1, "", notice->command);
}

struct listing {
	struct text *out;
	const struct style *style;
	unsigned number;
	bool saves;
};

static void show_step(UNUSED const struct plan *plan, const struct step *step, void *argument)
{
	struct listing *listing = argument;

	if (!step->text)
		return;

	AUTO_FREE char *line = xasprintf("%s%s", step->text, step_is_saved(step) ? " *" : "");

	show_labelled(listing->out, listing->style, 1, TONE_FAINT, strbuf("%2u.", ++listing->number).text,
		      line);
	listing->saves |= step_is_saved(step);
}

void show_plan(struct text *out, const struct style *style, const struct plan *plan)
{
	struct listing listing = { .out = out, .style = style };

	show(out, style, plan->steps.count ? TONE_STRONG : TONE_PLAIN, "%s", plan->title.text);
	text_add(out, has_suffix(plan->title.text, ".") || plan->steps.count ? "\n" : ".\n");
	plan_walk(plan, show_step, &listing);
	if (listing.saves)
		show_labelled(out, style, 3, TONE_FAINT, "*",
			      "What this overwrites goes to the undo log first.");
	list_each (note, &plan->notes)
		show_notice(out, style, 0, TONE_STRONG, "Note:", note);
}

/* Nothing is wrapped: a hint holds commands, which must survive a paste. */
static void show_lines(struct text *out, const struct style *style, const char *lines)
{
	AUTO_FREE char *copy = xstrdup(lines);

	for (char *rest = copy; rest && *rest;) {
		show(out, style, TONE_PLAIN, "%s", strsep(&rest, "\n"));
		text_add(out, "\n");
	}
}

void show_error(struct text *out, const struct style *style, const struct error *err)
{
	show(out, style, TONE_BAD, "mdkeep:%s", err->kind == ERROR_REFUSED ? " refused:" : "");
	text_add(out, " ");
	show_lines(out, style, err->message);
	show_lines(out, style, err->hint);
}

static void add_step(const struct plan *plan, const struct step *step, void *steps)
{
	static const char *const kinds[] = {
		[STEP_WRITE] = "write",         [STEP_FILE] = "file",       [STEP_PREPARE] = "prepare",
		[STEP_ATTACH] = "attach",       [STEP_START] = "start",     [STEP_STOP] = "stop",
		[STEP_ATTRIBUTE] = "attribute", [STEP_LIVE_WRITE] = "mend", [STEP_RESHAPE] = "reshape",
		[STEP_PLAN] = "plan",           [STEP_STAGE] = "plan",      [STEP_ACTION] = "action",
	};
	const bool writes = step->kind == STEP_WRITE || step->kind == STEP_LIVE_WRITE;
	const bool has_target = writes || step->kind == STEP_ATTACH;
	json_object *object = json_append(steps, json_new());

	json_set_text(object, "kind", kinds[step->kind]);
	json_set_text(object, "text", step->text);
	json_set_text(object, "device", has_target ? plan->targets.items[step->target].disk.path : NULL);
	json_set_text(object, "name", step->name);
	json_set_text(object, "value", step->kind == STEP_ATTRIBUTE ? (const char *)step->data : NULL);
	json_set_u64_if(object, "offset_bytes", writes, step->offset_bytes);
	json_set_u64_if(object, "length_bytes", writes, step->length);
	json_set_bool(object, "saved", step_is_saved(step));
	json_set_u64_if(object, "child_steps", step->child, step->child ? step->child->steps.count : 0);
}

json_object *json_plan(const struct plan *plan)
{
	static const char *const risks[] = {
		[RISK_NONE] = "none",
		[RISK_REDUNDANCY] = "redundancy",
		[RISK_DATA] = "data",
	};
	const struct array_ref *ref = &plan->ref;
	json_object *object = json_new();

	json_set_text(object, "operation", plan->operation);
	json_set_text(object, "title", plan->title.text);
	json_set_text(object, "device", ref->node[0] ? strbuf("/dev/%s", ref->node).text : NULL);
	json_set_text(object, "path", ref->link);
	json_set_uuid(object, "uuid", &ref->uuid);
	json_set_text(object, "risk", risks[plan->risk]);
	plan_walk(plan, add_step, json_list(object, "steps"));
	json_add_notices(object, "notes", &plan->notes);
	json_add_notices(object, "warnings", &plan->warnings);
	json_set_bool(object, "done", false);
	json_set(object, "undo_id", NULL);
	(void)json_list(object, "undo_ids");
	return object;
}
