#include "status/view.h"

#include "model/checksums.h"
#include "model/nested.h"
#include "model/pool.h"
#include "status/view_stack.h"
#include "view/array_json.h"
#include "view/plan.h"
#include "view/progress.h"
#include "view/status.h"

#define GROUP_INDENT 2

typedef LIST(const struct array_report *) group_list;

/* A RAID50, a RAID60 or a pool is shown as one array. */
struct nested {
	group_list groups; /* none, for an ordinary array */
	struct strbuf level;
	struct sync sync;
	const char *sync_noun;
};

static void nested_free(struct nested *nested)
{
	list_clear(&nested->groups);
}

static void add_sync(struct nested *nested, const struct array *group)
{
	const struct sync *part = &group->sync;
	struct sync *sum = &nested->sync;

	if (part->action == SYNC_IDLE)
		return;
	if (sum->action == SYNC_IDLE || part->phase == SYNC_RUNNING) {
		sum->action = part->action;
		sum->phase = part->phase;
		nested->sync_noun = array_sync_noun(group);
	}
	sum->done_sectors += part->done_sectors;
	sum->total_sectors += part->total_sectors;
	sum->bytes_per_second += part->bytes_per_second;
}

static struct nested nested_of(const struct report *report, const struct array_report *top)
{
	struct nested nested = { 0 };

	report_each_related (group, report, &top->array) {
		if (!array_is_group_of(&group->array, &top->array))
			continue;
		*list_add(&nested.groups) = group;
		add_sync(&nested, &group->array);
		nested.level = pool_tier(&group->array.uuid)
				       ? strbuf(POOL_LEVEL)
				       : strbuf("%s0", level_name(group->array.shape.level));
	}
	return nested;
}

static bool is_told_by_drive(const struct report *report, const char *command)
{
	return list_any(drive, &report->drives,
			drive->finding.command && streq(drive->finding.command, command));
}

/* What several arrays have in common is left for show_drives(). */
static void show_plain(struct text *out, const struct style *style, const struct report *report,
		       const struct array_report *entry, enum depth depth)
{
	const struct array *array = &entry->array;
	struct verdict own = entry->verdict;

	list_detach(&own.faults);
	for (size_t i = own.faults.count; i-- > 0;)
		if (own.faults.items[i].is_merged &&
		    (!own.faults.items[i].command || is_told_by_drive(report, own.faults.items[i].command)))
			list_remove(&own.faults, i);
	/* The volume that has the fault gives the command. */
	if (is_told_by_drive(report, own.command.text) || (array_is_container(array) && own.is_inherited))
		own.command = (struct strbuf){ 0 };
	if (depth == DEPTH_RESULT)
		own.notices.count = 0;
	if (depth == DEPTH_RESULT)
		show_verdict(out, style, array, &own);
	else
		(depth == DEPTH_DETAIL ? show_detail : show_status)(out, style, array, &own);
	show_stack(out, style, &entry->stack);
	show_advice(out, style, array, &own);
	list_clear(&own.faults);
}

static bool is_next(const struct report *report, const char *command)
{
	return list_any(entry, &report->arrays, command && streq(entry->verdict.command.text, command));
}

static void show_drives(struct text *out, const struct style *style, const struct report *report)
{
	list_each (drive, &report->drives) {
		struct finding shown = drive->finding;
		const char *next = is_next(report, shown.command) ? TAKE(shown.command) : NULL;

		text_add(out, "\n");
		show_notice(out, style, 0, TONE_BAD, "Fault:", &shown);
		if (next)
			show_next(out, style, 0, next);
	}
}

static void show_group(struct text *out, const struct style *style, const struct report *report,
		       const struct array_report *group, enum depth depth)
{
	AUTO(text_free) struct text text = { 0 };
	struct style narrower = *style;
	struct array_report shown = *group;

	narrower.width -= MIN(style->width, GROUP_INDENT);
	/* A group cannot be stopped from under the top, whose own advice follows. */
	if (shown.verdict.health == HEALTH_FAILED && !pool_tier(&shown.array.uuid))
		shown.verdict.command = (struct strbuf){ 0 };
	text_add(&text, "\n");
	show_plain(&text, &narrower, report, &shown, depth);
	for (char *rest = text.data; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		text_addf(out, "%*s%s\n", *line ? GROUP_INDENT : 0, "", line);
	}
}

/* The faults and notes of the parts, each once, as if they were those of the whole. */
static void show_joint_advice(struct text *out, const struct style *style, const struct report *report,
			      const struct array_report *top, const struct nested *nested, enum depth depth)
{
	AUTO(verdict_free) struct verdict joint = { .command = top->verdict.command };

	list_each (notice, &top->verdict.notices)
		finding_add_copy(&joint.notices, notice);
	list_each (group, &nested->groups) {
		const struct strbuf name = printable((*group)->array.name);

		list_each (fault, &(*group)->verdict.faults)
			if (!fault->is_merged)
				finding_add(&joint.faults, fault->code, fault->command, "%s: %s", name.text,
					    fault->message);
		list_each (notice, &(*group)->verdict.notices)
			if (depth != DEPTH_RESULT &&
			    !list_any(known, &joint.notices, streq(known->message, notice->message)))
				finding_add_copy(&joint.notices, notice);
	}
	if (is_told_by_drive(report, joint.command.text))
		joint.command = (struct strbuf){ 0 };
	show_advice(out, style, &(struct array){ 0 }, &joint);
}

static void show_nested(struct text *out, const struct style *style, const struct report *report,
			const struct array_report *top, const struct nested *nested, enum depth depth)
{
	const bool is_pool = uuid_is_pool(&top->array.uuid);

	show_headline(out, style, &top->array, nested->level.text, &top->verdict);
	if (depth == DEPTH_RESULT || (depth == DEPTH_STATUS && is_pool)) {
		if (nested->sync.action != SYNC_IDLE) {
			show_progress(out, style, GROUP_INDENT,
				      (struct progress[]){ sync_progress(&nested->sync, nested->sync_noun) });
			text_add(out, "\n");
		}
		if (depth == DEPTH_STATUS)
			show_pool_tables(out, style, report, &top->array);
		show_stack(out, style, &top->stack);
		show_joint_advice(out, style, report, top, nested, depth);
		return;
	}
	if (depth == DEPTH_DETAIL && !is_pool)
		show_geometry(out, style, &top->array);
	show_stack(out, style, &top->stack);
	list_each (group, &nested->groups)
		show_group(out, style, report, *group, depth);
	if (top->verdict.health > HEALTH_DEGRADED || is_pool)
		show_advice(out, style, &top->array, &top->verdict);
}

void show_arrays(struct text *out, const struct style *style, const struct report *report, enum depth depth)
{
	const char *gap = "";

	for (enum health health = HEALTH_OK; health <= HEALTH_FAILED; health++) {
		list_each (entry, &report->arrays) {
			AUTO(nested_free) struct nested nested = nested_of(report, entry);

			if (entry->verdict.health != health || report_has_top_of(report, &entry->array))
				continue;
			text_add(out, gap);
			if (nested.groups.count)
				show_nested(out, style, report, entry, &nested, depth);
			else
				show_plain(out, style, report, entry, depth);
			gap = "\n";
		}
	}
	show_drives(out, style, report);
}

static bool only_holds_volumes(const struct array_report *entry)
{
	return entry->array.volumes.count &&
	       (entry->verdict.health == HEALTH_OK || entry->verdict.is_inherited);
}

static void show_tally(struct text *out, const struct style *style, const struct report *report)
{
	size_t counts[HEALTH_FAILED + 1] = { 0 }, total = 0;
	const char *separator = ": ";

	list_each (entry, &report->arrays) {
		if (!report_has_top_of(report, &entry->array) && !only_holds_volumes(entry)) {
			counts[entry->verdict.health]++;
			total++;
		}
	}
	if (total < 2)
		return;
	text_addf(out, "\n%zu arrays", total);
	for (int health = HEALTH_FAILED; health >= HEALTH_OK; health--) {
		if (!counts[health])
			continue;
		text_add(out, separator);
		show(out, style, health_tone((enum health)health), "%zu %s", counts[health],
		     health_name((enum health)health));
		separator = ", ";
	}
	text_add(out, ".\n");
}

void show_report(struct text *out, const struct style *style, const struct report *report)
{
	show_arrays(out, style, report, DEPTH_STATUS);
	if (!report->arrays.count) {
		text_add(out, "No array is running.\n");
		show_command(out, style, 0, "To look for stopped ones:", "mdkeep examine --all");
	}
	if (report->notices.count)
		text_add(out, "\n");
	list_each (notice, &report->notices)
		show_notice(out, style, 0, TONE_STRONG, "Note:", notice);
	show_tally(out, style, report);
}

static json_object *json_plain(const struct array *array, const struct verdict *verdict, enum depth depth)
{
	return (depth == DEPTH_DETAIL ? json_array_detail : json_array)(array, verdict);
}

/* The nest's lists are those of its groups, joined. */
static void adopt_lists(json_object *nested, json_object *group, const char *name)
{
	static const char *const keys[] = { "members", "vacancies", "faults", "notices" };

	array_each (key, keys) {
		json_object *list = json_list(group, *key);

		for (size_t i = 0; i < json_object_array_length(list); i++)
			json_set_text(json_append(json_list(nested, *key),
						  json_object_get(json_object_array_get_idx(list, i))),
				      "group", name);
	}
}

static json_object *json_nested(const struct array_report *top, const struct nested *nested, enum depth depth)
{
	struct array bare = top->array;
	uint64_t slots = 0;

	bare.members.count = bare.vacancies.count = 0;
	bare.sync = nested->sync;

	json_object *object = json_plain(&bare, &top->verdict, depth);

	list_each (entry, &nested->groups) {
		const struct array_report *group = *entry;

		adopt_lists(object,
			    json_append(json_list(object, "groups"),
					json_plain(&group->array, &group->verdict, depth)),
			    group->array.name);
		slots = pool_tier(&group->array.uuid) ? MAX(slots, group->array.shape.disks)
						      : slots + group->array.shape.disks;
		if (pool_tier(&group->array.uuid) == 1)
			json_set_text(object, "checksums", array_checksums_name(&group->array));
	}
	json_set_text(object, "level", nested->level.text);
	json_set_u64(object, "slots", slots);
	return object;
}

void json_add_arrays(json_object *object, const struct report *report, enum depth depth)
{
	json_object *arrays = json_list(object, "arrays");

	list_each (entry, &report->arrays) {
		AUTO(nested_free) struct nested nested = nested_of(report, entry);

		if (nested.groups.count)
			json_add_stack(json_append(arrays, json_nested(entry, &nested, depth)),
				       &entry->stack);
		else if (!report_has_top_of(report, &entry->array))
			json_add_stack(json_append(arrays, json_plain(&entry->array, &entry->verdict, depth)),
				       &entry->stack);
	}
}

void json_add_drives(json_object *object, const struct report *report)
{
	json_object *drives = json_list(object, "disk_faults");

	list_each (drive, &report->drives) {
		json_object *fault = json_append(drives, json_notice(&drive->finding));

		json_set_text(fault, "serial", drive->finding.disk->serial);
		json_set_strings(fault, "arrays", &drive->arrays);
	}
}
