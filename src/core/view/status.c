#include "view/status.h"

#include "base/units.h"
#include "model/checksums.h"
#include "view/array_json.h"
#include "view/plan.h"
#include "view/progress.h"
#include "view/table.h"

#define INDENT 2
#define SHOWN_BAD_RANGES 8
#define SHOWN_VACANCIES 4

enum tone health_tone(enum health health)
{
	if (health == HEALTH_OK)
		return TONE_GOOD;
	return health == HEALTH_WARNING ? TONE_WARNING : TONE_BAD;
}

const char *member_state_text(const struct member *member)
{
	if (member->disk.gone)
		return "unplugged";
	if (member->state == MEMBER_FAULTY)
		return "failed";
	return member->state == MEMBER_IN_SYNC ? "in sync" : member_state_name(member);
}

enum tone member_tone(const struct member *member)
{
	if (member->disk.gone || member->state == MEMBER_FAULTY)
		return TONE_BAD;
	if (member->state == MEMBER_REBUILDING || member->state == MEMBER_STALE)
		return TONE_WARNING;
	return member->state == MEMBER_IN_SYNC ? TONE_GOOD : TONE_PLAIN;
}

void show_headline(struct text *out, const struct style *style, const struct array *array, const char *level,
		   const struct verdict *verdict)
{
	AUTO(strings_free) string_list facts = { 0 };

	if (array_is_container(array))
		strings_addf(&facts, "%s container", array->external.format);
	else if (array->shape.level != LEVEL_UNKNOWN)
		strings_add(&facts, level);
	if (array_is_volume(array))
		strings_addf(&facts, "%s volume in %s", array->external.format, array_container_name(array));
	if (array_checksums(array))
		strings_add(&facts, array_count_unlike(array, array_checksums(array)) ? "some checksums"
										      : "checksums");
	if (array->sectors)
		strings_add(&facts, size_text(BYTES(array->sectors)).text);
	if (array->device[0])
		strings_add(&facts, array->device);

	AUTO_FREE char *joined = strings_join(&facts, ", ");

	show(out, style, TONE_STRONG, "%s: ", array->name);
	show(out, style, health_tone(verdict->health), "%s", health_name(verdict->health));
	if (facts.count)
		show(out, style, TONE_PLAIN, " (%s)", joined);
	text_add(out, "\n");
	show_labelled(out, style, INDENT, TONE_PLAIN, "", verdict->meaning.text);
}

void show_verdict(struct text *out, const struct style *style, const struct array *array,
		  const struct verdict *verdict)
{
	show_headline(out, style, array, level_name(array->shape.level), verdict);
	if (array->reshaping)
		show_labelled(out, style, INDENT, TONE_PLAIN, "",
			      strbuf("It is becoming: %s.", shape_words(&array->new_shape).text).text);
	if (array->sync.action != SYNC_IDLE) {
		struct progress progress = sync_progress(&array->sync, array_sync_noun(array));

		if (reshape_is_stuck(array))
			progress.waiting = "stuck";
		show_progress(out, style, INDENT, &progress);
		text_add(out, "\n");
	}
}

static char *member_remarks(const struct member *member)
{
	AUTO(strings_free) string_list remarks = { 0 };

	if (member->is_being_replaced)
		strings_add(&remarks, "being replaced");
	if (member->is_replacement)
		strings_add(&remarks, "replacement");
	if (member->write_mostly)
		strings_add(&remarks, "write-mostly");
	if (member->slowness.is_slow)
		strings_add(&remarks, "slow");
	if (member->failfast)
		strings_add(&remarks, "failfast");
	if (member->read_errors)
		strings_addf(&remarks, "%" PRIu32 " read error%s", member->read_errors,
			     plural(member->read_errors));
	if (member->checksum_errors.count)
		strings_addf(&remarks, "%" PRIu64 " checksum error%s", member->checksum_errors.count,
			     plural(member->checksum_errors.count));
	if (member->has_failed_elsewhere)
		strings_add(&remarks, "failed in the container");
	if (member->hung)
		strings_add(&remarks, "hangs");
	if (member->smart.failing)
		strings_add(&remarks, "expects to fail");
	if (member->uncorrected_reads)
		strings_add(&remarks, "unreadable sectors");
	if (member->write_error)
		strings_add(&remarks, "write error");
	if (member->bad_blocks.count)
		strings_add(&remarks, "bad blocks");
	return strings_join(&remarks, ", ");
}

static struct strbuf size_if_known(uint64_t sectors)
{
	return sectors ? size_text(BYTES(sectors)) : (struct strbuf){ 0 };
}

/* A failed member stays in the row of the slot that it had. */
static int row_slot(const struct member *member)
{
	return member->slot != NO_SLOT ? member->slot : member->last_slot;
}

static void add_row(struct table *table, const struct member *member, bool is_vacancy, bool detailed)
{
	const struct disk *disk = &member->disk;
	AUTO_FREE char *remarks = member_remarks(member);

	table_row(table);
	table_cell(table, TONE_PLAIN, "%s",
		   row_slot(member) == NO_SLOT ? "-" : strbuf("%d", row_slot(member)).text);
	/* The name of a disk that has left may be another's by now. */
	table_cell(table, TONE_PLAIN, "%s", is_vacancy ? "-" : disk->path);
	table_cell(table, is_vacancy ? TONE_BAD : member_tone(member), "%s",
		   is_vacancy ? "missing" : member_state_text(member));
	table_cell(table, TONE_PLAIN, "%s", size_if_known(disk_bare(disk).sectors).text);
	table_cell(table, TONE_PLAIN, "%s", detailed ? size_if_known(member->data_offset).text : "");
	table_cell(table, TONE_PLAIN, "%s", disk->model);
	table_cell(table, TONE_PLAIN, "%s", disk->serial);
	table_cell(table, TONE_PLAIN, "%s", detailed ? disk->stable_path : "");
	table_cell(table, TONE_PLAIN, "%s", remarks);
}

/* A mirror may have dozens of slots that never had a disk. */
static bool is_worth_a_row(const struct array *array, const struct vacancy *vacancy)
{
	return array_missing_slots(array) &&
	       (vacancy->last_disk.path[0] || array->vacancies.count <= SHOWN_VACANCIES);
}

static void add_rows_of_slot(struct table *table, const struct array *array, int slot, bool detailed)
{
	list_each (member, &array->members)
		if (row_slot(member) == slot)
			add_row(table, member, false, detailed);
	list_each (vacancy, &array->vacancies)
		if (vacancy->slot == slot && is_worth_a_row(array, vacancy))
			add_row(table, &(struct member){ .disk = vacancy->last_disk, .slot = slot }, true,
				detailed);
}

static void show_members(struct text *out, const struct style *style, const struct array *array,
			 bool detailed)
{
	AUTO(table_free)
	struct table table =
		table_new(style, ">SLOT|DEVICE|STATE|>SIZE|>DATA OFFSET|MODEL|SERIAL|STABLE PATH|REMARKS");
	int last = NO_SLOT;

	list_each (member, &array->members)
		last = MAX(last, row_slot(member));
	list_each (vacancy, &array->vacancies)
		last = MAX(last, vacancy->slot);
	for (int slot = 0; slot <= last; slot++)
		add_rows_of_slot(&table, array, slot, detailed);
	add_rows_of_slot(&table, array, NO_SLOT, detailed);
	if (table.row)
		text_add(out, "\n");
	table_show(out, &table, INDENT);
}

/* Kernel names change at every boot, so a disk that may have to be pulled is also given by one that lasts. */
static void show_stable_paths(struct text *out, const struct style *style, const struct array *array)
{
	list_each (member, &array->members) {
		const bool is_suspect = member_tone(member) == TONE_BAD || member->state == MEMBER_REPLACED ||
					member->read_errors || member->checksum_errors.unscrubbed ||
					member->write_error || member->bad_blocks.count ||
					(member_carries_data(member) && !member_is_reliable(member));

		if (is_suspect && member->disk.stable_path[0])
			show_labelled(out, style, INDENT, TONE_STRONG, "Disk: ",
				      strbuf("%s %s %s", member->disk.path, member->disk.gone ? "was" : "is",
					     member->disk.stable_path)
					      .text);
	}
}

/* The next command is shown once, at the end. */
static void show_notices(struct text *out, const struct style *style, enum tone tone, const char *label,
			 const finding_list *notices, const char *next)
{
	list_each (notice, notices) {
		struct finding shown = *notice;

		if (shown.command && streq(shown.command, next))
			shown.command = NULL;
		show_notice(out, style, INDENT, tone, label, &shown);
	}
}

void show_next(struct text *out, const struct style *style, unsigned indent, const char *command)
{
	show_command(out, style, indent, "Next: ", command);
	if (strstr(command, "NEW-DISK"))
		show_labelled(out, style, indent, TONE_PLAIN, "      ",
			      "NEW-DISK is a blank disk, as large as the others; mdkeep disks lists them.");
}

void show_advice(struct text *out, const struct style *style, const struct array *array,
		 const struct verdict *verdict)
{
	const char *next = verdict->command.text;

	if (verdict->faults.count || verdict->notices.count || *next)
		text_add(out, "\n");
	show_notices(out, style, TONE_BAD, "Fault:", &verdict->faults, next);
	show_notices(out, style, TONE_STRONG, "Note: ", &verdict->notices, next);
	show_stable_paths(out, style, array);
	if (*next)
		show_next(out, style, INDENT, next);
}

void show_status(struct text *out, const struct style *style, const struct array *array,
		 const struct verdict *verdict)
{
	show_verdict(out, style, array, verdict);
	show_members(out, style, array, false);
}

static struct strbuf consistency_text(const struct array *array)
{
	if (!level_is_redundant(array->shape.level))
		return (struct strbuf){ 0 };
	if (array->has_lockless_bitmap)
		return strbuf("lockless bitmap");
	if (array->bitmap_chunk_bytes)
		return strbuf("bitmap, in chunks of %s", size_text(array->bitmap_chunk_bytes).text);
	return strbuf("%s", consistency_name(array->consistency));
}

static struct strbuf mdmon_text(const struct array *array)
{
	if (array->external.mdmon == PRESENCE_RUNNING)
		return strbuf("process %d", (int)array->external.mdmon_pid);
	if (array->external.mdmon == PRESENCE_UNKNOWN)
		return strbuf("known to root only");
	return strbuf(array_needs_mdmon(array) ? "not running" : "not needed");
}

static void add_external_fields(struct table *table, const struct array *array)
{
	if (array_is_volume(array))
		table_field(table, "Container", "%s, volume %" PRIu32 "%s", array->external.container_path,
			    array->external.index, array->external.is_held ? ", held" : "");
	table_field(table, "Metadata monitor", "%s", mdmon_text(array).text);
}

void show_geometry(struct text *out, const struct style *style, const struct array *array)
{
	AUTO(table_free) struct table table = table_new_fields(style);

	table_field(&table, "Path", "%s", array_path(array));
	table_field(&table, "UUID", "%s", uuid_is_null(&array->uuid) ? "" : uuid_text(&array->uuid).text);
	if (!array_is_container(array))
		table_field(&table, "State", "%s%s", array_state_name(array->state),
			    array->frozen ? ", sync frozen" : "");
	if (array->metadata == METADATA_EXTERNAL) {
		table_field(&table, "Metadata", "%s", array->external.format);
		add_external_fields(&table, array);
	} else if (array->shape.level != LEVEL_UNKNOWN) {
		table_field(&table, "Metadata", "%s", array_metadata_name(array));
	}
	if (array->shape.level != LEVEL_UNKNOWN)
		table_field(&table, "Shape", "%s", shape_words(&array->shape).text);
	if (array->reshaping)
		table_field(&table, "Reshape at", "%s", exact_size_text(BYTES(array->reshape_position)).text);
	if (array->sectors)
		table_field(&table, "Size", "%s", exact_size_text(BYTES(array->sectors)).text);
	if (array->used_sectors)
		table_field(&table, "Used of each disk", "%s",
			    exact_size_text(BYTES(array->used_sectors)).text);
	if (array->block_bytes && !array_is_container(array))
		table_field(&table, "Logical block", "%" PRIu32 " bytes%s", array->block_bytes,
			    array->records_block_size ? RECORDED_BLOCK_TEXT : "");
	table_field(&table, "Consistency", "%s", consistency_text(array).text);
	table_field(&table, "Checksums", "%s", array_checksums_name(array) ?: "");
	if (array_mismatch_sectors(array))
		table_field(&table, "Mismatches", "%s, in the last %s",
			    size_text(BYTES(array->mismatch_sectors)).text, sync_noun(array->last_action));
	text_add(out, "\n");
	table_show(out, &table, INDENT);
}

struct strbuf extents_text(const extent_list *sectors)
{
	AUTO(text_free) struct text text = { 0 };

	for (size_t i = 0; i < MIN(sectors->count, SHOWN_BAD_RANGES); i++)
		text_addf(&text, "%s%" PRIu64 "+%" PRIu64, i ? ", " : "sectors ", sectors->items[i].start,
			  sectors->items[i].length);
	if (sectors->count > SHOWN_BAD_RANGES)
		text_addf(&text, " and %zu more", sectors->count - SHOWN_BAD_RANGES);
	return strbuf("%s", text_string(&text));
}

void show_detail(struct text *out, const struct style *style, const struct array *array,
		 const struct verdict *verdict)
{
	show_verdict(out, style, array, verdict);
	show_geometry(out, style, array);
	show_members(out, style, array, true);
	list_each (member, &array->members)
		if (member->bad_blocks.count)
			show_labelled(out, style, INDENT, TONE_WARNING,
				      strbuf("Bad blocks on %s:", member->disk.path).text,
				      extents_text(&member->bad_blocks).text);
}
