#include "state/document.h"

#include "base/units.h"

#include <unistd.h>

#define DOCUMENT_MAX_BYTES (16 * MIB)

json_object *document_new(uint32_t version)
{
	json_object *document = json_new();

	json_set_u64(document, "version", version);
	return document;
}

int document_parse(const char *text, size_t length, uint32_t newest_version, json_object **document,
		   struct error *err)
{
	AUTO_FREE char *terminated = xstrndup(text, length);
	AUTO(json_free) json_object *parsed = json_parse_object(terminated);
	const uint64_t version = json_count_at(parsed, "version");

	if (!version)
		return error_fail(err, code_name(CODE_DAMAGED_STATE), "it is damaged");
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
	AUTO_FREE char *line = xasprintf("%s\n", json_line(document));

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

json_object *document_read_shared(const char *folder, const char *name, uint32_t newest_version,
				  bool may_wait)
{
	AUTO(text_free) struct text text = { 0 };
	json_object *document = NULL;

	if (state_read_shared(folder, name, DOCUMENT_MAX_BYTES, may_wait, &text, NULL, IGNORED) == 0)
		document_parse(text_string(&text), text.length, newest_version, &document, IGNORED);
	return document;
}

json_object *document_recall(const char *folder, const char *name, uint32_t newest_version, bool may_wait)
{
	AUTO(text_free) struct text text = { 0 };
	json_object *document = NULL;
	struct stored where;

	if (state_read_shared(folder, name, DOCUMENT_MAX_BYTES, may_wait, &text, &where, IGNORED) == 0 &&
	    document_parse(text_string(&text), text.length, newest_version, &document, IGNORED) == 0 &&
	    where.dir == STATE_PERSISTENT && geteuid() == 0)
		state_share(folder, name, text_string(&text), COPY_RUNTIME, NULL, IGNORED);
	return document;
}

void document_set_uuid(json_object *object, const char *key, const struct uuid *uuid)
{
	json_set_raw(object, key, uuid_text(uuid).text);
}

void document_set_disk(json_object *object, const char *key, const struct disk *disk)
{
	json_object *fields = json_set_object(object, key);

	json_set_raw(fields, "name", disk->name);
	json_set_raw(fields, "path", disk->path);
	json_set_raw(fields, "stable_path", disk->stable_path);
	json_set_raw(fields, "serial", disk->serial);
	json_set_raw(fields, "model", disk->model);
	json_set_u64(fields, "sectors", disk->sectors);
	json_set_u64(fields, "start_sector", disk->start_sector);
}

struct uuid document_uuid(json_object *object, const char *key)
{
	struct uuid uuid;

	return uuid_parse(json_text_at(object, key), &uuid) ? uuid : (struct uuid){ 0 };
}

struct disk document_disk(json_object *object, const char *key)
{
	json_object *fields = json_at(object, key);
	struct disk disk = {
		.sectors = json_count_at(fields, "sectors"),
		.start_sector = json_count_at(fields, "start_sector"),
	};

	STRING_SET(disk.name, json_text_at(fields, "name"));
	STRING_SET(disk.path, json_text_at(fields, "path"));
	STRING_SET(disk.stable_path, json_text_at(fields, "stable_path"));
	STRING_SET(disk.serial, json_text_at(fields, "serial"));
	STRING_SET(disk.model, json_text_at(fields, "model"));
	return disk;
}
