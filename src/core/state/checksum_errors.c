#include "state/checksum_errors.h"

#include "base/hash.h"
#include "block/disk.h"
#include "block/integrity.h"
#include "md/md.h"
#include "os/clock.h"
#include "state/document.h"

#include <unistd.h>

#define FOLDER "checksums"
#define VERSION 1
/* md counts a block once it has rewritten it, a moment after the checksum failed. */
#define REPAIR_SECONDS 2

struct record {
	uint64_t count;
	uint64_t before_scrub, scrubbed, by_scrub, announced; /* the count at those times */
	uint64_t mapping, in_mapping; /* a hash that tells the last mapping, and its own count */
	uint64_t corrected;           /* md's count of sectors */
	uint64_t explained;           /* those of them that came with checksum errors */
	uint64_t repairs_until;       /* a time; 0 once a look has been taken after it */
};

static const struct {
	const char *key;
	size_t offset;
} fields[] = {
#define FIELD(name)                                                                                          \
	{                                                                                                    \
#name, offsetof(struct record, name)                                                         \
	}
	FIELD(count),   FIELD(before_scrub), FIELD(scrubbed),  FIELD(by_scrub),  FIELD(announced),
	FIELD(mapping), FIELD(in_mapping),   FIELD(corrected), FIELD(explained), FIELD(repairs_until),
#undef FIELD
};

static struct strbuf name_of(const struct member *member)
{
	return strbuf("%016" PRIx64, member->disk.checksums.integrity.id);
}

static struct record load(const struct member *member, bool may_wait)
{
	AUTO(json_free)
	json_object *document = document_recall(FOLDER, name_of(member).text, VERSION, may_wait);
	struct record record = { 0 };

	array_each (field, fields)
		memcpy((char *)&record + field->offset, &(uint64_t){ json_count_at(document, field->key) },
		       sizeof(uint64_t));
	return record;
}

static void store(const struct member *member, const struct record *record, const struct record *before)
{
	AUTO(json_free) json_object *document = NULL;
	uint64_t value;

	/* One that is made in an initramfs knows nothing of the persistent one, and would hide it. */
	if (!record->count || memcmp(record, before, sizeof(*record)) == 0 || geteuid() != 0 ||
	    in_initramfs())
		return;
	document = document_new(VERSION);
	array_each (field, fields) {
		memcpy(&value, (const char *)record + field->offset, sizeof(value));
		json_set_u64(document, field->key, value);
	}
	state_share(FOLDER, name_of(member).text, json_line(document), COPY_BOTH, NULL, IGNORED);
}

static uint64_t mapping_hash(const struct disk *disk)
{
	struct disk mapping = { 0 };

	STRING_SET(mapping.name, disk->checksums.mapping);

	const struct strbuf words = strbuf("%s %" PRIu64, boot_id(), disk_connection(&mapping));

	return hash_string(words.text) >> 1;
}

static void ask_kernel(const struct array *array, struct member *member, struct record *record)
{
	struct integrity_status status;
	uint64_t corrected;

	if (geteuid() != 0 || !integrity_read_status(member->disk.checksums.mapping, &status) ||
	    md_get_u64(array->node, strbuf("dev-%s/errors", disk_md_name(&member->disk)).text, &corrected) <
		    0)
		return;
	member->unchecked_sectors = member->disk.sectors - MIN(status.computed_sectors, member->disk.sectors);

	const uint64_t errors = status.errors;
	const uint64_t mapping = mapping_hash(&member->disk), now = (uint64_t)clock_seconds();
	/* A mapping that is enlarged counts anew. */
	const uint64_t news =
		errors -
		(mapping == record->mapping && errors >= record->in_mapping ? record->in_mapping : 0);

	/* So does md, for a member that is added anew. */
	if (corrected < record->corrected)
		record->corrected = record->explained = 0;
	if (news || record->repairs_until)
		record->explained += corrected - record->corrected;
	if (news || now >= record->repairs_until)
		record->repairs_until = news ? now + REPAIR_SECONDS : 0;
	record->count += news;
	record->corrected = corrected;
	record->mapping = mapping;
	record->in_mapping = errors;
	member->read_errors = (uint32_t)(corrected - record->explained);
	member->checksum_errors.is_recent = errors > 0;
}

static void describe(struct member *member, const struct record *record)
{
	struct checksum_errors *errors = &member->checksum_errors;

	errors->count = record->count;
	errors->unscrubbed = record->count - MIN(record->scrubbed, record->count);
	errors->by_scrub = record->by_scrub;
	errors->is_told_of_scrub = record->announced > record->before_scrub;
	errors->unannounced = record->count - MIN(record->announced, record->count);
}

void checksum_errors_recall(struct array *array, bool may_wait)
{
	list_each (member, &array->members) {
		if (!disk_checksums(&member->disk) || array->state == ARRAY_INACTIVE)
			continue;

		const struct record before = load(member, may_wait);
		struct record record = before;

		member->read_errors -= (uint32_t)MIN(record.explained, member->read_errors);
		ask_kernel(array, member, &record);
		describe(member, &record);
		if (may_wait)
			store(member, &record, &before);
	}
}

void checksum_errors_mark(struct array *array, enum checksum_mark mark)
{
	list_each (member, &array->members) {
		if (!disk_checksums(&member->disk))
			continue;

		const struct record before = load(member, true);
		struct record record = before;

		ask_kernel(array, member, &record);
		if (mark == MARK_SCRUBBED) {
			record.scrubbed = record.count;
			record.by_scrub = record.count - MIN(record.before_scrub, record.count);
		}
		if (mark == MARK_ANNOUNCED)
			record.announced = member->checksum_errors.count;
		else
			record.before_scrub = record.count;
		describe(member, &record);
		store(member, &record, &before);
	}
}
