/* The present state of a DDF container, from the copies on its disks. */
#include "format/ddf_codec.h"

/* The header's limits on disks, volumes, records and members. */
#define LIMITS_BYTES 10

struct copies {
	const struct container *const *items;
	size_t count;
};

bool ddf_same(const struct container *a, const struct container *b)
{
	return uuid_equal(&a->uuid, &b->uuid);
}

static const struct ddf *ddf_of(const struct container *container)
{
	return container->codec;
}

static bool is_open(const struct ddf *ddf)
{
	return ddf_get(ddf->header, HEADER_OPEN) != 0;
}

static int compare_ages(const struct ddf *a, const struct ddf *b)
{
	return COMPARE(b->is_unchecked, a->is_unchecked) ?:
		       ddf_compare_sequences(ddf_get(a->header, HEADER_SEQUENCE) - is_open(a),
					     ddf_get(b->header, HEADER_SEQUENCE) - is_open(b)) ?:
		       COMPARE(is_open(b), is_open(a));
}

static bool has_same_sizes(const struct ddf *a, const struct ddf *b)
{
	for (enum ddf_section section = 0; section <= DDF_OWN; section++)
		if (ddf_section_bytes(a, section) != ddf_section_bytes(b, section))
			return false;
	return memcmp(a->header + HEADER_LIMITS_AT, b->header + HEADER_LIMITS_AT, LIMITS_BYTES) == 0;
}

/* Of a copy as it was read, which knows one disk. */
static uint32_t own_reference(const struct ddf *ddf)
{
	return ddf->disks.count ? ddf->disks.items->reference : 0;
}

static bool calls_failed(const struct ddf *ddf, uint32_t reference)
{
	const int disk = ddf_find_reference(ddf, reference);

	return disk != NO_DISK && ddf_row_has_failed(ddf_disk_row(ddf, disk));
}

static bool has_let_go(const struct ddf *ddf, uint32_t reference)
{
	return ddf_find_reference(ddf, reference) == NO_DISK || calls_failed(ddf, reference);
}

static bool has_newer_record(const struct ddf *ddf, const struct ddf *than)
{
	list_each (record, &ddf->records)
		if (list_any(other, &than->records,
			     ddf_records_match(record->bytes, other->bytes) &&
				     ddf_compare_sequences(ddf_get(record->bytes, RECORD_SEQUENCE),
							   ddf_get(other->bytes, RECORD_SEQUENCE)) > 0))
			return true;
	return false;
}

/* A disk that has failed is not written again: it sees no survivor fail, though it may not know a later one.
 */
static bool have_diverged(const struct ddf *a, const struct ddf *b)
{
	if (a->is_unchecked || b->is_unchecked || own_reference(a) == own_reference(b) ||
	    !calls_failed(a, own_reference(b)))
		return false;
	/* mdadm goes on writing to a failed disk if it can. */
	if (calls_failed(a, own_reference(a)) || calls_failed(b, own_reference(b)))
		return false;
	return calls_failed(b, own_reference(a)) ||
	       (has_let_go(b, own_reference(a)) && (compare_ages(b, a) >= 0 || has_newer_record(b, a)));
}

static int check_for_split(struct copies copies, struct error *err)
{
	for (size_t i = 0; i < copies.count; i++)
		for (size_t j = 0; j < copies.count; j++) {
			const struct ddf *a = ddf_of(copies.items[i]), *b = ddf_of(copies.items[j]);

			if (have_diverged(a, b))
				return with_hint(
					error_refuse(err, code_name(CODE_SPLIT),
						     "disks %08" PRIx32 " and %08" PRIx32
						     " of the container have each run without the other",
						     own_reference(a), own_reference(b)),
					err,
					"Assemble it from the disks of one side only. To see them: mdkeep "
					"examine --all");
		}
	return 0;
}

/* The records of an open copy may be ahead of every table. */
static int compare_records(const uint8_t *a, const struct ddf *a_from, const uint8_t *b,
			   const struct ddf *b_from)
{
	const int order = ddf_compare_sequences(ddf_get(a, RECORD_SEQUENCE), ddf_get(b, RECORD_SEQUENCE));

	return order && !is_open(a_from) && !is_open(b_from) ? order : compare_ages(a_from, b_from);
}

static const struct ddf *origin_of(struct copies copies, const struct ddf *merged, const uint8_t *like,
				   const uint8_t **newest)
{
	const struct ddf *origin = NULL;

	for (size_t i = 0; i < copies.count; i++) {
		const struct ddf *copy = ddf_of(copies.items[i]);
		const struct ddf_record *found =
			list_find(record, &copy->records, ddf_records_match(record->bytes, like));

		if (!found || !has_same_sizes(copy, merged) || copy->is_unchecked > merged->is_unchecked)
			continue;
		if (!origin || compare_records(found->bytes, copy, *newest, origin) > 0) {
			origin = copy;
			*newest = found->bytes;
		}
	}
	return origin;
}

static uint8_t *row_of_record(const struct ddf *ddf, const uint8_t *record)
{
	for (uint32_t row = 0; row < ddf_table_rows(ddf, DDF_VOLUMES); row++)
		if (ddf_record_is_of(record, ddf_row(ddf, DDF_VOLUMES, row)))
			return ddf_row(ddf, DDF_VOLUMES, row);
	return NULL;
}

/* The newest tables may be those of a disk that was away while the volume ran. */
static void take_record(struct copies copies, struct ddf *merged, const struct ddf *winner,
			const uint8_t *like)
{
	uint8_t *row = row_of_record(merged, like);
	const uint8_t *newest = NULL;

	if (!row || list_any(record, &merged->records, ddf_records_match(record->bytes, like)))
		return;

	const struct ddf *origin = origin_of(copies, merged, like, &newest);

	if (!origin)
		return;
	list_add(&merged->records)->bytes = xmemdup(newest, ddf_record_bytes(merged));
	if (!has_let_go(winner, own_reference(origin)) &&
	    !list_any(record, &winner->records, ddf_record_is_of(record->bytes, row)))
		ddf_change_bits(row, VOLUME_ROW_STATE, 0,
				ddf_get(row_of_record(origin, like), VOLUME_ROW_STATE) & DDF_DIRTY);
}

/* For the same reason, a failure holds if a member with the newest record has seen it. */
static void take_failures(struct ddf *merged, const struct ddf *copy, const uint8_t *record)
{
	if (!list_any(own, &copy->records,
		      ddf_records_match(own->bytes, record) &&
			      ddf_get(own->bytes, RECORD_SEQUENCE) == ddf_get(record, RECORD_SEQUENCE)))
		return;
	for (uint32_t member = 0; member < ddf_record_members(record); member++) {
		const uint32_t reference = ddf_slot(merged, record, member).reference;

		if (calls_failed(copy, reference) && !has_let_go(merged, reference))
			ddf_change_bits(ddf_disk_row(merged, ddf_find_reference(merged, reference)),
					DISK_ROW_STATE, DDF_ONLINE, DDF_FAILED);
	}
}

static void take_disks(struct ddf *merged, const struct ddf *copy)
{
	list_each (disk, &copy->disks)
		if (ddf_find_reference(merged, disk->reference) != NO_DISK &&
		    !ddf_known_disk(merged, disk->reference)) {
			struct ddf_disk *taken = list_add(&merged->disks);

			*taken = ddf_disk_copy(merged, disk);
			taken->held_revision = taken->encoded_revision = 0;
		}
}

/* Another program may have given the room to a volume, or the disk to the record, and left our note. */
static bool is_note_stale(const struct ddf *ddf, const uint8_t *record, uint32_t member, struct ddf_slot slot)
{
	const uint64_t end = slot.start + ddf_get(record, RECORD_USED_SECTORS);

	list_each (other, &ddf->records)
		for (uint32_t i = 0; i < ddf_record_members(other->bytes); i++) {
			const struct ddf_slot rival = ddf_slot(ddf, other->bytes, i);

			if (rival.reference == slot.reference && (other->bytes != record || i != member) &&
			    (ddf_record_is_of(other->bytes, record + DDF_GUID_AT) ||
			     (rival.start < end &&
			      slot.start < rival.start + ddf_get(other->bytes, RECORD_USED_SECTORS))))
				return true;
		}
	return has_let_go(ddf, slot.reference);
}

static void drop_stale_notes(struct ddf *ddf)
{
	list_each (record, &ddf->records)
		for (uint32_t member = 0; member < ddf_record_members(record->bytes); member++) {
			const struct ddf_slot slot = ddf_slot(ddf, record->bytes, member);

			if (slot.is_pending && is_note_stale(ddf, record->bytes, member, slot))
				ddf_set_slot(ddf, record->bytes, member, (struct ddf_slot){ 0 });
		}
}

/* Whether the disk that last failed out of the slot is here, with the record as it was then. */
static bool was_refilled(struct copies copies, const struct ddf *merged, const uint8_t *record,
			 uint32_t member)
{
	for (size_t i = 0; i < copies.count; i++) {
		const struct ddf *copy = ddf_of(copies.items[i]);

		if (calls_failed(merged, own_reference(copy)) &&
		    list_any(old, &copy->records,
			     ddf_records_match(old->bytes, record) &&
				     ddf_member_of(copy, old->bytes, own_reference(copy)) == member &&
				     ddf_get(old->bytes, RECORD_SEQUENCE) + 1 ==
					     ddf_get(record, RECORD_SEQUENCE)))
			return true;
	}
	return false;
}

/*
 * mdadm rebuilds onto a disk that serves another volume and leaves it unmarked, so that only the volume's
 * state betrays it. The volume stays refused unless just one slot can be meant.
 */
static void expose_rebuild(struct copies copies, struct ddf *ddf, const struct volume *volume)
{
	const bool is_all_known = ddf_has_all_records(ddf);
	uint32_t suspects[2] = { 0 }, suspect[2] = { 0 };
	uint32_t member;

	for (uint32_t slot = 0; slot < volume->slots.count; slot++) {
		const uint8_t *record = ddf_record_of_slot(ddf, volume->index, slot, &member);
		const bool is_shared =
			!is_all_known || ddf_count_uses(ddf, ddf_slot(ddf, record, member).reference) > 1;
		const bool signs[] = { is_shared, is_shared && was_refilled(copies, ddf, record, member) };

		for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
			if (signs[i] && ++suspects[i])
				suspect[i] = slot;
	}
	for (size_t i = 0; i < ARRAY_SIZE(suspects); i++)
		if (suspects[i] == 1) {
			uint8_t *record = ddf_record_of_slot(ddf, volume->index, suspect[i], &member);

			ddf_make_pending(ddf, record, member);
			return;
		}
}

void ddf_name_unfinished(struct container *container, uint32_t volume, uint32_t slot)
{
	uint32_t member;
	uint8_t *record = ddf_record_of_slot(container->codec, volume, slot, &member);

	ddf_set_slot(container->codec, record, member, (struct ddf_slot){ 0 });
	ddf_build_view(container);
	ddf_record_health(container);
}

static struct ddf *start_from(const struct ddf *winner)
{
	struct ddf *ddf = NEW(struct ddf);

	memcpy(ddf->header, winner->header, DDF_SECTOR);
	ddf_allocate(ddf);
	for (enum ddf_section section = 0; section < DDF_SHARED_SECTIONS; section++)
		memcpy(ddf->shared[section], winner->shared[section], ddf_section_bytes(ddf, section));
	ddf_list_rows(ddf);
	ddf->is_unchecked = winner->is_unchecked;
	ddf->revision = 1;
	take_disks(ddf, winner);
	return ddf;
}

static void take_copy(struct copies copies, struct container *merged, const struct ddf *winner,
		      const struct container *from)
{
	const struct ddf *copy = ddf_of(from);
	struct ddf *ddf = merged->codec;
	const bool is_member = !has_let_go(winner, own_reference(copy));

	if (!has_same_sizes(copy, ddf)) {
		if (is_member)
			merged->unknown = strbuf("its disks have tables of different sizes");
		return;
	}
	take_disks(ddf, copy);
	list_each (record, &copy->records)
		take_record(copies, ddf, winner, record->bytes);
	if (!is_member || copy->is_unchecked)
		return;
	if (from->unknown.text[0])
		merged->unknown = from->unknown;
	/* The next write must be newer than all that is on the disks, even in an open header. */
	if (ddf_compare_sequences(ddf_get(copy->header, HEADER_SEQUENCE),
				  ddf_get(ddf->header, HEADER_SEQUENCE)) > 0)
		ddf_put(ddf->header, HEADER_SEQUENCE, ddf_get(copy->header, HEADER_SEQUENCE));
}

int ddf_merge(const struct container *const *copies, size_t count, struct container *merged, int *rows,
	      struct error *err)
{
	const struct copies all = { copies, count };
	const struct container *winner = copies[0];

	for (size_t i = 0; i < count; i++) {
		if (!ddf_same(copies[i], winner))
			return error_refuse(err, code_name(CODE_AMBIGUOUS),
					    "the disks belong to different containers");
		if (compare_ages(ddf_of(copies[i]), ddf_of(winner)) > 0)
			winner = copies[i];
	}
	TRY(check_for_split(all, err));

	struct ddf *ddf = start_from(ddf_of(winner));

	*merged = (struct container){ .format = CONTAINER_DDF,
				      .block_bytes = winner->block_bytes,
				      .own_disk = NO_DISK,
				      .unknown = winner->unknown,
				      .codec = ddf };
	for (size_t i = 0; i < count; i++) {
		take_copy(all, merged, ddf_of(winner), copies[i]);
		rows[i] = ddf_find_reference(ddf, own_reference(ddf_of(copies[i])));
	}
	for (size_t i = 0; i < count; i++)
		list_each (record, &ddf->records)
			if (!ddf_of(copies[i])->is_unchecked &&
			    !has_let_go(ddf_of(winner), own_reference(ddf_of(copies[i]))))
				take_failures(ddf, ddf_of(copies[i]), record->bytes);
	drop_stale_notes(ddf);
	ddf_build_view(merged);
	list_each (volume, &merged->volumes)
		if (volume->hides_rebuild)
			expose_rebuild(all, ddf, volume);
	ddf_build_view(merged);
	return 0;
}
