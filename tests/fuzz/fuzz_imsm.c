/* IMSM metadata, the changes that can be made to it, and the firmware's option ROM. */
#include "fuzz.h"

#include "base/units.h"
#include "format/imsm_platform.h"
#include "imsm_input.h"
#include "reshape/plan_units.h"

#define TAIL_BYTES (68 * KIB + 4 * KIB)

struct image {
	struct container_site site;
	uint8_t tail[TAIL_BYTES];
};

static uint8_t *place_of(struct image *image, uint64_t offset_bytes, size_t length)
{
	const uint64_t start = BYTES(image->site.sectors) - TAIL_BYTES;

	must(offset_bytes >= start && offset_bytes + length <= start + TAIL_BYTES);
	must((offset_bytes | length) % image->site.block_bytes == 0);
	return image->tail + (offset_bytes - start);
}

static int read_image(void *image, uint64_t offset_bytes, void *buffer, size_t length)
{
	memcpy(buffer, place_of(image, offset_bytes, length), length);
	return 0;
}

static enum super_verdict decode(struct image *image, struct container *copy)
{
	struct strbuf why;
	const enum super_verdict verdict = container_decode(
		CONTAINER_IMSM, &image->site, &(struct container_reader){ read_image, image }, copy, &why);

	must_be_printable(why.text);
	return verdict;
}

static void fill_image(struct image *image, const struct imsm_input *input, const uint8_t *data, size_t size)
{
	const size_t block = image->site.block_bytes;
	AUTO_FREE uint32_t *words = xalloc(1, 64 * KIB);
	uint8_t *anchor = image->tail + TAIL_BYTES - 2 * block;
	uint32_t sum = 0;

	memcpy(words, data, MIN(size, 64 * KIB));

	const size_t length = MIN(MAX(le32toh(words[9]), 1), 64 * KIB),
		     rest = (size_t)round_up(length, block) - block;

	for (size_t i = 0; i < length / 4; i++)
		sum += i == 8 ? 0 : le32toh(words[i]);
	if (!(input->flags & INPUT_KEEPS_CHECKSUM))
		words[8] = htole32(sum);
	memcpy(anchor, words, block);
	memcpy(anchor - rest, (uint8_t *)words + block, rest);
	memcpy(anchor + block, input->record, sizeof(input->record));
}

static void check_reshape(const struct container *container, const struct volume *volume)
{
	struct unit_reshape units;

	if (unit_reshape_of(container, volume, &units, IGNORED) < 0)
		return;

	const uint64_t next = units.record.unit + units.record.is_in_copy_area;

	must(next <= units.count && unit_safe_limit(&units, next) <= units.count);
	must(units.record.copy_area >= units.data_offset + volume->used_sectors);
	must(unit_bytes(&units, units.record.unit) <= unit_stride(&units));
	must(unit_next_start(&units, next) >= next);
}

/* Whatever may be started must be something that md can run. */
static void check(const struct container *container)
{
	must_be_printable(container->unknown.text);
	list_each (volume, &container->volumes) {
		must_be_printable(volume->unknown.text);
		list_each (slot, &volume->slots)
			must(slot->disk >= 0 && (size_t)slot->disk < container->disks.count);
		if (volume->unknown.text[0])
			continue;
		must(shape_check(&volume->shape, IGNORED) == 0 &&
		     shape_check(&volume->new_shape, IGNORED) == 0);
		must(volume->slots.count == volume->new_shape.disks);
		must(volume->sectors <= shape_array_sectors(&volume->shape, volume->used_sectors));
		list_each (slot, &volume->slots)
			must(slot->recovery_offset <= volume->used_sectors);
		if (volume->reshaping)
			check_reshape(container, volume);
	}
}

static void add_volume(struct container *container, uint8_t choice, struct error *err)
{
	struct volume request = { .name = "new",
				  .shape = { LEVEL_RAID0, 0, 8, 0 },
				  .used_sectors = 2048 * (uint64_t)choice };

	list_each (disk, &container->disks)
		if (disk->state != CONTAINER_DISK_FAILED)
			list_add(&request.slots)->disk = (int)(disk - container->disks.items);
	request.shape.disks = (uint32_t)request.slots.count;
	container_add_volume(container, &request, (const uint8_t[32]){ choice }, err);
	list_clear(&request.slots);
}

static void reshape(struct container *container, uint32_t index, int row, uint8_t choice, struct error *err)
{
	const struct volume *volume = container_volume(container, index);
	struct shape to = volume ? volume->shape : (struct shape){ 0 };

	if (choice & 8)
		to.chunk_sectors = 4U << choice % 8;
	to.disks += choice >> 4 & 1;
	to.level = choice & 32 ? LEVEL_RAID5 : to.level;
	if (choice & 64)
		imsm_awaits_disks(container, index, &to);
	imsm_begin_reshape(container, index, &to, &row, (size_t)row < container->disks.count, err);
}

static void change(struct container *container, const uint8_t order[3])
{
	const uint32_t volume = order[0] >> 5, slot = order[1] >> 4;
	const int row = order[1] % 16;
	const uint64_t offset = order[2] ? 512 * (uint64_t)order[2] : RESYNC_DONE;
	const struct container_site site = { 131072, container->block_bytes, { (char)order[2] } };
	const uint8_t random[32] = { order[2] };
	struct error err = { 0 };

	switch (order[0] % 32) {
	case 1:
		container_mark_dirty(container, volume, order[2] & 1);
		break;
	case 2:
		container_mark_resync(container, volume, offset);
		break;
	case 3:
		container_mark_rebuild(container, volume, slot, offset);
		break;
	case 4:
		container_mark_failed(container, row, order[2] & 1);
		break;
	case 5:
		container_set_bad_blocks(container, row,
					 &(extent_list){ &(struct extent){ slot, offset }, 1, 0 });
		break;
	case 6:
		container_add_disk(container, &site, random, &err);
		break;
	case 7:
		container_remove_disk(container, row, &err);
		break;
	case 8:
		container_begin_rebuild(container, volume, slot, row, &err);
		break;
	case 9:
		add_volume(container, order[2], &err);
		break;
	case 10:
		container_delete_volume(container, volume, &err);
		break;
	case 11:
		container_rename_volume(container, volume, site.serial, &err);
		break;
	case 12:
		container_set_consistency(container, volume, order[2] % 4, &err);
		break;
	case 13:
		container_renew_uuid(container, random, &err);
		break;
	case 14:
		reshape(container, volume, row, order[2], &err);
		break;
	case 15:
		imsm_end_reshape(container, volume, &err);
		break;
	case 16:
		imsm_cancel_reshape(container, volume, &err);
		break;
	case 17:
		imsm_take_over(container, volume, order[2] & 1 ? LEVEL_RAID10 : LEVEL_RAID0, &err);
		break;
	case 18:
		imsm_resize(container, volume, 2048 * (uint64_t)order[2], &err);
		break;
	default:
		break;
	}
	must_be_printable(err.message);
}

/* What we write we can read, and it merges with the copy that it came from. */
static void write_and_merge(struct container *container, const struct container *first, int row,
			    struct image *image)
{
	struct container_write writes[CONTAINER_MOST_WRITES];
	AUTO(container_free) struct container again = { 0 }, merged = { 0 };
	int rows[2];

	if (!container_encode(container, row, writes))
		return;
	image->site.sectors = container->disks.items[row].sectors;
	STRING_SET(image->site.serial, container->disks.items[row].identity);
	if (image->site.sectors < SECTORS(TAIL_BYTES))
		return;
	memcpy(place_of(image, writes[0].offset_bytes, writes[0].length), writes[0].data, writes[0].length);
	must(decode(image, &again) >= SUPER_TRUNCATED);
	must(!imsm_of(container)->disks.items[row].is_listed ||
	     again.volumes.count == container->volumes.count);
	if (container_merge((const struct container *[]){ first, &again }, 2, &merged, rows, IGNORED) == 0)
		check(&merged);
}

int fuzz_imsm(const uint8_t *data, size_t size)
{
	AUTO_FREE struct image *image = NEW(struct image);
	AUTO(container_free) struct container copy = { 0 }, container = { 0 };
	struct imsm_input input;
	struct imsm_table table = imsm_table_for_nvme();
	int row;

	imsm_table_from_rom(data, size, 0x2822, &table);
	must(imsm_default_chunk(&table));
	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	image->site = (struct container_site){ UINT64_C(131072) << input.size_shift % 24,
					       input.flags & INPUT_4KN ? 4096 : 512, "" };
	memcpy(image->site.serial, input.serial, sizeof(input.serial));
	fill_image(image, &input, data + sizeof(input), size - sizeof(input));
	if (decode(image, &copy) < SUPER_TRUNCATED)
		return 0;
	check(&copy);

	AUTO(extents_free) extent_list erased = container_erase_extents(&copy);

	place_of(image, BYTES(erased.items[0].start), (size_t)BYTES(erased.items[0].length));
	if (container_merge((const struct container *[]){ &copy }, 1, &container, &row, IGNORED) < 0)
		return 0;
	array_each (order, input.changes) {
		change(&container, *order);
		check(&container);
	}
	imsm_table_check(&table, &container, 0, IGNORED);
	container_advance(&container, 0);
	write_and_merge(&container, &copy, input.flags >> 4, image);
	return 0;
}
