/* Whether a device with no signature is blank. Encrypted data, for one, has none. */
#include "base/units.h"
#include "block/disk.h"
#include "block/mapping.h"
#include "block/probe.h"
#include "block/zero.h"

#define SAMPLES 32
#define SAMPLE_SECTORS SECTORS(16 * KIB)
/* Most things are written from the start. */
#define FIRST_SAMPLE_SECTORS SECTORS(256 * KIB)

/* Erased flash and a tested disk repeat some other byte than zero. A bad sector is no sign of data. */
static bool is_blank_at(const struct disk *disk, struct extent sample)
{
	const size_t length = (size_t)BYTES(sample.length);
	AUTO_FREE uint8_t *bytes = xalloc(length, 1);
	struct disk lower;

	if (probe_read(disk, BYTES(sample.start), bytes, length) < 0 ||
	    bytes_are_all(bytes, length, bytes[0]))
		return true;

	/* What was never written reads as noise through encryption. */
	const struct mapped_place place = mapping_place(disk->name, sample.start);

	sample.start = place.sector;
	return place.device && disk_by_number(place.device, &lower) && is_blank_at(&lower, sample);
}

void probe_samples(struct device *device)
{
	const struct disk *disk = &device->disk;
	const uint64_t last = disk->sectors - MIN(disk->sectors, SAMPLE_SECTORS);

	if (device->contents.count || device->read_error || device->holder.text[0] || !last)
		return;
	device->zeroes_itself = disk_zeroes_itself(disk);
	device->has_unknown_data =
		!is_blank_at(disk, (struct extent){ 0, MIN(FIRST_SAMPLE_SECTORS, disk->sectors) });
	for (uint64_t i = 1; i <= SAMPLES && !device->has_unknown_data; i++)
		device->has_unknown_data = !is_blank_at(
			disk, (struct extent){
				      round_down(i == SAMPLES ? last : last / SAMPLES * i, SECTORS(4 * KIB)),
				      SAMPLE_SECTORS });
}
