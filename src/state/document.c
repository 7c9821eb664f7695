#include "state/document.h"

#include "base/units.h"
#include "sys/json_read.h"

#define DOCUMENT_MAX_BYTES (16 * MIB)

static json_object *made(json_object *object)
{
	if (!object)
		abort();
	return object;
}

static void set(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, made(value)) < 0)
		abort();
}

static json_object *get(json_object *object, const char *key, enum json_type type)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return json_object_is_type(value, type) ? value : NULL;
}

json_object *document_new(uint32_t version)
{
	json_object *document = made(json_object_new_object());

	field_set_u64(document, "version", version);
	return document;
}

void document_free(json_object **document)
{
	json_object_put(TAKE(*document));
}

const char *document_line(json_object *document)
{
	return json_object_to_json_string_ext(document,
					      JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

int document_parse(const char *text, size_t length, uint32_t newest_version, json_object **document,
		   struct error *err)
{
	AUTO_FREE char *terminated = xstrndup(text, length);
	AUTO(document_free) json_object *parsed = json_parse_object(terminated);
	const uint64_t version = field_u64(parsed, "version");

	if (!version)
		return error_fail(err, "damaged-state", "it is damaged");
	if (version > newest_version)
		return with_hint(error_fail(err, "newer-state",
					    "it is in format %" PRIu64
					    ", and this mdkeep reads up to %" PRIu32,
					    version, newest_version),
				 err, "Use the release of mdkeep that wrote it.");
	*document = TAKE(parsed);
	return 0;
}

int document_store(const char *folder, const char *name, json_object *document, struct stored *where,
		   struct error *err)
{
	AUTO_FREE char *line = xasprintf("%s\n", document_line(document));

	return state_store(folder, name, line, strlen(line), where, err);
}

int document_read(const char *folder, const char *name, uint32_t newest_version, json_object **document,
		  struct error *err)
{
	AUTO(text_free) struct text text = { 0 };
	struct stored where;

	TRY(state_read(folder, name, DOCUMENT_MAX_BYTES, &text, &where, err));
	if (document_parse(text_string(&text), text.length, newest_version, document, err) < 0)
		return error_prefix(err, "cannot read %s", printable(where.path.text).text);
	return 0;
}

void field_set_text(json_object *object, const char *key, const char *string)
{
	set(object, key, json_object_new_string(string));
}

void field_set_u64(json_object *object, const char *key, uint64_t value)
{
	set(object, key, json_object_new_uint64(value));
}

void field_set_i64(json_object *object, const char *key, int64_t value)
{
	set(object, key, json_object_new_int64(value));
}

void field_set_bool(json_object *object, const char *key, bool value)
{
	set(object, key, json_object_new_boolean(value));
}

void field_set_uuid(json_object *object, const char *key, const struct uuid *uuid)
{
	field_set_text(object, key, uuid_text(uuid).text);
}

void field_set_disk(json_object *object, const char *key, const struct disk *disk)
{
	json_object *fields = json_object_new_object();

	set(object, key, fields);
	field_set_text(fields, "name", disk->name);
	field_set_text(fields, "path", disk->path);
	field_set_text(fields, "stable_path", disk->stable_path);
	field_set_text(fields, "serial", disk->serial);
	field_set_text(fields, "model", disk->model);
	field_set_u64(fields, "sectors", disk->sectors);
	field_set_u64(fields, "start_sector", disk->start_sector);
}

json_object *field_append(json_object *object, const char *key)
{
	json_object *item = made(json_object_new_object());

	if (!get(object, key, json_type_array))
		set(object, key, json_object_new_array());
	if (json_object_array_add(get(object, key, json_type_array), item) < 0)
		abort();
	return item;
}

const char *field_text(json_object *object, const char *key)
{
	return json_object_get_string(get(object, key, json_type_string)) ?: "";
}

uint64_t field_u64(json_object *object, const char *key)
{
	return json_object_get_uint64(get(object, key, json_type_int));
}

int64_t field_i64(json_object *object, const char *key)
{
	return json_object_get_int64(get(object, key, json_type_int));
}

bool field_bool(json_object *object, const char *key)
{
	return json_object_get_boolean(get(object, key, json_type_boolean));
}

struct uuid field_uuid(json_object *object, const char *key)
{
	struct uuid uuid;

	return uuid_parse(field_text(object, key), &uuid) ? uuid : (struct uuid){ 0 };
}

struct disk field_disk(json_object *object, const char *key)
{
	json_object *fields = get(object, key, json_type_object);
	struct disk disk = {
		.sectors = field_u64(fields, "sectors"),
		.start_sector = field_u64(fields, "start_sector"),
	};

	STRING_SET(disk.name, field_text(fields, "name"));
	STRING_SET(disk.path, field_text(fields, "path"));
	STRING_SET(disk.stable_path, field_text(fields, "stable_path"));
	STRING_SET(disk.serial, field_text(fields, "serial"));
	STRING_SET(disk.model, field_text(fields, "model"));
	return disk;
}

json_object *field_item(json_object *object, const char *key, size_t index)
{
	return json_item(get(object, key, json_type_array), index);
}
