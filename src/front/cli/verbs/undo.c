#include "cli/verb.h"
#include "undo/op.h"
#include "view/array_json.h"
#include "view/table.h"

static json_object *json_record(const struct undo_record *record)
{
	json_object *object = json_new();

	json_set_u64(object, "id", record->id);
	json_set_time(object, "time", record->time);
	json_set_text(object, "operation", record->operation);
	json_set_text(object, "title", record->title.text);
	json_set_uuid(object, "uuid", &record->array);
	json_set_u64_if(object, "reverts", record->reverts, record->reverts);
	json_set_bool(object, "undone", record->undone);

	json_object *devices = json_list(object, "devices"), *files = json_list(object, "files");

	list_each (device, &record->devices)
		json_add_disk(json_append(devices, json_new()), &device->disk);
	list_each (file, &record->files)
		json_append_text(files, file->path);
	return object;
}

static void add_row(struct table *table, const struct undo_record *record)
{
	AUTO(strings_free) string_list places = { 0 };

	list_each (device, &record->devices)
		strings_add(&places, device->disk.path);
	list_each (file, &record->files)
		strings_add(&places, file->path);

	AUTO_FREE char *joined = strings_join(&places, " ");

	table_row(table);
	table_cell(table, TONE_STRONG, "%" PRIu32, record->id);
	table_cell(table, TONE_PLAIN, "%s", time_text(record->time).text);
	table_cell(table, TONE_FAINT, "%s", record->undone ? "undone" : "");
	table_cell(table, TONE_PLAIN, "%s", record->title.text);
	table_cell(table, TONE_PLAIN, "%s", joined);
}

static int list_records(struct call *call, struct error *err)
{
	AUTO(undo_records_free) undo_list records = { 0 };
	AUTO(table_free) struct table table = table_new(&call->style, ">ID|TIME|STATE|OPERATION|SAVED FROM");
	json_object *list = call->json ? json_list(call->json, "records") : NULL;

	TRY(op_undo_list(&call->context, &records, err));
	list_each (record, &records) {
		if (list)
			json_append(list, json_record(record));
		else
			add_row(&table, record);
	}
	table_show(&call->out, &table, 0);
	if (!records.count)
		text_add(&call->out, "The undo log is empty.\n");
	return 0;
}

static int run_undo(struct call *call, struct error *err)
{
	const char *word = call_operand(call, 0);
	uint32_t id = 0;

	if (option_given(call, "list"))
		return list_records(call, err);
	if (word && (!parse_u32(word, &id) || !id))
		return with_hint(
			error_usage(err, "%s is not the number of an undo record", shell_word(word).text),
			err, "They are listed by: mdkeep undo --list");
	return op_undo(&call->context, id, err);
}

VERB(undo) = {
	.name = "undo",
	.summary = "put back the metadata that an operation overwrote",
	.group = GROUP_RECOVERY,
	.operands = OPERANDS({ "ID", VALUE_TEXT, .optional = true }),
	.options = OPTIONS({ "list", 'l', .help = "list the records, oldest first",
			     .replaces_operands = true }),
	.examples = "mdkeep undo --list\nmdkeep undo\nmdkeep undo 12 --dry-run",
	.writes = true,
	.run = run_undo,
};
