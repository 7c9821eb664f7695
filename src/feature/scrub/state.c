#include "scrub/state.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/document.h"

#include <fcntl.h>
#include <sys/file.h>

#define FOLDER "scrub"
#define LIVE_FOLDER "scrub-live"
#define VERSION 2
#define RECORD_MAX_BYTES MIB
/* The holder may be waiting for a /var that does not answer. */
#define LOCK_TIMEOUT_MS 30000
#define INSPECTION_TIMEOUT_MS 120000
/* Later times are damage, and would overflow sums. */
#define LATEST_TIME (INT64_C(1) << 40)

enum field_type {
	FIELD_U64,
	FIELD_U32,
	FIELD_TIME,
	FIELD_BOOL,
	FIELD_TEXT,
};

struct field {
	const char *key; /* NULL ends a list */
	size_t offset;
	enum field_type type;
	size_t size;
};

#define FIELD(owner, key, name, type)                                                                        \
	{                                                                                                    \
		key, offsetof(struct owner, name), FIELD_##type, sizeof(((struct owner *)0)->name)           \
	}
#define SAMPLE_FIELDS(name)                                                                                  \
	FIELD(scrub, "run_" #name "_ms", pass.run.name.ms, U64),                                             \
		FIELD(scrub, "run_" #name "_position", pass.run.name.position, U64),                         \
		FIELD(scrub, "run_" #name "_mismatches", pass.run.name.mismatches, U64)

static const struct field scrub_fields[] = {
	FIELD(scrub, "known_since", known_since, TIME),
	FIELD(scrub, "geometry", geometry, U64),
	FIELD(scrub, "unannounced", unannounced, BOOL),
	FIELD(scrub, "left_sync_min", left_sync_min, BOOL),
	FIELD(scrub, "counted_instance", counted_instance, TEXT),
	FIELD(scrub, "counted_mismatches", counted_mismatches, U64),
	FIELD(scrub, "saved_ms", saved_ms, U64),
	FIELD(scrub, "saved_position", saved_position, U64),
	FIELD(scrub, "state", pass.state, U32),
	FIELD(scrub, "origin", pass.origin, U32),
	FIELD(scrub, "started", pass.started, TIME),
	FIELD(scrub, "position", pass.position, U64),
	FIELD(scrub, "total", pass.total, U64),
	FIELD(scrub, "busy_ms", pass.busy_ms, U64),
	FIELD(scrub, "window_opens", pass.window.opens, U32),
	FIELD(scrub, "window_closes", pass.window.closes, U32),
	FIELD(scrub, "rested", pass.rested, TIME),
	FIELD(scrub, "stop_ms", pass.stop_ms, U64),
	FIELD(scrub, "stop_boot", pass.stop_boot, TEXT),
	FIELD(scrub, "misfires", pass.misfires, U32),
	FIELD(scrub, "run_active", pass.run.active, BOOL),
	FIELD(scrub, "run_foreign", pass.run.foreign, BOOL),
	FIELD(scrub, "run_seen", pass.run.seen, BOOL),
	FIELD(scrub, "run_instance", pass.run.instance, TEXT),
	FIELD(scrub, "run_start", pass.run.start, U64),
	FIELD(scrub, "run_counted", pass.run.counted, U64),
	FIELD(scrub, "run_read_sectors", pass.run.read_sectors, U64),
	FIELD(scrub, "mismatch_sectors", inspection.damage.mismatch_sectors, U64),
	FIELD(scrub, "harmless_sectors", inspection.damage.harmless_sectors, U64),
	FIELD(scrub, "healable", inspection.damage.is_healable, BOOL),
	FIELD(scrub, "has_suspect", inspection.damage.has_suspect, BOOL),
	FIELD(scrub, "suspect_slot", inspection.damage.suspect_slot, U32),
	FIELD(scrub, "widespread", inspection.damage.is_widespread, BOOL),
	FIELD(scrub, "blocks_hash", inspection.blocks_hash, U64),
	FIELD(scrub, "doubted", inspection.doubted, TIME),
	FIELD(scrub, "owes_resync", inspection.owes_resync, BOOL),
	FIELD(scrub, "inspection_due", inspection.is_due, BOOL),
	FIELD(scrub, "disturbed", inspection.disturbed, BOOL),
	FIELD(scrub, "seen_stamp", inspection.stamp, U64),
	FIELD(scrub, "seen_action", inspection.last_action, U32),
	FIELD(scrub, "log_boot", inspection.log_boot, TEXT),
	FIELD(scrub, "log_sequence", inspection.log_sequence, U64),
	SAMPLE_FIELDS(first),
	SAMPLE_FIELDS(older),
	SAMPLE_FIELDS(newer),
	SAMPLE_FIELDS(latest),
	{ 0 },
};

static const struct field finding_fields[] = {
	FIELD(mismatch_range, "start", start, U64),      FIELD(mismatch_range, "length", length, U64),
	FIELD(mismatch_range, "sectors", sectors, U64),  FIELD(mismatch_range, "healed", healed, BOOL),
	FIELD(mismatch_range, "located", located, BOOL), { 0 },
};

static const struct field extent_fields[] = {
	FIELD(extent, "start", start, U64),
	FIELD(extent, "length", length, U64),
	{ 0 },
};

static const struct field unreadable_fields[] = {
	FIELD(unreadable, "disk", disk, U64),
	FIELD(unreadable, "sector", sector, U64),
	FIELD(unreadable, "sectors", sectors, U32),
	FIELD(unreadable, "device", number, U64),
	{ 0 },
};

static const struct field past_fields[] = {
	FIELD(past_pass, "outcome", outcome, U32),
	FIELD(past_pass, "origin", origin, U32),
	FIELD(past_pass, "started", started, TIME),
	FIELD(past_pass, "ended", ended, TIME),
	FIELD(past_pass, "position", position, U64),
	FIELD(past_pass, "total", total, U64),
	FIELD(past_pass, "busy_ms", busy_ms, U64),
	FIELD(past_pass, "mismatch_sectors", mismatch_sectors, U64),
	{ 0 },
};

static void encode_fields(json_object *object, const struct field *fields, const void *owner)
{
	for (const struct field *field = fields; field->key; field++) {
		const void *value = (const char *)owner + field->offset;

		if (field->type == FIELD_TEXT)
			json_set_raw(object, field->key, value);
		else if (field->type == FIELD_BOOL)
			json_set_bool(object, field->key, *(const bool *)value);
		else if (field->type == FIELD_TIME)
			json_set_i64(object, field->key, *(const int64_t *)value);
		else if (field->type == FIELD_U32)
			json_set_u64(object, field->key, *(const uint32_t *)value);
		else
			json_set_u64(object, field->key, *(const uint64_t *)value);
	}
}

static void decode_fields(json_object *object, const struct field *fields, void *owner)
{
	for (const struct field *field = fields; field->key; field++) {
		void *value = (char *)owner + field->offset;

		if (field->type == FIELD_TEXT)
			string_copy(value, field->size, json_text_at(object, field->key));
		else if (field->type == FIELD_BOOL)
			*(bool *)value = json_flag_at(object, field->key);
		else if (field->type == FIELD_TIME)
			*(int64_t *)value =
				(int64_t)MIN(json_count_at(object, field->key), (uint64_t)LATEST_TIME);
		else if (field->type == FIELD_U32)
			*(uint32_t *)value = (uint32_t)json_count_at(object, field->key);
		else
			*(uint64_t *)value = json_count_at(object, field->key);
	}
}

static json_object *to_document(const struct scrub *scrub)
{
	json_object *document = document_new(VERSION);

	encode_fields(document, scrub_fields, scrub);
	list_each (finding, &scrub->pass.findings)
		encode_fields(json_add_item(document, "findings"), finding_fields, finding);
	list_each (finding, &scrub->findings)
		encode_fields(json_add_item(document, "earlier_findings"), finding_fields, finding);
	list_each (past, &scrub->history)
		encode_fields(json_add_item(document, "history"), past_fields, past);
	list_each (extent, &scrub->inspection.exposed)
		encode_fields(json_add_item(document, "exposed"), extent_fields, extent);
	list_each (extent, &scrub->inspection.doubtful)
		encode_fields(json_add_item(document, "doubtful"), extent_fields, extent);
	list_each (unreadable, &scrub->inspection.unreadable)
		encode_fields(json_add_item(document, "unreadable"), unreadable_fields, unreadable);
	return document;
}

char *scrub_encode(const struct scrub *scrub)
{
	AUTO(json_free) json_object *document = to_document(scrub);

	return xasprintf("%s\n", json_line(document));
}

static bool findings_are_sound(const mismatch_range_list *findings)
{
	if (list_any(finding, findings, finding->start > INT64_MAX / 2 || finding->length > INT64_MAX / 2))
		return false;
	return findings->count <= SCRUB_MOST_FINDINGS;
}

static bool extents_are_sound(const extent_list *extents)
{
	return !list_any(extent, extents, extent->start > INT64_MAX / 2 || extent->length > INT64_MAX / 2);
}

static bool is_sound(const struct scrub *scrub)
{
	const struct pass *pass = &scrub->pass;

	if (list_any(past, &scrub->history, past->outcome > PASS_SUPERSEDED || past->origin > PASS_ADOPTED))
		return false;
	if (!extents_are_sound(&scrub->inspection.exposed) ||
	    !extents_are_sound(&scrub->inspection.doubtful) ||
	    (uint32_t)scrub->inspection.damage.suspect_slot >= MAX_MEMBERS)
		return false;
	if (pass->state == PASS_NONE ? pass->position || pass->run.active : pass->position >= pass->total)
		return false;
	return pass->state <= PASS_PAUSED && pass->origin <= PASS_ADOPTED &&
	       findings_are_sound(&pass->findings) && findings_are_sound(&scrub->findings);
}

int scrub_decode(const char *line, struct scrub *scrub, struct error *err)
{
	AUTO(json_free) json_object *document = NULL;
	AUTO(scrub_free) struct scrub decoded = { .uuid = scrub->uuid };

	TRY(document_parse(line, strlen(line), VERSION, &document, err));
	decode_fields(document, scrub_fields, &decoded);
	json_each (item, json_at(document, "findings"))
		decode_fields(item, finding_fields, list_add(&decoded.pass.findings));
	json_each (item, json_at(document, "earlier_findings"))
		decode_fields(item, finding_fields, list_add(&decoded.findings));
	json_each (item, json_at(document, "history"))
		decode_fields(item, past_fields, list_add(&decoded.history));
	json_each (item, json_at(document, "exposed"))
		decode_fields(item, extent_fields, list_add(&decoded.inspection.exposed));
	json_each (item, json_at(document, "doubtful"))
		decode_fields(item, extent_fields, list_add(&decoded.inspection.doubtful));
	json_each (item, json_at(document, "unreadable"))
		decode_fields(item, unreadable_fields, list_add(&decoded.inspection.unreadable));
	if (!is_sound(&decoded))
		return error_fail(err, code_name(CODE_DAMAGED_STATE), "it is damaged");
	*scrub = TAKE(decoded);
	return 0;
}

static char *live_path(const struct uuid *uuid, const char *suffix)
{
	return state_dir_path(STATE_RUNTIME, strbuf(LIVE_FOLDER "/%s%s", uuid_text(uuid).text, suffix).text);
}

static int take_lock(const char *path, uint64_t timeout_ms)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct backoff backoff = backoff_for(timeout_ms);

	if (fd < 0)
		return negative_errno(errno);
	while (flock(fd, LOCK_EX | LOCK_NB) < 0)
		if (!backoff_wait(&backoff))
			return -EBUSY;
	return take_fd(&fd);
}

static int lock_file(const char *path, uint64_t timeout_ms, const char *doing, struct error *err)
{
	int fd = take_lock(path, timeout_ms);

	if (fd == -ENOENT) {
		TRY(state_dir_make(STATE_RUNTIME, LIVE_FOLDER, err));
		fd = take_lock(path, timeout_ms);
	}
	if (fd == -EBUSY)
		return with_hint(error_busy(err, "another mdkeep is %s", doing), err,
				 "Try again when it has finished. It holds a lock on %s.", path);
	return fd < 0 ? error_errno(err, fd, "cannot lock %s", path) : fd;
}

int scrub_lock(struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, LIVE_FOLDER "/lock");

	return lock_file(path, LOCK_TIMEOUT_MS, "changing a scrub", err);
}

int scrub_lock_inspection(const struct uuid *uuid, struct error *err)
{
	AUTO_FREE char *path = live_path(uuid, ".inspector");

	return lock_file(path, INSPECTION_TIMEOUT_MS, "comparing the members", err);
}

int scrub_load(const struct uuid *uuid, bool may_wait, struct scrub *scrub, struct error *err)
{
	const struct strbuf name = uuid_text(uuid);
	AUTO(text_free) struct text line = { 0 };
	struct stored where;

	*scrub = (struct scrub){ .uuid = *uuid };
	if (state_read_shared(LIVE_FOLDER, name.text, RECORD_MAX_BYTES, false, &line, NULL, err) == 0 &&
	    scrub_decode(text_string(&line), scrub, err) == 0)
		return 0;

	const int result =
		state_read_shared(FOLDER, name.text, RECORD_MAX_BYTES, may_wait, &line, &where, err);

	if (result < 0)
		return result == -ENOENT ? 0 : result;
	if (scrub_decode(text_string(&line), scrub, err) < 0)
		return error_prefix(err, "cannot read %s", printable(where.path.text).text);
	return 0;
}

bool scrub_list(string_list *uuids)
{
	AUTO_FREE char *live = state_dir_path(STATE_RUNTIME, LIVE_FOLDER);

	directory_list(live, uuids, IGNORED);
	return state_list(FOLDER, uuids, IGNORED) == 0;
}

int scrub_save_live(const struct scrub *scrub, struct error *err)
{
	AUTO_FREE char *line = scrub_encode(scrub);

	return state_share(LIVE_FOLDER, uuid_text(&scrub->uuid).text, line, COPY_RUNTIME, NULL, err);
}

int scrub_save(const struct scrub *scrub, struct stored *where, struct error *err)
{
	AUTO_FREE char *line = scrub_encode(scrub);

	TRY(scrub_save_live(scrub, err));
	return state_share(FOLDER, uuid_text(&scrub->uuid).text, line, COPY_PERSISTENT, where, err);
}
