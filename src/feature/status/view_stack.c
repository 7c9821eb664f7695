#include "status/view_stack.h"

#include "base/units.h"
#include "model/drive.h"
#include "model/nested.h"
#include "model/pool.h"
#include "view/status.h"
#include "view/table.h"

#define INDENT 2

void show_stack(struct text *out, const struct style *style, const upper_list *stack)
{
	if (!stack->count ||
	    (stack->count == 1 && !stack->items[0].contents[0] && streq(stack->items[0].kind, "array")))
		return;

	AUTO(table_free) struct table table = table_new(style, "ON IT|KIND|>SIZE|HOLDS|MOUNTED ON");

	list_each (upper, stack) {
		AUTO_FREE char *points = strings_join(&upper->mount_points, ", ");

		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%*s%s", (int)upper->depth * INDENT, "", upper->path.text);
		table_cell(&table, TONE_PLAIN, "%s", upper->kind);
		table_cell(&table, TONE_PLAIN, "%s", size_text(BYTES(upper->sectors)).text);
		table_cell(&table, TONE_PLAIN, "%s", upper->contents);
		table_cell(&table, TONE_PLAIN, "%s", points);
	}
	text_add(out, "\n");
	table_show(out, &table, INDENT);
}

void json_add_stack(json_object *object, const upper_list *stack)
{
	json_object *list = json_list(object, "stack");

	list_each (upper, stack) {
		json_object *item = json_append(list, json_new());

		json_set_text(item, "device", upper->path.text);
		json_set_text(item, "parent", upper->parent.text);
		json_set_text(item, "kind", upper->kind);
		json_set_text(item, "contents", upper->contents);
		json_set_u64(item, "size_bytes", BYTES(upper->sectors));
		json_set_strings(item, "mount_points", &upper->mount_points);
	}
}

/* One disk, in all the tiers that it is in. */
struct row {
	struct member worst;
	bool is_vacancy;
	struct strbuf tiers;
	uint64_t sectors;
};

typedef LIST(struct row) row_list;

static void add_slice(row_list *rows, const struct array *tier, const struct member *member, bool is_vacancy)
{
	struct row *row = list_find(each, rows, disks_share_drive(&each->worst.disk, &member->disk));

	if (!row) {
		row = list_add(rows);
		*row = (struct row){ .worst = *member, .is_vacancy = is_vacancy };
	}
	if (member_tone(member) > member_tone(&row->worst) && !is_vacancy)
		row->worst = *member;
	row->tiers = strbuf("%s%s%" PRIu32 "%s", row->tiers.text, row->tiers.text[0] ? " " : "",
			    pool_tier(&tier->uuid), is_vacancy && !row->is_vacancy ? " (out)" : "");
	row->sectors += disk_bare(&member->disk).sectors;
}

static void show_disks(struct text *out, const struct style *style, const row_list *rows)
{
	AUTO(table_free) struct table table = table_new(style, "DISK|STATE|>USED|TIERS|MODEL|SERIAL");

	list_each (row, rows) {
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s",
			   row->is_vacancy ? "-" : drive_path(&row->worst.disk).text);
		table_cell(&table, row->is_vacancy ? TONE_BAD : member_tone(&row->worst), "%s",
			   row->is_vacancy ? "missing" : member_state_text(&row->worst));
		table_cell(&table, TONE_PLAIN, "%s", row->sectors ? size_text(BYTES(row->sectors)).text : "");
		table_cell(&table, TONE_PLAIN, "%s", row->tiers.text);
		table_cell(&table, TONE_PLAIN, "%s", row->worst.disk.model);
		table_cell(&table, TONE_PLAIN, "%s", row->worst.disk.serial);
	}
	text_add(out, rows->count ? "\n" : "");
	table_show(out, &table, INDENT);
}

void show_pool_tables(struct text *out, const struct style *style, const struct report *report,
		      const struct array *pool)
{
	AUTO(table_free) struct table table = table_new(style, "TIER|LEVEL|>DISKS|>SIZE|HEALTH");
	row_list rows = { 0 };

	list_each (entry, &report->arrays) {
		const struct array *tier = &entry->array;

		if (!array_is_group_of(tier, pool))
			continue;
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", tier->name);
		table_cell(&table, TONE_PLAIN, "%s",
			   tier->shape.level == LEVEL_UNKNOWN ? "" : level_name(tier->shape.level));
		table_cell(&table, TONE_PLAIN, "%s",
			   array_slots(tier) ? strbuf("%" PRIu32, array_slots(tier)).text : "");
		table_cell(&table, TONE_PLAIN, "%s",
			   tier->sectors ? size_text(BYTES(tier->sectors)).text : "");
		table_cell(&table, health_tone(entry->verdict.health), "%s",
			   health_name(entry->verdict.health));
		list_each (member, &tier->members)
			add_slice(&rows, tier, member, false);
		list_each (vacancy, &tier->vacancies)
			if (vacancy->last_disk.path[0] && array_missing_slots(tier))
				add_slice(&rows, tier, &(struct member){ .disk = vacancy->last_disk }, true);
	}
	text_add(out, "\n");
	table_show(out, &table, INDENT);
	show_disks(out, style, &rows);
	list_clear(&rows);
}
