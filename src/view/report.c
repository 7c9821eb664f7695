#include "view/report.h"

#include "model/nest.h"
#include "view/array_json.h"
#include "view/plan.h"
#include "view/status.h"

#define GROUP_INDENT 2

typedef LIST(const struct array_report *) group_list;

static bool is_group(const struct report *report, const struct array_report *entry)
{
	list_each (top, &report->arrays)
		if (array_is_group_of(&entry->array, &top->array))
			return true;
	return false;
}

/* An array with its groups taken into account. */
struct whole {
	group_list groups; /* none, for an ordinary array */
	struct phrase level;
	struct verdict verdict; /* with no faults or notices */
	struct sync sync;
};

static void whole_free(struct whole *whole)
{
	list_clear(&whole->groups);
}

static void add_sync(struct sync *sum, const struct sync *part)
{
	if (part->action == SYNC_IDLE)
		return;
	if (sum->action == SYNC_IDLE || part->phase == SYNC_RUNNING) {
		sum->action = part->action;
		sum->phase = part->phase;
	}
	sum->done_sectors += part->done_sectors;
	sum->total_sectors += part->total_sectors;
	sum->bytes_per_second += part->bytes_per_second;
}

static struct phrase nest_meaning(const struct whole *whole, const struct array_report *worst)
{
	const int redundancy = whole->verdict.redundancy;
	const struct phrase margin = redundancy ? phrase("Each group can lose %d more disk%s.", redundancy,
							 plural((uint64_t)redundancy))
						: phrase("One more failure there loses all of it.");

	if (whole->verdict.health == HEALTH_OK)
		return phrase("Its %zu groups are whole. %s", whole->groups.count, margin.text);
	if (whole->verdict.health > HEALTH_DEGRADED)
		return worst->verdict.meaning;
	return phrase("Its group %s %s. The data is whole. %s", printable(worst->array.name).text,
		      whole->verdict.health == HEALTH_WARNING ? "has a fault" : "is degraded", margin.text);
}

static struct whole whole_of(const struct report *report, const struct array_report *top)
{
	struct whole whole = { .verdict.health = top->verdict.health };
	const struct array_report *worst = NULL;

	list_each (group, &report->arrays) {
		if (!array_is_group_of(&group->array, &top->array))
			continue;
		*list_add(&whole.groups) = group;
		add_sync(&whole.sync, &group->array.sync);
		if (!worst || group->verdict.health > worst->verdict.health ||
		    (group->verdict.health == worst->verdict.health &&
		     group->verdict.redundancy < worst->verdict.redundancy))
			worst = group;
	}
	if (!worst)
		return whole;
	whole.level = phrase("%s0", level_name(worst->array.shape.level));
	worst = top->verdict.health > worst->verdict.health ? top : worst;
	whole.verdict.health = worst->verdict.health;
	whole.verdict.redundancy = worst->verdict.redundancy;
	whole.verdict.command = worst->verdict.command;
	/* The groups cannot be stopped from under the top. */
	if (whole.verdict.health == HEALTH_FAILED)
		whole.verdict.command =
			phrase("mdkeep stop %s && mdkeep assemble %s", array_word(&top->array).text,
			       uuid_text(&top->array.uuid).text);
	whole.verdict.meaning = nest_meaning(&whole, worst);
	return whole;
}

static void show_plain(struct text *out, const struct style *style, const struct array *array,
		       const struct verdict *verdict, enum depth depth)
{
	(depth == DEPTH_DETAIL ? show_detail : show_status)(out, style, array, verdict);
}

static void show_group(struct text *out, const struct style *style, const struct array_report *group,
		       enum depth depth)
{
	AUTO(text_free) struct text text = { 0 };
	struct style narrower = *style;
	struct verdict verdict = group->verdict;

	narrower.width -= MIN(style->width, GROUP_INDENT);
	if (verdict.health == HEALTH_FAILED)
		verdict.command = (struct phrase){ 0 };
	text_add(&text, "\n");
	show_plain(&text, &narrower, &group->array, &verdict, depth);
	for (char *rest = text.data; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		text_addf(out, "%*s%s\n", *line ? GROUP_INDENT : 0, "", line);
	}
}

static void show_nest(struct text *out, const struct style *style, const struct array_report *top,
		      const struct whole *whole, enum depth depth)
{
	show_headline(out, style, &top->array, whole->level.text, &whole->verdict);
	if (depth == DEPTH_DETAIL)
		show_geometry(out, style, &top->array);
	list_each (group, &whole->groups)
		show_group(out, style, *group, depth);
	if (whole->verdict.health > HEALTH_DEGRADED)
		show_advice(out, style, &top->array, &whole->verdict);
}

void show_arrays(struct text *out, const struct style *style, const struct report *report, enum depth depth)
{
	const char *gap = "";

	for (enum health health = HEALTH_OK; health <= HEALTH_FAILED; health++) {
		list_each (entry, &report->arrays) {
			AUTO(whole_free) struct whole whole = whole_of(report, entry);

			if (whole.verdict.health != health || is_group(report, entry))
				continue;
			text_add(out, gap);
			if (whole.groups.count)
				show_nest(out, style, entry, &whole, depth);
			else
				show_plain(out, style, &entry->array, &entry->verdict, depth);
			gap = "\n";
		}
	}
}

static void show_tally(struct text *out, const struct style *style, const struct report *report)
{
	size_t counts[HEALTH_FAILED + 1] = { 0 }, total = 0;
	const char *separator = ": ";

	list_each (entry, &report->arrays) {
		AUTO(whole_free) struct whole whole = whole_of(report, entry);

		if (!is_group(report, entry)) {
			counts[whole.verdict.health]++;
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
static void adopt_lists(json_object *nest, json_object *group, const char *name)
{
	static const char *const keys[] = { "members", "vacancies", "faults", "notices" };

	array_each (key, keys) {
		json_object *list = json_list(group, *key);

		for (size_t i = 0; i < json_object_array_length(list); i++)
			json_set_text(json_append(json_list(nest, *key),
						  json_object_get(json_object_array_get_idx(list, i))),
				      "group", name);
	}
}

static json_object *json_nest(const struct array_report *top, const struct whole *whole, enum depth depth)
{
	struct array bare = top->array;
	uint64_t slots = 0;

	bare.members.count = bare.vacancies.count = 0;
	bare.sync = whole->sync;

	json_object *object = json_plain(&bare, &whole->verdict, depth);

	list_each (entry, &whole->groups) {
		const struct array_report *group = *entry;

		adopt_lists(object,
			    json_append(json_list(object, "groups"),
					json_plain(&group->array, &group->verdict, depth)),
			    group->array.name);
		slots += group->array.shape.disks;
	}
	json_set_text(object, "level", whole->level.text);
	json_set_u64(object, "slots", slots);
	return object;
}

void json_add_arrays(json_object *object, const struct report *report, enum depth depth)
{
	json_object *arrays = json_list(object, "arrays");

	list_each (entry, &report->arrays) {
		AUTO(whole_free) struct whole whole = whole_of(report, entry);

		if (whole.groups.count)
			json_append(arrays, json_nest(entry, &whole, depth));
		else if (!is_group(report, entry))
			json_append(arrays, json_plain(&entry->array, &entry->verdict, depth));
	}
}
