#include "rescue/state.h"

#include "base/units.h"
#include "os/file.h"
#include "state/document.h"

#define FORMAT_VERSION 1
#define COPY_FOLDER "metadata"
#define TRIAL_FILE "rescue-trial"
#define LARGEST_FILE (32 * MIB)

static const char HEX_DIGITS[] = "0123456789abcdef";

/* Most of a superblock is zeros, and those at its end are left out. */
static void set_block(json_object *object, const struct super *super)
{
	uint8_t block[SUPER_BYTES];
	char hex[2 * SUPER_BYTES + 1] = { 0 };
	size_t length = sizeof(block);

	super_encode(super, block);
	while (length && !block[length - 1])
		length--;
	for (size_t i = 0; i < length; i++) {
		hex[2 * i] = HEX_DIGITS[block[i] >> 4];
		hex[2 * i + 1] = HEX_DIGITS[block[i] & 15];
	}
	json_set_raw(object, "superblock", hex);
}

static bool get_block(json_object *object, uint8_t block[SUPER_BYTES])
{
	const char *hex = json_text_at(object, "superblock");
	const size_t length = strspn(hex, HEX_DIGITS);

	memset(block, 0, SUPER_BYTES);
	if (hex[length] || length % 2 || length / 2 > SUPER_BYTES)
		return false;
	for (size_t i = 0; i < length; i++)
		block[i / 2] = (uint8_t)(block[i / 2] << 4 | (strchr(HEX_DIGITS, hex[i]) - HEX_DIGITS));
	return true;
}

void saved_supers_encode(const struct saved_supers *saved, struct text *bytes)
{
	AUTO(json_free) json_object *document = document_new(FORMAT_VERSION);

	json_set_i64(document, "time", saved->time);
	json_set_u64(document, "stamp", saved->stamp);
	json_set_raw(document, "title", saved->title.text);
	list_each (member, &saved->members) {
		json_object *entry = json_add_item(document, "members");

		document_set_disk(entry, "disk", &member->disk);
		json_set_raw(entry, "metadata", super_version_name(member->super.version));
		json_set_u64(entry, "origin", member->origin);
		json_set_u64(entry, "fingerprint", member->fingerprint);
		set_block(entry, &member->super);
	}
	text_addf(bytes, "%s\n", json_line(document));
}

int saved_supers_decode(const char *bytes, size_t length, struct saved_supers *saved, struct error *err)
{
	AUTO(json_free) json_object *document = NULL;
	enum super_version version;
	uint8_t block[SUPER_BYTES];
	struct strbuf why;

	TRY(document_parse(bytes, length, FORMAT_VERSION, &document, err));
	saved->time = json_number_at(document, "time");
	saved->stamp = json_count_at(document, "stamp");
	saved->title = printable(json_text_at(document, "title"));
	json_each (entry, json_at(document, "members")) {
		struct saved_super *member = list_add(&saved->members);

		member->disk = document_disk(entry, "disk");
		member->origin = (enum origin)MIN(json_count_at(entry, "origin"), ORIGIN_VOLUME);
		member->fingerprint = json_count_at(entry, "fingerprint");
		if (saved->members.count > MAX_MEMBERS ||
		    !super_version_parse(json_text_at(entry, "metadata"), &version) ||
		    !get_block(entry, block) ||
		    super_decode(block, version, member->disk.sectors, &member->super, &why) != SUPER_SOUND)
			return error_fail(err, "damaged", "saved superblock %zu is damaged",
					  saved->members.count);
	}
	return saved->members.count ? 0 : error_fail(err, "damaged", "it holds no superblock");
}

void saved_supers_free(struct saved_supers *saved)
{
	list_clear(&saved->members);
}

struct strbuf metadata_copy_name(const struct super *super)
{
	return strbuf("%s-%" PRId64, uuid_text(&super->uuid).text, super->created);
}

int metadata_copy_list(string_list *names, struct error *err)
{
	return state_list(COPY_FOLDER, names, err);
}

int metadata_copy_read(const char *name, struct saved_supers *copy, struct error *err)
{
	AUTO(text_free) struct text bytes = { 0 };

	TRY(state_read(COPY_FOLDER, name, LARGEST_FILE, &bytes, NULL, err));
	return saved_supers_decode(text_string(&bytes), bytes.length, copy, err);
}

int metadata_copy_store(const struct saved_supers *copy, struct error *err)
{
	AUTO(text_free) struct text bytes = { 0 };

	saved_supers_encode(copy, &bytes);
	return state_store(COPY_FOLDER, metadata_copy_name(&copy->members.items[0].super).text, bytes.data,
			   bytes.length, NULL, err);
}

int trial_record_read(struct saved_supers *trial, struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, TRIAL_FILE);
	AUTO(text_free) struct text bytes = { 0 };

	TRY(file_read(path, LARGEST_FILE, &bytes, err));
	return saved_supers_decode(text_string(&bytes), bytes.length, trial, err);
}

int trial_record_store(const struct saved_supers *trial, struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, TRIAL_FILE);
	AUTO(text_free) struct text bytes = { 0 };

	saved_supers_encode(trial, &bytes);
	TRY(state_dir_make(STATE_RUNTIME, NULL, err));
	return file_replace(path, bytes.data, bytes.length, 0600, err);
}

int trial_record_remove(struct error *err)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, TRIAL_FILE);

	return file_remove(path, err);
}
