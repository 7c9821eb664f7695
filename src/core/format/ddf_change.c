/* Making a DDF container, and changing its disks. */
#include "base/units.h"
#include "format/ddf_codec.h"

/* The sizes that mdadm gives a new container. */
#define MOST_DISKS 1023
#define MOST_VOLUMES 255
#define MOST_RECORDS 64
#define RECORD_SECTORS_OF_NEW 7

#define VENDOR_BYTES 8
#define PRODUCT_BYTES 16

void ddf_put_text(uint8_t *bytes, size_t length, const char *text, int padding)
{
	memset(bytes, padding, length);
	memcpy(bytes, text, strnlen(text, length));
}

void ddf_invent_guid(uint8_t guid[DDF_GUID_BYTES], int64_t now, const uint8_t random[4])
{
	ddf_put_text(guid, DDF_GUID_BYTES, DDF_MD_VENDOR "\xde\xad\xbe\xef", 0);
	ddf_put(guid, VOLUME_ROW_CREATED, (uint64_t)(now - DDF_EPOCH));
	ddf_put(guid, VOLUME_ROW_RANDOM, ddf_get(random, DDF_MAGIC));
}

static void put_section(uint8_t *header, enum ddf_section section, uint64_t offset, uint64_t sectors)
{
	uint8_t *pair = header + HEADER_SECTIONS_AT + 8 * (size_t)section;

	ddf_put(pair, SECTION_OFFSET, offset);
	ddf_put(pair, SECTION_SECTORS, sectors);
}

static void init_header(uint8_t *header, int64_t now, const uint8_t random[32])
{
	static const uint32_t sectors[] = {
		[DDF_CONTROLLER] = 1,
		[DDF_DISKS] = (MOST_DISKS + 1) * DDF_ROW_BYTES / DDF_SECTOR,
		[DDF_VOLUMES] = (MOST_VOLUMES + 1) * DDF_ROW_BYTES / DDF_SECTOR,
		[DDF_RECORDS] = (MOST_RECORDS + 1) * RECORD_SECTORS_OF_NEW,
		[DDF_OWN] = 1,
	};
	uint64_t offset = 1;

	memset(header, 0xff, DDF_SECTOR);
	ddf_put(header, DDF_MAGIC, DDF_MAGIC_HEADER);
	ddf_invent_guid(header + DDF_GUID_AT, now, random);
	ddf_put_text(header + HEADER_REVISION_AT, strlen("01.02.00"), "01.02.00", 0);
	ddf_put(header, HEADER_SEQUENCE, 1);
	ddf_put(header, HEADER_TIME, (uint64_t)(now - DDF_EPOCH));
	ddf_put(header, HEADER_OPEN, 0);
	ddf_put(header, HEADER_FOREIGN, 0);
	ddf_put(header, HEADER_MOST_DISKS, MOST_DISKS);
	ddf_put(header, HEADER_MOST_VOLUMES, MOST_VOLUMES);
	ddf_put(header, HEADER_MOST_RECORDS, MOST_RECORDS);
	ddf_put(header, HEADER_RECORD_SECTORS, RECORD_SECTORS_OF_NEW);
	ddf_put(header, HEADER_MOST_MEMBERS, MOST_GROUP_MEMBERS);
	for (enum ddf_section section = 0; section <= DDF_OWN; offset += sectors[section++])
		put_section(header, section, offset, sectors[section]);
}

static void init_controller(uint8_t *controller, const char *host)
{
	const size_t shown = MIN(strlen(host), DDF_GUID_BYTES - VENDOR_BYTES);

	ddf_put(controller, DDF_MAGIC, DDF_MAGIC_CONTROLLER);
	ddf_put_text(controller + DDF_GUID_AT, DDF_GUID_BYTES, DDF_MD_VENDOR, ' ');
	ddf_put_text(controller + DDF_GUID_AT + DDF_GUID_BYTES - shown, shown, host, ' ');
	ddf_put(controller, CONTROLLER_PCI_IDS, UINT64_C(0xdeadbeef00000000));
	ddf_put_text(controller + CONTROLLER_PRODUCT_AT, PRODUCT_BYTES, "mdkeep", ' ');
	if (*host)
		string_copy((char *)controller + CONTROLLER_HOST_AT, DDF_SECTOR - CONTROLLER_HOST_AT, host);
}

static void count_rows(struct ddf *ddf, enum ddf_section table)
{
	uint32_t used = 0;

	for (uint32_t row = 0; row < ddf_table_rows(ddf, table); row++)
		used += ddf_row_is_used(ddf, table, row);
	ddf_put(ddf->shared[table], TABLE_USED, used);
}

int ddf_finish(struct container *container, int result)
{
	struct ddf *ddf = container->codec;
	const bool is_all_known = ddf_has_all_records(ddf);

	ddf_list_rows(ddf);
	count_rows(ddf, DDF_DISKS);
	count_rows(ddf, DDF_VOLUMES);
	for (int disk = 0; (size_t)disk < ddf->rows.count; disk++) {
		uint8_t *row = ddf_disk_row(ddf, disk);

		if (is_all_known && ddf_has(row, DISK_ROW_TYPE, DDF_IN_VOLUME) && !ddf_row_has_failed(row) &&
		    !ddf_count_uses(ddf, ddf_reference(ddf, disk))) {
			ddf_change_bits(row, DISK_ROW_TYPE, DDF_IN_VOLUME, DDF_GLOBAL_SPARE);
			ddf_change_bits(row, DISK_ROW_STATE, DDF_REBUILDING, DDF_ONLINE);
		}
	}
	ddf->revision++;
	ddf_build_view(container);
	ddf_record_health(container);
	return result;
}

void ddf_init(struct container *container, const char *host, int64_t now, const uint8_t random[32])
{
	struct ddf *ddf = NEW(struct ddf);

	container->codec = ddf;
	init_header(ddf->header, now, random);
	ddf_allocate(ddf);
	init_controller(ddf->shared[DDF_CONTROLLER], host ?: "");
	ddf_put(ddf->shared[DDF_DISKS], DDF_MAGIC, DDF_MAGIC_DISKS);
	ddf_put(ddf->shared[DDF_DISKS], TABLE_MOST, MOST_DISKS);
	ddf_put(ddf->shared[DDF_VOLUMES], DDF_MAGIC, DDF_MAGIC_VOLUMES);
	ddf_put(ddf->shared[DDF_VOLUMES], TABLE_MOST, MOST_VOLUMES);
	ddf_finish(container, 0);
}

int ddf_take_row(const struct ddf *ddf, enum ddf_section table, struct error *err)
{
	for (uint32_t row = 0; row < ddf_table_rows(ddf, table); row++)
		if (!ddf_row_is_used(ddf, table, row)) {
			memset(ddf_row(ddf, table, row), 0xff, DDF_ROW_BYTES);
			return (int)row;
		}
	return error_refuse(err, code_name(CODE_NO_ROOM),
			    "the container's table holds no more than %" PRIu32 " %s",
			    ddf_table_rows(ddf, table), table == DDF_DISKS ? "disks" : "volumes");
}

/* The sections keep the places that they have on the other disks, but for those that we never write. */
static void place_headers(const struct ddf *ddf, struct ddf_disk *disk)
{
	const uint64_t start = disk->sectors - DDF_RESERVED_SECTORS;

	memcpy(disk->header, ddf->header, DDF_SECTOR);
	ddf_put(disk->header, HEADER_PRIMARY, start + DDF_RESERVED_SECTORS / 2);
	ddf_put(disk->header, HEADER_SECONDARY, start);
	ddf_put(disk->header, HEADER_WORKSPACE, start);
	ddf_put(disk->header, HEADER_WORKSPACE_SECTORS, DDF_RESERVED_SECTORS / 2);
	for (enum ddf_section section = DDF_BAD_BLOCKS; section <= DDF_VENDOR_LOG; section++)
		put_section(disk->header, section, DDF_NONE, 0);
	memcpy(disk->anchor, disk->header, DDF_SECTOR);
	ddf_put(disk->anchor, HEADER_SEQUENCE, DDF_NONE);
	ddf_put(disk->anchor, HEADER_OPEN, DDF_NONE);
	ddf_put(disk->anchor, HEADER_TYPE, DDF_ANCHOR);
}

static int check_site(const struct ddf *ddf, const struct container_site *site, struct error *err)
{
	if (site->block_bytes != DDF_SECTOR)
		return with_hint(error_refuse(err, "unsupported",
					      "DDF needs disks with sectors of 512 bytes, not %" PRIu32,
					      site->block_bytes),
				 err, "Use IMSM, or md's own metadata.");
	if (site->sectors <= DDF_RESERVED_SECTORS)
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "DDF takes the last 32 MiB of a disk, and this has only %s",
				    size_text(BYTES(site->sectors)).text);
	if (ddf_copy_sectors(ddf->header) >= DDF_RESERVED_SECTORS / 2)
		return with_hint(
			error_refuse(err, "unsupported", "the container's metadata spans more than 16 MiB"),
			err, "Add the disk in the controller's own setup program.");
	return 0;
}

int ddf_add_disk(struct container *container, const struct container_site *site, const uint8_t random[32],
		 struct error *err)
{
	struct ddf *ddf = container->codec;
	uint32_t reference = (uint32_t)ddf_get(random, DDF_MAGIC);

	TRY(check_site(ddf, site, err));
	while (!reference || reference == DDF_NONE || ddf_find_reference(ddf, reference) != NO_DISK ||
	       ddf_count_uses(ddf, reference))
		reference++;

	const int position = ddf_take_row(ddf, DDF_DISKS, err);

	TRY(position);

	uint8_t *row = ddf_row(ddf, DDF_DISKS, (uint32_t)position);
	struct ddf_disk *disk = list_add(&ddf->disks);
	const size_t own_bytes = ddf_section_bytes(ddf, DDF_OWN);

	ddf_put_text(row, VENDOR_BYTES, DDF_MD_VENDOR, 0);
	memcpy(row + VENDOR_BYTES, random + 4, DDF_GUID_BYTES - VENDOR_BYTES);
	ddf_put(row, VOLUME_ROW_RANDOM, reference);
	ddf_put(row, DISK_ROW_REFERENCE, reference);
	ddf_put(row, DISK_ROW_TYPE, DDF_INVENTED_GUID | DDF_GLOBAL_SPARE);
	ddf_put(row, DISK_ROW_STATE, DDF_ONLINE);
	ddf_put(row, DISK_ROW_SECTORS, site->sectors - DDF_RESERVED_SECTORS);
	disk->reference = reference;
	disk->sectors = site->sectors;
	place_headers(ddf, disk);
	disk->own = memset(xalloc(own_bytes, 1), 0xff, own_bytes);
	ddf_put(disk->own, DDF_MAGIC, DDF_MAGIC_OWN);
	memcpy(disk->own + DDF_GUID_AT, row, DDF_GUID_BYTES);
	ddf_put(disk->own, OWN_REFERENCE, reference);
	ddf_put(disk->own, OWN_INVENTED, 0x0101);
	ddf_finish(container, 0);
	return ddf_find_reference(ddf, reference);
}

void ddf_forget_disk(struct ddf *ddf, int disk)
{
	const uint32_t reference = ddf_reference(ddf, disk);
	struct ddf_disk *known = ddf_known_disk(ddf, reference);

	list_each (record, &ddf->records) {
		const uint32_t member = ddf_member_of(ddf, record->bytes, reference);

		if (member != DDF_NONE)
			ddf_set_slot(ddf, record->bytes, member, (struct ddf_slot){ 0 });
	}
	if (known) {
		ddf_disk_free(known);
		list_remove(&ddf->disks, (size_t)(known - ddf->disks.items));
	}
	memset(ddf_disk_row(ddf, disk), 0xff, DDF_ROW_BYTES);
}

int ddf_remove_disk(struct container *container, int disk, UNUSED struct error *err)
{
	ddf_forget_disk(container->codec, disk);
	return ddf_finish(container, 0);
}
