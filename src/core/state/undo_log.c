#include "state/undo_log.h"

#include "base/hash.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/document.h"

#define UNDO_FOLDER "undo"
#define UNDO_VERSION 1
#define UNDO_MAX_BYTES (256 * MIB)
#define SAVED_FILE_MAX_BYTES (4 * MIB)

static void encode_device(json_object *object, const struct saved_device *device, struct text *saved)
{
	document_set_disk(object, "disk", &device->disk);
	json_set_u64(object, "sample_hash", device->sample_hash);
	json_set_raw(object, "write_epoch", device->writes.epoch);
	json_set_u64(object, "written_sectors", device->writes.sectors);
	json_set_u64(object, "own_sectors", device->own_sectors);
	json_set_bool(object, "shared", device->shared);
	json_set_bool(object, "attached", device->attached);
	list_each (block, &device->blocks) {
		json_object *entry = json_add_item(object, "blocks");
		const bool was_zeros = bytes_are_all(block->old_bytes, block->length, 0);

		json_set_u64(entry, "offset", block->offset_bytes);
		json_set_u64(entry, "length", block->length);
		json_set_u64(entry, "new_hash", block->new_hash);
		json_set_bool(entry, "zeros", was_zeros);
		if (!was_zeros)
			text_add_bytes(saved, block->old_bytes, block->length);
	}
}

int undo_read_file(const char *path, char **text, struct error *err)
{
	AUTO(text_free) struct text content = { 0 };
	const int result = file_read(path, SAVED_FILE_MAX_BYTES, &content, err);

	*text = result < 0 ? NULL : text_take(&content);
	return result == -ENOENT ? 0 : result;
}

void undo_encode(const struct undo_record *record, struct text *bytes)
{
	AUTO(json_free) json_object *document = document_new(UNDO_VERSION);
	AUTO(text_free) struct text saved = { 0 };

	json_set_u64(document, "id", record->id);
	json_set_i64(document, "time", record->time);
	json_set_raw(document, "operation", record->operation);
	json_set_raw(document, "title", record->title.text);
	document_set_uuid(document, "array", &record->array);
	json_set_u64(document, "reverts", record->reverts);
	json_set_bool(document, "undone", record->undone);
	if (record->is_volatile)
		json_set_bool(document, "volatile", true);
	list_each (device, &record->devices)
		encode_device(json_add_item(document, "devices"), device, &saved);
	list_each (file, &record->files) {
		json_object *entry = json_add_item(document, "files");

		json_set_raw(entry, "path", file->path);
		json_set_bool(entry, "existed", file->old_text);
		json_set_raw(entry, "old_text", file->old_text ?: "");
		json_set_u64(entry, "new_hash", file->new_hash);
	}
	text_addf(bytes, "%s\n", json_line(document));
	text_add_bytes(bytes, text_string(&saved), saved.length);

	const uint64_t hash = hash_of(bytes->data, bytes->length);

	text_addf(bytes, "%016" PRIx64 "\n", hash);
}

/* The saved bytes that are yet to be handed out. */
struct cursor {
	const char *bytes;
	size_t left;
};

static bool decode_block(json_object *entry, struct cursor *saved, struct saved_device *device)
{
	const uint64_t offset = json_count_at(entry, "offset"), length = json_count_at(entry, "length");
	const size_t taken = json_flag_at(entry, "zeros") ? 0 : (size_t)length;

	if (!length || length > UNDO_BLOCK_BYTES || taken > saved->left || offset % UNDO_BLOCK_BYTES ||
	    SECTORS(offset) + divide_up(length, SECTOR_BYTES) > device->disk.sectors)
		return false;
	*list_add(&device->blocks) = (struct saved_block){
		.offset_bytes = offset,
		.length = (uint32_t)length,
		.old_bytes = memcpy(xalloc(1, (size_t)length), saved->bytes, taken),
		.new_hash = json_count_at(entry, "new_hash"),
	};
	saved->bytes += taken;
	saved->left -= taken;
	return true;
}

static bool decode_device(json_object *object, struct cursor *saved, struct saved_device *device)
{
	device->disk = document_disk(object, "disk");
	device->sample_hash = json_count_at(object, "sample_hash");
	STRING_SET(device->writes.epoch, json_text_at(object, "write_epoch"));
	device->writes.sectors = json_count_at(object, "written_sectors");
	device->own_sectors = json_count_at(object, "own_sectors");
	device->shared = json_flag_at(object, "shared");
	device->attached = json_flag_at(object, "attached");
	json_each (entry, json_at(object, "blocks"))
		if (!decode_block(entry, saved, device))
			return false;
	return true;
}

int undo_decode(const char *bytes, size_t length, struct undo_record *record, struct error *err)
{
	enum {
		TRAILER_BYTES = 17
	};
	AUTO(json_free) json_object *document = NULL;
	const size_t body = length > TRAILER_BYTES ? length - TRAILER_BYTES : 0;
	const char *newline = memchr(bytes, '\n', body);

	if (!newline)
		return error_fail(err, code_name(CODE_DAMAGED_STATE), "it is cut short");
	TRY(document_parse(bytes, (size_t)(newline - bytes), UNDO_VERSION, &document, err));
	if (memcmp(bytes + body, strbuf("%016" PRIx64 "\n", hash_of(bytes, body)).text, TRAILER_BYTES) != 0)
		return error_fail(err, code_name(CODE_DAMAGED_STATE), "its checksum is wrong");

	struct cursor saved = { newline + 1, (size_t)(bytes + body - newline - 1) };

	record->id = (uint32_t)json_count_at(document, "id");
	record->time = json_number_at(document, "time");
	STRING_SET(record->operation, json_text_at(document, "operation"));
	record->title = printable(json_text_at(document, "title"));
	record->array = document_uuid(document, "array");
	record->reverts = (uint32_t)json_count_at(document, "reverts");
	record->undone = json_flag_at(document, "undone");
	record->is_volatile = json_flag_at(document, "volatile");
	json_each (object, json_at(document, "devices"))
		if (!decode_device(object, &saved, list_add(&record->devices)))
			return error_fail(err, code_name(CODE_DAMAGED_STATE),
					  "it holds a block that lies outside its disk");
	json_each (entry, json_at(document, "files"))
		*list_add(&record->files) = (struct saved_file){
			.path = xstrdup(json_text_at(entry, "path")),
			.old_text = json_flag_at(entry, "existed") ? xstrdup(json_text_at(entry, "old_text"))
								   : NULL,
			.new_hash = json_count_at(entry, "new_hash"),
		};
	return 0;
}

static struct strbuf file_name(uint32_t id)
{
	return strbuf("%" PRIu32, id);
}

int undo_log_ids(id_list *ids, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	const int result = state_list(UNDO_FOLDER, &names, err);
	uint32_t id;

	list_each (name, &names)
		if (parse_u32(*name, &id) && id)
			*list_add(ids) = id;
	return result;
}

void ids_free(id_list *ids)
{
	list_clear(ids);
}

int undo_log_read(uint32_t id, struct undo_record *record, struct error *err)
{
	AUTO(text_free) struct text bytes = { 0 };
	struct stored where;
	const int result = state_read(UNDO_FOLDER, file_name(id).text, UNDO_MAX_BYTES, &bytes, &where, err);

	if (result == -ENOENT) {
		error_set(err, ERROR_FAILED, "no-such-record", "the undo log has no record %" PRIu32, id);
		error_set_hint(err, "See what it has: mdkeep undo --list");
	}
	TRY(result);
	if (undo_decode(text_string(&bytes), bytes.length, record, err) < 0)
		return error_prefix(err, "cannot use %s", where.path.text);
	record->id = id;
	return 0;
}

static int store(const struct undo_record *record, struct stored *where, struct error *err)
{
	AUTO(text_free) struct text bytes = { 0 };

	undo_encode(record, &bytes);
	if (bytes.length > UNDO_MAX_BYTES)
		return error_refuse(err, "too-large", "an undo record holds at most %s",
				    size_text(UNDO_MAX_BYTES).text);
	return (record->is_volatile ? state_store_volatile : state_store)(
		UNDO_FOLDER, file_name(record->id).text, bytes.data, bytes.length, where, err);
}

int undo_log_add(struct undo_record *record, struct stored *where, struct error *err)
{
	AUTO(ids_free) id_list ids = { 0 };
	const int listed = undo_log_ids(&ids, err);

	TRY(listed);
	record->id = ids.count ? ids.items[ids.count - 1] + 1 : 1;
	/* Where the persistent records cannot be read, the time gives an ID that is above all of theirs. */
	if (listed > 0 || in_initramfs())
		record->id = MAX(record->id, (uint32_t)clock_seconds());
	TRY(store(record, where, err));
	for (size_t i = 0; i + UNDO_LOG_MOST_RECORDS <= ids.count; i++)
		undo_log_remove(ids.items[i], err);
	return 0;
}

int undo_log_update(const struct undo_record *record, struct error *err)
{
	return store(record, NULL, err);
}

int undo_log_remove(uint32_t id, struct error *err)
{
	return state_remove(UNDO_FOLDER, file_name(id).text, err);
}
