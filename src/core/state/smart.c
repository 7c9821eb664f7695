#include "state/smart.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/stack.h"
#include "os/clock.h"
#include "state/document.h"

#define FOLDER "smart"
#define FILE_NAME "trouble.json"
#define READINGS_NAME "readings.json"
#define VERSION 1
/* Every status reads the file, so the oldest entries past this many are dropped. */
#define MOST_DISKS 256

static const char *const count_keys[SMART_COUNTS] = { "reallocated", "pending", "uncorrectable",
						      "link_errors" };

void smart_to_json(json_object *entry, const struct smart *smart)
{
	json_set_bool(entry, "failing", smart->failing);
	json_set_bool(entry, "worn_out", smart->worn_out);
	json_set_bool(entry, "too_hot", smart->too_hot);
	json_set_bool(entry, "self_test_failed", smart->self_test_failed);
	for (size_t i = 0; i < SMART_COUNTS; i++)
		json_set_u64(entry, count_keys[i], smart->counts[i]);
}

struct smart smart_from_json(json_object *entry)
{
	struct smart smart = {
		.failing = json_flag_at(entry, "failing"),
		.worn_out = json_flag_at(entry, "worn_out"),
		.too_hot = json_flag_at(entry, "too_hot"),
		.self_test_failed = json_flag_at(entry, "self_test_failed"),
		.is_testing = json_flag_at(entry, "testing"),
		.is_known = json_at(entry, "celsius"),
		.celsius = (uint32_t)json_count_at(entry, "celsius"),
		.power_on_hours = json_count_at(entry, "power_on_hours"),
	};

	for (size_t i = 0; i < SMART_COUNTS; i++)
		smart.counts[i] = json_count_at(entry, count_keys[i]);
	return smart;
}

/* It differs for each disk that takes a name. Empty if there is none. */
static struct strbuf attachment_of(const char *name)
{
	struct disk disk = { 0 };

	STRING_SET(disk.name, name);

	const uint64_t connection = disk_connection(&disk);

	return connection ? strbuf("%s/%" PRIu64, boot_id(), connection) : (struct strbuf){ 0 };
}

static bool is_attached_as(json_object *entry, const char *name)
{
	const char *attachment = json_text_at(entry, "attachment");

	return *attachment && streq(attachment, attachment_of(name).text);
}

/* Some USB bridges give all disks one serial number, so it counts only once the disk has left its place. */
static bool is_about(json_object *entry, const struct disk *disk)
{
	const struct disk known = document_disk(entry, "disk");

	if (!streq(known.serial, disk->serial) || !streq(known.model, disk->model))
		return false;
	return is_attached_as(entry, disk->name) || (known.serial[0] && !is_attached_as(entry, known.name));
}

/* NULL if there is none. Sets is_current if it came from /run/mdkeep. */
static json_object *read_trouble(bool may_wait, bool *is_current)
{
	/* Whatever is stored later has a copy in /run/mdkeep, so /var need not be read again. */
	static _Atomic bool none_lasts;
	AUTO(text_free) struct text text = { 0 };
	json_object *document = NULL;
	struct stored where;
	const int result = state_read_shared(FOLDER, FILE_NAME, 16 * MIB, may_wait && !none_lasts, &text,
					     &where, IGNORED);

	if (result == -ENOENT && may_wait)
		none_lasts = true;
	if (result == 0)
		document_parse(text_string(&text), text.length, VERSION, &document, IGNORED);
	*is_current = result == 0 && where.dir == STATE_RUNTIME;
	return document;
}

static void recall_member(json_object *document, struct member *member)
{
	AUTO(disk_list_free) disk_list hardware = disk_hardware(&member->disk, true);

	list_each (disk, &hardware)
		json_each (entry, json_at(document, "disks")) {
			const struct smart smart = smart_from_json(entry);

			if (is_about(entry, disk))
				smart_merge(&member->smart, &smart);
		}
}

void smart_recall(struct array *array, bool may_wait)
{
	AUTO(json_free) json_object *document = read_trouble(may_wait, &(bool){ false });

	list_each (member, &array->members)
		if (json_at(document, "disks") && !member->disk.gone)
			recall_member(document, member);
}

void smart_recall_readings(struct array *array)
{
	AUTO(json_free) json_object *document = document_read_shared(FOLDER, READINGS_NAME, VERSION, false);

	list_each (member, &array->members)
		if (document && !member->disk.gone)
			recall_member(document, member);
}

static json_object *add_entry(json_object *document, const struct smart_reading *reading)
{
	json_object *entry = json_add_item(document, "disks");

	document_set_disk(entry, "disk", &reading->disk);
	json_set_raw(entry, "attachment", attachment_of(reading->disk.name).text);
	smart_to_json(entry, &reading->smart);
	return entry;
}

/* These change at every round, so they stay out of /var. */
static void share_readings(const smart_reading_list *readings)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	list_each (reading, readings) {
		if (reading->result < 0)
			continue;

		json_object *entry = add_entry(document, reading);

		json_set_bool(entry, "testing", reading->smart.is_testing);
		json_set_u64(entry, "celsius", reading->smart.celsius);
		json_set_u64(entry, "power_on_hours", reading->smart.power_on_hours);
	}
	if (readings->count)
		state_share(FOLDER, READINGS_NAME, json_line(document), COPY_RUNTIME, NULL, IGNORED);
}

static bool can_be_found(json_object *entry)
{
	return *json_text_at(entry, "disk.serial") || is_attached_as(entry, json_text_at(entry, "disk.name"));
}

static bool has_answered(const smart_reading_list *readings, json_object *entry)
{
	return list_any(reading, readings, reading->result == 0 && is_about(entry, &reading->disk));
}

void smart_share(const smart_reading_list *readings)
{
	bool is_current;
	AUTO(json_free) json_object *old = read_trouble(true, &is_current);
	AUTO(json_free) json_object *document = document_new(VERSION);
	size_t count = 0;

	share_readings(readings);
	list_each (reading, readings) {
		if (reading->result < 0 ||
		    (!smart_worsening(NULL, &reading->smart).text[0] && !reading->smart.too_hot))
			continue;
		add_entry(document, reading);
		count++;
	}
	json_each (entry, json_at(old, "disks"))
		if (can_be_found(entry) && !has_answered(readings, entry) && count++ < MOST_DISKS)
			json_append(json_at(document, "disks") ?: json_list(document, "disks"),
				    json_object_get(entry));
	if (old ? !is_current || !json_object_equal(old, document) : count > 0)
		state_share(FOLDER, FILE_NAME, json_line(document), COPY_BOTH, NULL, IGNORED);
}
