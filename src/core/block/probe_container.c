#include "block/probe_container.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "block/probe_batch.h"
#include "block/stack.h"

struct source {
	const struct disk *disk;
	int fd; /* negative: open the disk for each read, within the time limit */
	uint64_t hash;
	bool timed_out;
};

struct container_site probe_site(const struct disk *disk)
{
	struct container_site site = { .sectors = disk->sectors, .block_bytes = disk->block_bytes };
	const bool by_name = streq(getenv("IMSM_DEVNAME_AS_SERIAL") ?: "", "1");

	STRING_SET(site.serial, by_name ? disk->path : disk->serial);
	return site;
}

bool disk_may_hold_container(const struct disk *disk)
{
	if (!disk->number)
		return true;
	if (disk->whole != disk->number || after_prefix(disk->name, "md"))
		return false;
	/* kpartx names its partitions so. */
	return !after_prefix(disk->name, "dm-") ||
	       !after_prefix(stack_attribute(disk->name, "dm/uuid").text, "part");
}

bool container_signature_in(const uint8_t *tail, size_t length)
{
	static const char *const signatures[] = { "Intel Raid ISM Cfg Sig. ", "\xde\x11\xde\x11" };

	for (size_t at = 0; at + SECTOR_BYTES <= length; at += SECTOR_BYTES)
		array_each (signature, signatures)
			if (memcmp(tail + at, *signature, strlen(*signature)) == 0)
				return true;
	return false;
}

static int read_source(void *argument, uint64_t offset_bytes, void *buffer, size_t length)
{
	struct source *source = argument;

	if (source->timed_out)
		return -ETIMEDOUT;

	const int result = source->fd < 0
				   ? probe_read(source->disk, offset_bytes, buffer, length)
				   : probe_read_open(source->fd, source->disk, offset_bytes, buffer, length);

	source->timed_out = result == -ETIMEDOUT;
	if (result == 0)
		source->hash = probe_hash(source->hash, buffer, length);
	return result;
}

enum super_verdict probe_container_open(int fd, const struct disk *disk, enum container_format format,
					struct container *copy, struct strbuf *why)
{
	const struct container_site site = probe_site(disk);
	struct source source = { .disk = disk, .fd = fd };

	return container_decode(format, &site, &(struct container_reader){ read_source, &source }, copy, why);
}

/* One format's tool may have left the other's metadata behind. */
static bool is_likelier(const struct found_container *a, const struct found_container *b)
{
	return (COMPARE(a->verdict, b->verdict) ?: COMPARE(a->copy.created, b->copy.created)) > 0;
}

void probe_container(struct device *device)
{
	struct disk exact = device->disk;
	struct source source = { .disk = &exact, .fd = -1, .hash = device->fingerprint };
	struct found_container best = { .verdict = SUPER_ABSENT };

	/* A scan knows neither the last sector of a disk nor its serial number. */
	if (exact.number && disk_by_path(device->disk.path, &exact, IGNORED) < 0)
		return;
	if (!disk_may_hold_container(&exact))
		return;
	for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++) {
		struct found_container found = { .site = probe_site(&exact) };

		found.verdict = container_decode(format, &found.site,
						 &(struct container_reader){ read_source, &source },
						 &found.copy, &found.why);
		if (is_likelier(&found, &best)) {
			container_free(&best.copy);
			best = found;
		} else {
			container_free(&found.copy);
		}
	}
	if (source.timed_out) {
		container_free(&best.copy);
		list_clear(&device->supers);
		device->read_error = ETIMEDOUT;
	} else if (best.verdict != SUPER_ABSENT) {
		device->container = xmemdup(&best, sizeof(best));
		device->fingerprint = source.hash;
		/* A bad sector where an md superblock would lie takes nothing from this copy. */
		if (best.verdict != SUPER_DAMAGED)
			device->read_error = 0;
	}
}
