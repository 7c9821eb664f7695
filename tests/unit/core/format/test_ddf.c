#include "unit.h"

#include "../../../fuzz/ddf_sample.h"
#include "format/ddf_codec.h"
#include "random.h"

#define MOST_IMAGES 10
#define NOW 1700000000

struct rig {
	struct image images[MOST_IMAGES];
	char identities[MOST_IMAGES][32]; /* empty for a disk that is not there */
	struct container container;
	struct error err;
};

static void rig_free(struct rig **rig)
{
	array_each (image, (*rig)->images)
		image_free(image);
	container_free(&(*rig)->container);
	free(*rig);
}

static struct rig *vendor_rig(void)
{
	struct rig *rig = NEW(struct rig);

	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++) {
		sample_make(&rig->images[disk], disk);
		sample_seal(&rig->images[disk]);
		STRING_SET(rig->identities[disk], strbuf("%08" PRIx32, sample_reference(disk)).text);
	}
	return rig;
}

static void seal_samples(struct rig *rig)
{
	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++)
		sample_seal(&rig->images[disk]);
}

static int read_disks(struct rig *rig, uint32_t mask, struct container *merged)
{
	struct container copies[MOST_IMAGES];
	const struct container *pointers[MOST_IMAGES];
	int rows[MOST_IMAGES];
	size_t count = 0;

	for (size_t i = 0; i < MOST_IMAGES; i++)
		if (mask >> i & 1 && rig->identities[i][0] &&
		    image_decode(&rig->images[i], &copies[count], &(struct strbuf){ "" }) == SUPER_SOUND) {
			pointers[count] = &copies[count];
			count++;
		}
	container_free(merged);

	const int result = container_merge(pointers, count, merged, rows, &rig->err);

	while (count)
		container_free(&copies[--count]);
	return result;
}

static void load(struct rig *rig, uint32_t mask)
{
	assert_int_equal(read_disks(rig, mask, &rig->container), 0);
}

static size_t encode(struct rig *rig, size_t image, struct container_write *writes)
{
	return container_encode(&rig->container, container_find_disk(&rig->container, rig->identities[image]),
				writes);
}

static void store_one(struct rig *rig, size_t image)
{
	struct container_write writes[CONTAINER_MOST_WRITES];

	for (size_t i = 0, count = encode(rig, image, writes); i < count; i++)
		image_write(&rig->images[image], &writes[i]);
	container_note_written(&rig->container, container_find_disk(&rig->container, rig->identities[image]));
}

static void store(struct rig *rig, uint32_t mask)
{
	container_advance(&rig->container, NOW);
	for (size_t image = 0; image < MOST_IMAGES; image++)
		if (mask >> image & 1)
			store_one(rig, image);
}

/* A letter for each slot: U in sync, r rebuilding, _ failed. */
static struct strbuf slots_of(const struct container *container, uint32_t index)
{
	const struct volume *volume = container_volume(container, index);
	struct strbuf letters = { "" };

	list_each (slot, &volume->slots)
		letters.text[slot - volume->slots.items] = "Ur_"[slot->state];
	return volume->unknown.text[0] ? volume->unknown : letters;
}

#define assert_slots(rig, index, expected)                                                                   \
	assert_string_equal(slots_of(&(rig)->container, index).text, expected)
#define assert_refused(rig, index, words)                                                                    \
	assert_non_null(strstr(slots_of(&(rig)->container, index).text, words))

/* These bytes are a header of mdadm's. */
static void the_crc_is_that_of_mdadm(UNUSED void **state)
{
	static const uint8_t start[] =
		"\xde\x11\xde\x11\0\0\0\0Linux-MD\xde\xad\xbe\xef\0\0\0\0\x58\x68\x29\x94\xa2\x5c\xbb\xd8"
		"01.02.00\0\0\0\x0c\x58\x68\x29\x96\0\0\0";
	AUTO(container_free) struct container container;
	uint8_t header[DDF_SECTOR];

	container_init(&container, CONTAINER_DDF, DDF_SECTOR, "guest", 0x58682994 + DDF_EPOCH,
		       (uint8_t[32]){ 0xa2, 0x5c, 0xbb, 0xd8 });
	assert_int_equal(container_add_disk(&container, &(struct container_site){ 131072, DDF_SECTOR, "" },
					    (uint8_t[32]){ 1 }, IGNORED),
			 0);
	memcpy(header, ((const struct ddf *)container.codec)->disks.items->header, DDF_SECTOR);
	ddf_put(header, HEADER_SEQUENCE, 12);
	ddf_put(header, HEADER_TIME, 0x58682996);
	ddf_put(header, HEADER_TYPE, DDF_PRIMARY);
	assert_memory_equal(header + 8, start + 8, sizeof(start) - 9);
	assert_int_equal(ddf_crc(header, DDF_SECTOR), 0xfccb63b0);
	assert_string_equal(uuid_text(&container.uuid).text, "adc67c57:e1b11793:1f65decd:d5432971");
	assert_string_equal(container.host, "guest");
}

static void a_vendors_bytes_and_places_are_kept(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();
	AUTO(rig_free) struct rig *expected = vendor_rig();

	load(rig, ~0U);
	assert_string_equal(container_volume(&rig->container, 2)->name, "parity");
	assert_slots(rig, 3, "UUUU");
	assert_true(container_mark_dirty(&rig->container, 2, true));
	store(rig, ~0U);
	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++) {
		struct image *image = &expected->images[disk];

		ddf_put(sample_row(image, AT_VOLUMES, 2), VOLUME_ROW_STATE, DDF_DIRTY);
		ddf_put(sample_at(image, SAMPLE_PRIMARY, 0), HEADER_SEQUENCE, 11);
		ddf_put(sample_at(image, SAMPLE_PRIMARY, 0), HEADER_TIME, NOW - DDF_EPOCH);
		sample_seal(image);
		for (uint32_t sector = 0; sector < SAMPLE_SECTORS; sector++)
			assert_memory_equal(image_sector(&rig->images[disk], sector),
					    image_sector(image, sector), DDF_SECTOR);
	}
}

static void a_dirty_mark_is_short_once_the_disk_is_up_to_date(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();
	struct container_write writes[CONTAINER_MOST_WRITES];

	load(rig, ~0U);
	store(rig, ~0U);
	container_mark_dirty(&rig->container, 0, true);
	assert_int_equal(encode(rig, 0, writes), 4);
	/* Nobody has said that those writes succeeded. */
	assert_true(encode(rig, 0, writes) > 4);
}

static void a_damaged_copy_gives_way_to_the_other(UNUSED void **state)
{
	for (uint32_t sector = 0; sector < AT_RECORDS + 8; sector++) {
		AUTO(rig_free) struct rig *rig = vendor_rig();

		sample_at(&rig->images[0], SAMPLE_PRIMARY, sector)[70] ^= 1;
		load(rig, 1);
		assert_string_equal(rig->container.unknown.text, "");
		assert_slots(rig, 0, "UU");
	}
}

static void only_sound_headers_are_erased(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();
	AUTO(container_free) struct container copy = { 0 };

	memset(sample_at(&rig->images[0], SAMPLE_SECONDARY, 0), 'd', DDF_SECTOR);
	assert_int_equal(image_decode(&rig->images[0], &copy, &(struct strbuf){ "" }), SUPER_SOUND);

	AUTO(extents_free) extent_list extents = container_erase_extents(&copy);

	assert_int_equal(extents.count, 2);
	assert_int_equal(extents.items[0].start, SAMPLE_PRIMARY);
	assert_int_equal(extents.items[1].start, SAMPLE_SECTORS - 1);
}

static void what_is_not_understood_is_not_started(UNUSED void **state)
{
	static const struct {
		uint32_t sector, offset;
		enum ddf_field field;
		uint64_t value;
		const char *words;
	} cases[] = {
		{ AT_VOLUMES, DDF_ROW_BYTES, VOLUME_ROW_STATE, DDF_RESHAPING, "reshaping" },
		{ AT_VOLUMES, DDF_ROW_BYTES, VOLUME_ROW_STATE, 0x40, "flags" },
		{ AT_VOLUMES, DDF_ROW_BYTES, VOLUME_ROW_STATE, DDF_DELETED, "deleted" },
		{ AT_VOLUMES, DDF_ROW_BYTES, VOLUME_ROW_INIT, 0xc2, "blocked" },
		{ AT_RECORDS + 2, 0, RECORD_LEVEL, 0x15, "no level" },
		{ AT_RECORDS + 2, 0, RECORD_SECTORS, 513, "size" },
		{ AT_RECORDS + 2, 0, RECORD_USED_SECTORS, 513, "overlaps" },
		{ AT_RECORDS + 3, 4 * SAMPLE_MEMBERS, DDF_FIELD(0, 8), 3600, "metadata" },
		{ AT_BAD_BLOCKS, 0, BAD_BLOCKS_COUNT, 1, "remapped" },
		{ 0, HEADER_REVISION_AT, DDF_FIELD(1, 1), '2', "revision 02.02.00" },
	};

	array_each (each, cases) {
		AUTO(rig_free) struct rig *rig = vendor_rig();

		for (uint32_t disk = 0; disk < 2; disk++)
			ddf_put(sample_at(&rig->images[disk], SAMPLE_PRIMARY, each->sector) + each->offset,
				each->field, each->value);
		seal_samples(rig);
		load(rig, 3);
		assert_non_null(strstr(rig->container.unknown.text[0] ? rig->container.unknown.text
								      : slots_of(&rig->container, 0).text,
				       each->words));
	}
}

/* As mdadm leaves it: disk 1 has failed, and disk 2, which serves the RAID5, has half of its part of the
 * mirror. */
static struct rig *hidden_rebuild_rig(void)
{
	struct rig *rig = vendor_rig();

	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++) {
		struct image *image = &rig->images[disk];

		if (disk == 1)
			continue;
		ddf_put(sample_at(image, SAMPLE_PRIMARY, 0), HEADER_SEQUENCE, 12);
		ddf_put(sample_row(image, AT_DISKS, 1), DISK_ROW_STATE, DDF_FAILED);
		ddf_put(sample_row(image, AT_VOLUMES, 0), VOLUME_ROW_STATE, DDF_DEGRADED);
	}
	sample_put_member(sample_record(&rig->images[0], 1), 1, sample_reference(2), 2048);
	ddf_put(sample_record(&rig->images[0], 1), RECORD_SEQUENCE, 4);
	memcpy(sample_record(&rig->images[2], 1), sample_record(&rig->images[0], 1), SAMPLE_RECORD_BYTES);
	seal_samples(rig);
	return rig;
}

static void a_rebuild_that_mdadm_hid_never_shows_as_whole(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = hidden_rebuild_rig();

	load(rig, ~0U);
	assert_slots(rig, 0, "Ur");
	load(rig, ~2U);
	assert_refused(rig, 0, "a rebuild was interrupted");
	/* Nor may the loss of the good half make the other look good. */
	assert_true(container_mark_failed(&rig->container, 0, false));
	store(rig, ~2U);
	load(rig, ~3U);
	assert_refused(rig, 0, "marked as failed");
}

static void halves_that_ran_apart_are_refused(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();

	for (int disk = 0; disk < 2; disk++) {
		load(rig, 1U << disk);
		assert_true(container_mark_failed(&rig->container, 1 - disk, true));
		store(rig, 1U << disk);
	}
	assert_true(read_disks(rig, ~0U, &rig->container) < 0);
	assert_true(code_is(rig->err.code, CODE_SPLIT));
}

static void so_is_a_replaced_disk_that_ran_alone(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();

	load(rig, ~2U);
	container_mark_failed(&rig->container, 1, true);
	assert_int_equal(container_begin_rebuild(&rig->container, 0, 1, 4, IGNORED), 0);
	assert_int_equal(container_remove_disk(&rig->container, 1, IGNORED), 0);
	store(rig, ~2U);
	load(rig, ~0U);
	load(rig, 2);
	container_mark_failed(&rig->container, 0, true);
	for (int i = 0; i < 3; i++)
		store(rig, 2);
	assert_true(read_disks(rig, ~0U, &rig->container) < 0);
	assert_true(code_is(rig->err.code, CODE_SPLIT));
}

static void a_newer_bystander_hides_no_failure(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();

	load(rig, 1);
	container_mark_failed(&rig->container, 1, true);
	container_mark_dirty(&rig->container, 0, true);
	store(rig, 1);
	load(rig, 0x10);
	for (int i = 0; i < 3; i++)
		store(rig, 0x10);
	load(rig, ~0U);
	assert_slots(rig, 0, "U_");
	assert_true(container_volume(&rig->container, 0)->is_dirty);
}

static void an_owed_resync_keeps_a_volume_dirty(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = vendor_rig();

	load(rig, ~0U);
	assert_true(container_mark_resync(&rig->container, 0, 100));
	assert_false(container_mark_dirty(&rig->container, 0, false));
	assert_int_equal(container_volume(&rig->container, 0)->resync_offset, 0);
	container_mark_resync(&rig->container, 0, RESYNC_DONE);
	assert_true(container_mark_dirty(&rig->container, 0, false));
}

/* A random walk, which knows of each volume the disks that hold its data. */
struct walk {
	struct rig *rig;
	struct random random;
	string_list whole; /* "VOLUME-UUID DISK" */
	uint32_t names;
};

static struct strbuf part_name(const struct container *container, const struct volume *volume, int disk)
{
	return strbuf("%s %s", uuid_text(&volume->uuid).text, container->disks.items[disk].identity);
}

static void add_disk(struct walk *walk)
{
	struct rig *rig = walk->rig;
	const size_t place = random_below(&walk->random, MOST_IMAGES);
	const struct container_site site = { DDF_RESERVED_SECTORS + random_between(&walk->random, 500, 9000),
					     DDF_SECTOR, "" };
	uint8_t bytes[32];

	random_bytes(&walk->random, bytes, sizeof(bytes));
	if (container_find_disk(&rig->container, rig->identities[place]) != NO_DISK)
		return;

	const int row = container_add_disk(&rig->container, &site, bytes, &rig->err);

	assert_true(row >= 0);
	image_free(&rig->images[place]);
	rig->images[place].sectors = site.sectors;
	STRING_SET(rig->identities[place], rig->container.disks.items[row].identity);
}

static void add_volume(struct walk *walk)
{
	static const struct shape shapes[] = {
		{ LEVEL_LINEAR, 0, 0, 2 },     { LEVEL_RAID0, 0, 8, 3 },      { LEVEL_RAID1, 0, 0, 2 },
		{ LEVEL_RAID1, 0, 0, 3 },      { LEVEL_RAID4, 0, 16, 3 },     { LEVEL_RAID5, 1, 8, 3 },
		{ LEVEL_RAID6, 10, 32, 4 },    { LEVEL_RAID10, 0x102, 8, 4 }, { LEVEL_RAID10, 0x102, 8, 3 },
		{ LEVEL_RAID10, 0x103, 8, 6 },
	};
	struct container *container = &walk->rig->container;
	struct volume request = { .shape = random_pick(&walk->random, shapes),
				  .used_sectors = random_below(&walk->random, 600),
				  .created = NOW };
	const uint32_t first = random_below(&walk->random, MOST_IMAGES);

	STRING_SET(request.name, strbuf("v%" PRIu32, walk->names++).text);
	for (uint32_t slot = 0; slot < request.shape.disks; slot++)
		list_add(&request.slots)->disk = (int)((first + slot) % container->disks.count);

	const int index = container_add_volume(
		container, &request, (uint8_t[32]){ 0, 0, (uint8_t)(walk->names >> 8), (uint8_t)walk->names },
		IGNORED);
	const struct volume *volume = index < 0 ? NULL : container_volume(container, (uint32_t)index);

	for (size_t i = 0; volume && i < request.slots.count; i++) {
		assert_true(shape_equal(&volume->shape, &request.shape));
		assert_int_equal(volume->slots.items[i].disk, request.slots.items[i].disk);
		assert_int_equal(volume->slots.items[i].state, SLOT_IN_SYNC);
		strings_add(&walk->whole, part_name(container, volume, request.slots.items[i].disk).text);
	}
	list_clear(&request.slots);
}

static void advance_rebuilds(struct walk *walk, const struct volume *volume, int disk)
{
	struct container *container = &walk->rig->container;
	const uint32_t index = volume->index;

	for (uint32_t slot = 0; slot < volume->slots.count; slot++) {
		if (volume->slots.items[slot].state == SLOT_REBUILDING && random_one_in(&walk->random, 2)) {
			strings_add(&walk->whole,
				    part_name(container, volume, volume->slots.items[slot].disk).text);
			assert_true(container_mark_rebuild(container, index, slot, RESYNC_DONE));
			assert_int_equal(volume->slots.items[slot].state, SLOT_IN_SYNC);
			return;
		}
		if (container_begin_rebuild(container, index, slot, disk, IGNORED) == 0) {
			assert_int_equal(container_volume(container, index)->slots.items[slot].state,
					 SLOT_REBUILDING);
			return;
		}
	}
}

static void take_step(struct walk *walk)
{
	struct container *container = &walk->rig->container;
	const uint32_t choice = random_below(&walk->random, 20);
	const int disk = (int)random_below(&walk->random, (uint32_t)container->disks.count);
	const struct volume *volume =
		container->volumes.count
			? &container->volumes
				   .items[random_below(&walk->random, (uint32_t)container->volumes.count)]
			: NULL;
	const size_t sound = list_sum(size_t, each, &container->disks, each->state != CONTAINER_DISK_FAILED);

	if (choice < 3 || sound < 4)
		add_disk(walk);
	else if (choice < 5 || !volume)
		add_volume(walk);
	else if (choice < 7)
		container_mark_failed(container, disk, choice == 5);
	else if (choice == 7)
		container_delete_volume(container, volume->index, IGNORED);
	else if (choice < 10)
		container_remove_disk(container, disk, IGNORED);
	else if (choice == 10)
		container_mark_resync(container, volume->index, RESYNC_DONE);
	else if (choice < 13)
		container_mark_dirty(container, volume->index, !volume->is_dirty);
	else
		advance_rebuilds(walk, volume, disk);
}

/* Neither to us nor to a reader that knows nothing of our notes may a disk that lacks data look in sync. */
static void assert_truthful(const struct walk *walk, const struct container *container)
{
	const struct ddf *ddf = container->codec;

	list_each (volume, &container->volumes) {
		assert_string_equal(volume->slots.count ? volume->unknown.text : "", "");
		list_each (slot, &volume->slots)
			if (slot->state == SLOT_IN_SYNC)
				assert_true(strings_contain(&walk->whole,
							    part_name(container, volume, slot->disk).text));
		list_each (record, &ddf->records)
			for (uint32_t member = 0; member < ddf_record_members(record->bytes); member++) {
				const int disk = ddf_find_reference(
					ddf,
					(uint32_t)ddf_get(record->bytes, DDF_FIELD(512 + 4 * member, 4)));

				if (disk != NO_DISK &&
				    ddf_record_is_of(record->bytes,
						     ddf_row(ddf, DDF_VOLUMES, volume->index)) &&
				    ddf_get(ddf_disk_row(ddf, disk), DISK_ROW_STATE) % 8 == DDF_ONLINE)
					assert_true(strings_contain(&walk->whole,
								    part_name(container, volume, disk).text));
			}
	}
}

static void assert_same(const struct container *a, const struct container *b)
{
	assert_int_equal(a->disks.count, b->disks.count);
	assert_int_equal(a->volumes.count, b->volumes.count);
	list_each (volume, &a->volumes) {
		const struct volume *other = container_volume(b, volume->index);

		assert_string_equal(volume->name, other->name);
		list_each (slot, &volume->slots) {
			/* Only its members hold a record, so it is gone when they are. */
			const struct volume_slot *twin =
				other->slots.count ? &other->slots.items[slot - volume->slots.items] : NULL;

			if (!twin || twin->disk == NO_DISK ||
			    (slot->state != SLOT_IN_SYNC && ddf_health(volume) == DDF_VOLUME_FAILED)) {
				assert_true(slot->state == SLOT_FAILED ||
					    ddf_health(volume) == DDF_VOLUME_FAILED);
				assert_int_not_equal(slot->state, SLOT_IN_SYNC);
				continue;
			}
			assert_int_equal(volume->is_dirty, other->is_dirty);
			assert_int_equal(volume->sectors, other->sectors);
			assert_int_equal(slot->state, twin->state);
			if (slot->state != SLOT_FAILED)
				assert_memory_equal(slot, twin, sizeof(*slot));
		}
	}
}

/* The disks before the chosen one are written whole. Of its writes since a flush, any sectors may be lost. */
static void cut_power(struct walk *walk)
{
	struct rig *rig = walk->rig;
	struct container_write writes[CONTAINER_MOST_WRITES];
	const size_t last = random_below(&walk->random, MOST_IMAGES);

	store(rig, (1U << last) - 1);

	const bool was_sound =
		rig->identities[last][0] &&
		ddf_get(image_sector(&rig->images[last], rig->images[last].sectors - 1), DDF_MAGIC);
	const size_t count = encode(rig, last, writes);
	const size_t reached = count ? random_below(&walk->random, (uint32_t)count) : 0;
	size_t flushed = 0;

	for (size_t i = 0; i < reached; i++)
		flushed = writes[i].then_flush ? i + 1 : flushed;
	for (size_t i = 0; i <= reached && count; i++) {
		for (size_t at = 0; at < writes[i].length; at += DDF_SECTOR)
			if (i < flushed || random_one_in(&walk->random, 2))
				image_write(&rig->images[last],
					    &(struct container_write){ writes[i].offset_bytes + at,
								       writes[i].data + at, DDF_SECTOR,
								       false });
	}
	if (was_sound) {
		AUTO(container_free) struct container copy = { 0 };

		assert_int_equal(image_decode(&rig->images[last], &copy, &(struct strbuf){ "" }),
				 SUPER_SOUND);
		assert_string_equal(copy.unknown.text, "");
	}
	load(rig, ~0U);
	assert_truthful(walk, &rig->container);
	/* As the metadata monitor does with a disk that has no metadata. */
	for (int disk = 0; (size_t)disk < rig->container.disks.count; disk++)
		if (!ddf_known_disk(rig->container.codec, ddf_reference(rig->container.codec, disk)))
			container_mark_failed(&rig->container, disk, true);
	store(rig, ~0U);
}

static void walk_on(struct walk *walk, int steps)
{
	for (int step = 0; step < steps; step++) {
		AUTO(container_free) struct container again = { 0 };

		take_step(walk);
		assert_truthful(walk, &walk->rig->container);
		if (random_one_in(&walk->random, 4))
			cut_power(walk);
		else
			store(walk->rig, ~0U);
		assert_int_equal(read_disks(walk->rig, ~0U, &again), 0);
		assert_same(&walk->rig->container, &again);
		assert_truthful(walk, &again);
	}
	strings_free(&walk->whole);
}

static void a_vendors_container_stays_truthful_through_changes_and_power_cuts(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 12; seed++) {
		AUTO(rig_free) struct rig *rig = vendor_rig();
		struct walk walk = { rig, random_start(seed), { 0 }, 0 };

		load(rig, ~0U);
		list_each (volume, &rig->container.volumes)
			list_each (slot, &volume->slots)
				strings_add(&walk.whole, part_name(&rig->container, volume, slot->disk).text);
		walk_on(&walk, 100);
	}
}

static void so_does_one_of_ours(UNUSED void **state)
{
	AUTO(rig_free) struct rig *rig = NEW(struct rig);
	struct walk walk = { rig, random_start(100), { 0 }, 0 };

	container_init(&rig->container, CONTAINER_DDF, DDF_SECTOR, "host", NOW, (uint8_t[32]){ 1 });
	while (rig->container.disks.count < 6)
		add_disk(&walk);
	store(rig, ~0U);
	walk_on(&walk, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_crc_is_that_of_mdadm),
		cmocka_unit_test(a_vendors_bytes_and_places_are_kept),
		cmocka_unit_test(a_dirty_mark_is_short_once_the_disk_is_up_to_date),
		cmocka_unit_test(a_damaged_copy_gives_way_to_the_other),
		cmocka_unit_test(only_sound_headers_are_erased),
		cmocka_unit_test(what_is_not_understood_is_not_started),
		cmocka_unit_test(a_rebuild_that_mdadm_hid_never_shows_as_whole),
		cmocka_unit_test(halves_that_ran_apart_are_refused),
		cmocka_unit_test(so_is_a_replaced_disk_that_ran_alone),
		cmocka_unit_test(a_newer_bystander_hides_no_failure),
		cmocka_unit_test(an_owed_resync_keeps_a_volume_dirty),
		cmocka_unit_test(a_vendors_container_stays_truthful_through_changes_and_power_cuts),
		cmocka_unit_test(so_does_one_of_ours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
