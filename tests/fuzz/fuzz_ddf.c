/*
 * The input damages a sound container, and then changes what is left. Each step is five bytes. One whose
 * first is below 0x80 sets a byte of the primary copy: the disks as a mask, the place, and the value. Any
 * other is a call. All damage but that of a mask with bit 5 gets right CRCs, which a fuzzer could not guess.
 */
#include "ddf_sample.h"
#include "fuzz.h"
#include "model/container_set.h"
#include "status/view_container.h"

#define STEP_BYTES 5
#define MOST_CALLS 24
#define UNSEALED 0x20
#define FIRST_CALL 0x80

static void damage(struct image *images, const uint8_t *data, size_t size, bool is_sealed)
{
	for (const uint8_t *step = data; step + STEP_BYTES <= data + size; step += STEP_BYTES)
		for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++)
			if (step[0] < FIRST_CALL && step[0] >> disk & 1 && !(step[0] & UNSEALED) == is_sealed)
				image_sector(&images[disk],
					     SAMPLE_PRIMARY +
						     step[1] % (is_sealed ? SAMPLE_COPY_SECTORS
									  : 40))[(step[2] * 256U + step[3]) %
										 DDF_SECTOR] = step[4];
}

/* What would be started lies on its disks, clear of the metadata. */
static void check_view(const struct container *container)
{
	must_be_printable(container->unknown.text);
	list_each (volume, &container->volumes) {
		must_be_printable(volume->unknown.text);
		if (volume->unknown.text[0])
			continue;
		must(shape_check(&volume->shape, IGNORED) == 0 && volume->slots.count == volume->shape.disks);
		must(volume->sectors &&
		     volume->sectors <= shape_array_sectors(&volume->shape, volume->used_sectors));
		list_each (slot, &volume->slots)
			must(slot->state == SLOT_FAILED ||
			     (slot->disk >= 0 && (size_t)slot->disk < container->disks.count &&
			      slot->data_offset + volume->used_sectors <=
				      container->disks.items[slot->disk].metadata.start));
	}
}

static void add_volume(struct container *container, const uint8_t *step)
{
	static const struct shape shapes[] = {
		{ LEVEL_RAID0, 0, 8, 2 },
		{ LEVEL_RAID1, 0, 0, 2 },
		{ LEVEL_RAID5, 2, 8, 3 },
		{ LEVEL_RAID10, 0x102, 8, 4 },
	};
	struct volume request = { .shape = shapes[step[1] % ARRAY_SIZE(shapes)], .used_sectors = step[2] };

	STRING_SET(request.name, strbuf("v%u", step[4]).text);
	for (uint32_t slot = 0; slot < request.shape.disks; slot++)
		list_add(&request.slots)->disk = (int)((step[3] + slot) % 7) - 1;
	container_add_volume(container, &request, (uint8_t[32]){ 0 }, IGNORED);
	list_clear(&request.slots);
}

static void call(struct container *container, const uint8_t *step)
{
	const uint32_t volume = step[1] % 5, slot = step[2] % 5;
	const int disk = step[3] % 7;

	switch (step[0] % 10) {
	case 0:
		container_mark_failed(container, disk, step[4] & 1);
		break;
	case 1:
		container_begin_rebuild(container, volume, slot, disk, IGNORED);
		break;
	case 2:
		container_mark_rebuild(container, volume, slot, RESYNC_DONE);
		break;
	case 3:
		container_mark_dirty(container, volume, step[4] & 1);
		break;
	case 4:
		container_mark_resync(container, volume, step[4] & 1 ? RESYNC_DONE : 0);
		break;
	case 5:
		container_remove_disk(container, disk, IGNORED);
		break;
	case 6:
		container_delete_volume(container, volume, IGNORED);
		break;
	case 7:
		container_rename_volume(container, volume, "renamed", IGNORED);
		break;
	case 8:
		container_add_disk(
			container,
			&(struct container_site){ DDF_RESERVED_SECTORS + 32U * step[4], DDF_SECTOR, "" },
			(uint8_t[32]){ 0 }, IGNORED);
		break;
	default:
		add_volume(container, step);
	}
}

/* What we write, we must be able to read. */
static void write_back(struct container *container, const device_list *devices, struct image *images)
{
	container_advance(container, 0);
	list_each (device, devices) {
		const struct container *copy = device_container(device);
		struct image *image = &images[device - devices->items];
		const int row =
			copy && copy->own_disk != NO_DISK
				? container_find_disk(container, copy->disks.items[copy->own_disk].identity)
				: NO_DISK;
		struct container_write writes[CONTAINER_MOST_WRITES];
		const size_t count = row != NO_DISK && container_same(copy, container)
					     ? container_encode(container, row, writes)
					     : 0;
		AUTO(container_free) struct container again = { 0 };

		/* Two images may claim one row, and only one's places are kept. */
		if (!count ||
		    list_any(other, devices,
			     other != device && device_container(other) &&
				     ((const struct ddf *)device_container(other)->codec)
						     ->disks.items->reference ==
					     ((const struct ddf *)copy->codec)->disks.items->reference))
			continue;
		for (size_t i = 0; i < count; i++)
			image_write(image, &writes[i]);
		must(image_decode(image, &again, &(struct strbuf){ "" }) == SUPER_SOUND);
		must(again.generation == container->generation &&
		     again.volumes.count == container->volumes.count);
	}
}

static void change(const struct container_set *set, const device_list *devices, struct image *images,
		   const uint8_t *data, size_t size)
{
	AUTO(container_free) struct container container = container_copy(&set->container);
	size_t calls = 0;

	check_view(&container);
	for (const uint8_t *step = data; step + STEP_BYTES <= data + size && calls < MOST_CALLS;
	     step += STEP_BYTES)
		if (step[0] >= FIRST_CALL) {
			calls++;
			call(&container, step);
			check_view(&container);
		}
	write_back(&container, devices, images);
}

int fuzz_ddf(const uint8_t *data, size_t size)
{
	AUTO_FREE struct image *images = xalloc(SAMPLE_DISKS, sizeof(*images));
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(container_set_free) struct container_set set = { 0 };
	AUTO(text_free) struct text out = { 0 };
	const struct container *like = NULL;

	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++)
		sample_make(&images[disk], disk);
	damage(images, data, size, true);
	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++)
		sample_seal(&images[disk]);
	damage(images, data, size, false);
	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++) {
		struct device *device = list_add(&devices);
		struct found_container found = { 0 };

		found.verdict = image_decode(&images[disk], &found.copy, &found.why);
		if (found.verdict == SUPER_ABSENT)
			continue;
		device->container = xmemdup(&found, sizeof(found));
		like = like ?: device_container(device);
		check_view(&found.copy);
		if (!disk) {
			show_found_container(&out, &(struct style){ 0 }, &found);
			json_object_put(json_found_container(&found));
		}
	}
	if (like && container_set_scan(&devices, like, false, &set, IGNORED) == 0) {
		show_container_set(&out, &(struct style){ 0 }, &set, NULL);
		change(&set, &devices, images, data, size);
	}
	must_be_printable(text_string(&out));
	for (uint32_t disk = 0; disk < SAMPLE_DISKS; disk++)
		image_free(&images[disk]);
	return 0;
}
