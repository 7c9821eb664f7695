#include "block/probe.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/disk.h"
#include "block/probe_batch.h"
#include "block/probe_container.h"
#include "block/stall.h"
#include "os/file.h"
#include "os/parallel.h"

/* 1.1 and 1.2 lie side by side, and share a read. */
static const struct {
	size_t read;
	uint32_t start;
} places[SUPER_VERSIONS] = {
	[SUPER_1_1] = { 0, 0 },
	[SUPER_1_2] = { 0, SUPER_BYTES },
	[SUPER_0_90] = { 1, 2 * SUPER_BYTES },
	[SUPER_1_0] = { 2, 3 * SUPER_BYTES },
};

/* The read of the 1.0 place goes on to the end of the device, where firmware RAID has its signatures. */
#define TAIL_READ 2
#define TAIL_EXTRA_BYTES (2 * SUPER_BYTES)

struct probe {
	struct device **devices;
	struct batch_item *items;
};

/* Members with checksums have metadata 1.2, and no read is risked on any other block. */
static bool place_of(enum super_version version, const struct disk *disk, uint64_t *sector)
{
	return (!disk_checksums(disk) || version == SUPER_1_2) && super_place(version, disk->sectors, sector);
}

static struct batch_item item_for(const struct disk *disk)
{
	struct batch_item item = { .disk = disk };

	for (enum super_version version = 0; version < SUPER_VERSIONS; version++) {
		struct batch_read *read = &item.reads[places[version].read];
		uint64_t sector = 0;

		if (!place_of(version, disk, &sector))
			continue;
		if (!read->length)
			*read = (struct batch_read){ .offset_bytes = BYTES(sector),
						     .start = places[version].start };
		read->length += SUPER_BYTES;
	}
	/* The ownership block lies before a 1.2 superblock. */
	if (item.reads[0].length && disk_checksums(disk))
		item.reads[0] = (struct batch_read){ .length = OWNERSHIP_BYTES + SUPER_BYTES };
	if (item.reads[TAIL_READ].length)
		item.reads[TAIL_READ].extra = TAIL_EXTRA_BYTES;
	return item;
}

static int likeliest_first(const void *left, const void *right)
{
	const struct found_super *a = left;
	const struct found_super *b = right;

	return COMPARE(b->verdict, a->verdict) ?: COMPARE(b->super.created, a->super.created) ?:
		       COMPARE(b->super.updated, a->super.updated) ?:
		       COMPARE(b->super.version, a->super.version);
}

static void add_super(struct device *device, enum super_version version, const uint8_t bytes[BATCH_BYTES])
{
	const uint8_t *block = bytes + places[version].start;
	struct found_super found;

	found.why.text[0] = '\0';
	found.verdict = super_decode(block, version, device->disk.sectors, &found.super, &found.why);
	if (found.verdict == SUPER_ABSENT)
		return;
	found.super.version = version;
	found.super.is_shared = version == SUPER_1_2 &&
				ownership_decode(bytes, &found.super.device_uuid, &(struct ownership){ 0 });
	/* Each is large and nearly always alone, so the list gets no room to spare. */
	device->supers.capacity = device->supers.count + 1;
	device->supers.items = xresize(device->supers.items, device->supers.capacity, sizeof(found));
	device->supers.items[device->supers.count++] = found;
}

/* Whoever has opened it with integritysetup uses that mapping as the member. */
static bool takes_checksums(struct disk *disk, const uint8_t header[INTEGRITY_HEADER_BYTES])
{
	struct integrity integrity;

	if (disk_checksums(disk) || !integrity_decode(header, &integrity) ||
	    !integrity_data_sectors(&integrity, disk->sectors) ||
	    (disk->number && disk_has_foreign_mapping(disk->name)))
		return false;
	*disk = disk_through(disk, &integrity);
	if (disk->number)
		STRING_SET(disk->checksums.mapping, disk_mapping(disk->name).text);
	return true;
}

static void decode(size_t index, const uint8_t bytes[BATCH_BYTES], void *argument)
{
	const struct probe *probe = argument;
	struct device *device = probe->devices[index];
	const struct batch_read *tail = &probe->items[index].reads[TAIL_READ];
	int error = 0;

	list_clear(&device->supers);
	device_forget_container(device);
	/* A scan knows sizes only in whole KiB. */
	device->fingerprint = HASH_START + device->disk.sectors / 2;
	for (enum super_version version = 0; version < SUPER_VERSIONS; version++) {
		const int read_error = probe->items[index].reads[places[version].read].error;
		uint64_t sector = 0;

		error = error ?: read_error;
		if (read_error || !place_of(version, &device->disk, &sector))
			continue;
		/* A heartbeat is no change. */
		if (version != SUPER_1_1 || !ownership_may_replace(bytes))
			device->fingerprint =
				probe_hash(device->fingerprint, bytes + places[version].start, SUPER_BYTES);
		add_super(device, version, bytes);
	}
	list_sort(&device->supers, likeliest_first);
	/* A header beside a sound superblock is left over, or is the data of a mirror that has the checksums.
	 */
	if (!probe->items[index].reads[0].error && !device_super(device, NULL) &&
	    takes_checksums(&device->disk, bytes)) {
		list_clear(&device->supers);
		return;
	}
	/* A bad sector where another version would lie takes nothing from a member. */
	device->read_error = device_super(device, NULL) && error != ETIMEDOUT ? 0 : error;
	if (device->read_error == ETIMEDOUT)
		list_clear(&device->supers);
	else if (!tail->error && container_signature_in(bytes + tail->start, tail->length + tail->extra))
		probe_container(device);
}

/* A bad sector behind a 1.0 superblock must not hide it. */
static void retry_without_tail(struct device *device, struct batch_item *item)
{
	struct batch_read *tail = &item->reads[TAIL_READ];

	if (!device->read_error || !tail->extra || (tail->error != EIO && tail->error != ENODATA) ||
	    item->reads[0].error)
		return;
	tail->extra = 0;
	batch_run(item, 1, decode, &(struct probe){ &device, item });
}

static void probe_each(struct device **devices, size_t count)
{
	AUTO_FREE struct batch_item *items = xalloc(count, sizeof(*items));

	for (size_t i = 0; i < count; i++)
		items[i] = item_for(&devices[i]->disk);
	batch_run(items, count, decode, &(struct probe){ devices, items });
	for (size_t i = 0; i < count; i++)
		retry_without_tail(devices[i], &items[i]);
}

void probe_supers(struct device *devices, size_t count)
{
	AUTO_FREE struct device **chosen = xalloc(count, sizeof(struct device *));
	size_t again = 0;

	for (size_t i = 0; i < count; i++) {
		chosen[i] = &devices[i];
		devices[i].disk = disk_bare(&devices[i].disk);
	}
	probe_each(chosen, count);
	for (size_t i = 0; i < count; i++)
		if (disk_checksums(&devices[i].disk))
			chosen[again++] = &devices[i];
	if (again)
		probe_each(chosen, again);
}

bool probe_lost_header(const struct disk *disk, const struct uuid *array)
{
	const struct integrity usual =
		integrity_design(CHECKSUMS_BITMAP, 0, disk->sectors, disk->block_bytes);
	uint8_t header[INTEGRITY_HEADER_BYTES];

	if (disk_checksums(disk) || disk->block_bytes > INTEGRITY_LARGEST_BLOCK ||
	    probe_read(disk, 0, header, sizeof(header)) < 0 || integrity_is_foreign(header))
		return false;

	AUTO(device_free) struct device device = { .disk = disk_through(disk, &usual) };

	probe_each(&(struct device *){ &device }, 1);
	return device_super(&device, array);
}

void probe_supers_untimed(struct device *device)
{
	AUTO_CLOSE int fd = probe_open(&device->disk);
	struct batch_item item = item_for(&device->disk);
	AUTO_FREE uint8_t *bytes = xalloc_aligned(BATCH_BYTES);

	/* One after another: udev runs many of us at once, and threads would cost more than they save. */
	array_each (read, item.reads)
		if (read->length)
			read->error = fd < 0 ? -fd : -batch_read_open(fd, &device->disk, read, bytes);
	stall_note_answer(&device->disk);
	decode(0, bytes, &(struct probe){ &device, &item });
	retry_without_tail(device, &item);
	if (disk_checksums(&device->disk))
		probe_supers(device, 1);
}

static void take_nothing(UNUSED size_t index, UNUSED const uint8_t bytes[BATCH_BYTES], UNUSED void *argument)
{
}

/* A disk that died while idle shows nothing in sysfs until it is asked. */
int probe_members(const struct array *array, struct error *err)
{
	AUTO_FREE struct batch_item *items = xalloc(array->members.count + 1, sizeof(*items));
	size_t count = 0;

	TRY(stall_await(array->node, err));
	list_each (member, &array->members)
		if (!member->disk.gone && member->state != MEMBER_FAULTY && member->state != MEMBER_REPLACED)
			items[count++] =
				(struct batch_item){ .disk = &member->disk, .reads[0].length = SUPER_BYTES };
	batch_run(items, count, take_nothing, NULL);
	for (size_t i = 0; i < count; i++)
		if (items[i].reads[0].error == ETIMEDOUT)
			return stall_error(items[i].disk, array->node, err);
	return 0;
}
