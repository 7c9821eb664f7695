#include "rescue/view.h"

#include "base/units.h"
#include "view/array_json.h"
#include "view/plan.h"
#include "view/table.h"

static void show_members(struct text *out, const struct style *style, const struct rescue_case *rescue,
			 const device_list *devices)
{
	AUTO(table_free)
	struct table table = table_new(style, ">SLOT|DEVICE|SERIAL|STATE|>EVENTS|LAST WRITTEN");

	list_each (claim, &rescue->claims) {
		const struct disk *disk = &devices->items[claim->source].disk;
		const uint16_t role = super_role(&claim->super);

		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", role_is_slot(role) ? strbuf("%u", role).text : "-");
		table_cell(&table, TONE_PLAIN, "%s", disk->path);
		table_cell(&table, TONE_PLAIN, "%s", disk->serial);
		table_cell(&table, claim->freshness == FRESHNESS_CURRENT ? TONE_GOOD : TONE_WARNING, "%s%s",
			   freshness_name(claim->freshness),
			   claim->origin > ORIGIN_REPAIRED && claim->origin != ORIGIN_VOLUME ? ", on record"
											     : "");
		table_cell(&table, TONE_PLAIN, "%" PRIu64, claim->super.events);
		table_cell(&table, TONE_PLAIN, "%s",
			   claim->origin == ORIGIN_VOLUME ? "" : time_text(claim->super.updated).text);
	}
	table_show(out, &table, 2);
}

static const struct claim *slot_holder(const struct recovery *recovery, uint32_t slot)
{
	return list_find(member, &recovery->members, super_role(&member->super) == slot);
}

static void show_recovery(struct text *out, const struct style *style, const struct recovery *recovery,
			  const device_list *devices)
{
	const struct super *super = &recovery->members.items[0].super;
	AUTO(text_free) struct text order = { 0 };

	text_add(out, "\n  ");
	show(out, style, TONE_STRONG, "Plan %zu: %s", recovery->number, recovery->title.text);
	if (recovery->confidence != CONFIDENCE_CERTAIN)
		show(out, style, recovery->confidence == CONFIDENCE_HIGH ? TONE_GOOD : TONE_WARNING,
		     " (%s confidence)", confidence_name(recovery->confidence));
	text_add(out, "\n");
	if (recovery->members.items[0].origin == ORIGIN_INFERRED)
		show_labelled(out, style, 4, TONE_PLAIN, "Shape:",
			      strbuf("%s, data offset %" PRIu64 " sectors", shape_words(&super->shape).text,
				     super->data_offset)
				      .text);
	for (uint32_t slot = 0; slot < super_slots(super); slot++) {
		const struct claim *member = slot_holder(recovery, slot);

		text_addf(&order, "%s%s", slot ? " " : "",
			  member ? devices->items[member->source].disk.path : "missing");
	}
	show_labelled(out, style, 4, TONE_PLAIN, "Slots:", text_string(&order));
	if (recovery->is_weighed)
		show_labelled(out, style, 4,
			      evidence_shows_damage(&recovery->evidence) ? TONE_WARNING : TONE_PLAIN,
			      "Data:", evidence_text(&recovery->evidence).text);
	if (recovery->evidence.fs_marks.last_change)
		show_labelled(out, style, 4, TONE_PLAIN, "Newest sampled file:",
			      time_text(recovery->evidence.fs_marks.last_change).text);
	list_each (risk, &recovery->risks)
		show_notice(out, style, 4, TONE_WARNING, "Risk:", risk);
}

static void show_case(struct text *out, const struct style *style, const struct rescue_case *rescue,
		      const device_list *devices)
{
	static const enum tone tones[] = { TONE_GOOD, TONE_GOOD, TONE_WARNING, TONE_BAD };
	const struct super *super = &rescue->super;

	if (super->shape.level == LEVEL_UNKNOWN)
		show(out, style, TONE_STRONG, "An unknown array: ");
	else
		show(out, style, TONE_STRONG, "%s (%s): ", super_title(super).text,
		     shape_words(&super->shape).text);
	show(out, style, tones[rescue->outlook], "%s", prognosis_name(rescue->outlook));
	text_add(out, "\n");
	if (rescue->claims.count)
		show_labelled(out, style, 2, TONE_FAINT, "UUID", uuid_text(&super->uuid).text);
	if (rescue->outlook != PROGNOSIS_RUNNING)
		show_members(out, style, rescue, devices);
	list_each (event, &rescue->history)
		show_notice(out, style, 2, TONE_PLAIN, "-", event);
	text_add(out, "  ");
	show_prose(out, style, rescue->verdict.text);
	list_each (recovery, &rescue->recoveries)
		show_recovery(out, style, recovery, devices);
}

void show_rescue(struct text *out, const struct style *style, const struct rescue_report *report,
		 const char *command)
{
	const struct recovery *best = NULL;
	struct error err;

	list_each (rescue, &report->cases) {
		show_case(out, style, rescue, &report->devices);
		text_add(out, "\n");
	}
	if (!report->cases.count)
		show_prose(out, style,
			   "No array was found. If its superblocks are gone, name its devices: mdkeep rescue "
			   "DEVICE...");
	if (!command ||
	    (rescue_choose(&report->cases, 0, &best, &err) < 0 && !code_is(err.code, CODE_AMBIGUOUS)))
		return;

	AUTO_FREE char *next = xasprintf("%s --try%s", command, best ? "" : " --plan NUMBER");

	show_prose(out, style, "Nothing was written. A trial runs on overlays, and writes nothing either.");
	show_command(out, style, 0, "Next:", next);
}

static const char *trial_path(const struct trial *trial, struct strbuf *buffer)
{
	*buffer = trial->ref.link[0] ? strbuf("%s", trial->ref.link) : strbuf("/dev/%s", trial->ref.node);
	return buffer->text;
}

void show_trial(struct text *out, const struct style *style, const struct trial *trial)
{
	AUTO(strings_free) string_list lines = { 0 };
	struct strbuf buffer;
	const char *path = trial_path(trial, &buffer);

	show(out, style, TONE_GOOD, "Plan %zu is running as %s (/dev/%s).", trial->plan, path,
	     trial->ref.node);
	text_add(out, "\n");
	show_labelled(out, style, 2, TONE_PLAIN,
		      "Signatures:", trial->signatures[0] ? trial->signatures : "none");
	show_labelled(out, style, 2, TONE_PLAIN, "Samples:", evidence_text(&trial->evidence).text);
	if (trial->checker.text[0])
		show_labelled(out, style, 2, trial_found_trouble(trial) ? TONE_BAD : TONE_PLAIN,
			      "Filesystem:",
			      strbuf(trial_found_trouble(trial) ? "%s found faults." : "%s found no fault.",
				     trial->checker.text)
				      .text);
	if (trial_found_trouble(trial))
		strings_split(&lines, text_string(&trial->checker_output), "\n");
	list_each (line, &lines) {
		show(out, style, TONE_FAINT, "    %s", *line);
		text_add(out, "\n");
	}
	show_command(out, style, 0, "Look and copy:", strbuf("mount -o ro %s /mnt", path).text);
	if (trial->can_be_kept)
		show_command(out, style, 0, "Keep it:      ", "mdkeep rescue --commit");
	show_command(out, style, 0, "Drop it:      ", "mdkeep rescue --abort");
}

static json_object *json_evidence(const struct evidence *evidence)
{
	json_object *object = json_new();

	json_set_text(object, "content", evidence->fs_marks.content);
	json_set_time(object, "last_change", evidence->fs_marks.last_change);
	json_set_u64(object, "structures_found", evidence->found);
	json_set_u64(object, "structures_missed", evidence->missed);
	json_set_u64(object, "samples_agreed", evidence->agreed);
	json_set_u64(object, "samples_disagreed", evidence->disagreed);
	return object;
}

static json_object *json_claim(const struct claim *claim, const device_list *devices)
{
	const uint16_t role = super_role(&claim->super);
	json_object *object = json_new();

	json_add_disk(object, &devices->items[claim->source].disk);
	json_set_u64_if(object, "slot", role_is_slot(role), role);
	json_set_text(object, "state", freshness_name(claim->freshness));
	json_set_text(object, "origin", origin_name(claim->origin));
	json_set_u64(object, "events", claim->super.events);
	json_set_time(object, "updated", claim->super.updated);
	json_set_u64(object, "data_offset_bytes", BYTES(claim->super.data_offset));
	return object;
}

static json_object *json_recovery(const struct recovery *recovery, const device_list *devices)
{
	const struct super *super = &recovery->members.items[0].super;
	json_object *object = json_new();

	json_set_u64(object, "number", recovery->number);
	json_set_text(object, "code", recovery->code);
	json_set_text(object, "title", recovery->title.text);
	json_set_text(object, "confidence", confidence_name(recovery->confidence));
	json_set_bool(object, "needs_choice", recovery->needs_choice);
	json_add_shape(object, &super->shape);
	json_set_u64(object, "data_offset_bytes", BYTES(super->data_offset));
	for (uint32_t slot = 0; slot < super_slots(super); slot++) {
		const struct claim *member = slot_holder(recovery, slot);

		json_append_text(json_list(object, "order"),
				 member ? devices->items[member->source].disk.path : "missing");
	}
	list_each (member, &recovery->members)
		json_append(json_list(object, "members"), json_claim(member, devices));
	json_set(object, "evidence", recovery->is_weighed ? json_evidence(&recovery->evidence) : NULL);
	json_add_notices(object, "risks", &recovery->risks);
	return object;
}

void json_add_rescue(json_object *document, const struct rescue_report *report)
{
	json_object *arrays = json_list(document, "arrays");

	list_each (rescue, &report->cases) {
		json_object *object = json_append(arrays, json_new());
		json_object *members = json_list(object, "members"), *plans = json_list(object, "plans");
		const struct super *super = &rescue->super;

		json_set_text(object, "name", array_short_name(super->name));
		json_set_uuid(object, "uuid", &super->uuid);
		json_set_text(object, "level",
			      super->shape.level == LEVEL_UNKNOWN ? NULL : level_name(super->shape.level));
		json_set_text(object, "outlook", prognosis_name(rescue->outlook));
		json_set_text(object, "verdict", rescue->verdict.text);
		json_add_notices(object, "story", &rescue->history);
		list_each (claim, &rescue->claims)
			json_append(members, json_claim(claim, &report->devices));
		list_each (recovery, &rescue->recoveries)
			json_append(plans, json_recovery(recovery, &report->devices));
	}
	json_set_u64(document, "sample_reads", report->sample_reads);
}

json_object *json_trial(const struct trial *trial)
{
	json_object *object = json_new();
	struct strbuf buffer;

	json_set_u64(object, "plan", trial->plan);
	json_set_text(object, "device", strbuf("/dev/%s", trial->ref.node).text);
	json_set_text(object, "path", trial_path(trial, &buffer));
	json_set_text(object, "signatures", trial->signatures);
	json_set(object, "evidence", json_evidence(&trial->evidence));
	json_set(object, "fsck", NULL);
	if (trial->checker.text[0]) {
		json_object *check = json_set_object(object, "fsck");

		json_set_text(check, "program", trial->checker.text);
		json_set_u64(check, "status", (uint64_t)trial->checker_status);
		json_set_text(check, "output", text_string(&trial->checker_output));
	}
	return object;
}
