#include "engine/ownership_io.h"

#include "base/units.h"
#include "block/disk.h"
#include "os/file.h"

#include <fcntl.h>

int ownership_open(struct ownership_site *site, const struct disk *disk, int flags)
{
	const struct disk bare = disk_bare(disk);
	AUTO_FREE uint8_t *header = xalloc_aligned(INTEGRITY_HEADER_BYTES);
	struct integrity integrity;

	*site = (struct ownership_site){ .fd = disk_open(&bare, flags | (bare.number ? O_DIRECT : 0)) };
	TRY(site->fd);
	site->offset_bytes = bare.number == bare.whole ? BYTES(bare.start_sector) : 0;
	if (read_at(site->fd, header, INTEGRITY_HEADER_BYTES, site->offset_bytes) == 0 &&
	    integrity_decode(header, &integrity))
		site->offset_bytes += integrity_place(&integrity, 0);
	return 0;
}

int ownership_read(struct ownership_site *site)
{
	AUTO_FREE uint8_t *blocks = xalloc_aligned(OWNERSHIP_BYTES + SUPER_BYTES);
	struct super super;
	struct strbuf why;

	site->is_marked = site->may_replace = false;
	TRY(read_at(site->fd, blocks, OWNERSHIP_BYTES + SUPER_BYTES, site->offset_bytes));
	/* A superblock that is being written may be read torn, but its UUIDs stay as they are. */
	if (super_decode(blocks + OWNERSHIP_BYTES, SUPER_1_2, UINT32_MAX, &super, &why) == SUPER_ABSENT)
		return -ENODATA;
	site->array = super.uuid;
	site->device = super.device_uuid;
	site->is_marked = ownership_decode(blocks, &site->device, &site->record);
	site->may_replace = ownership_may_replace(blocks);
	return 0;
}

int ownership_write(const struct ownership_site *site, const struct ownership *record)
{
	AUTO_FREE uint8_t *block = xalloc_aligned(OWNERSHIP_BYTES);

	ownership_encode(record, &site->device, block);
	return write_at(site->fd, block, OWNERSHIP_BYTES, site->offset_bytes);
}

void ownership_close(struct ownership_site *site)
{
	close_fd(&site->fd);
}
