/* Disks in memory, and a small container on five of them that is laid out as a controller might, not as we
 * do. */
#pragma once

#include "format/ddf.h"

#define SAMPLE_DISKS 5
#define SAMPLE_SECTORS 4096U
#define SAMPLE_PRIMARY (SAMPLE_SECTORS - 40)
#define SAMPLE_SECONDARY (SAMPLE_SECTORS - 20)
#define SAMPLE_COPY_SECTORS 18U
#define SAMPLE_RECORD_BYTES 1024U
#define SAMPLE_RECORDS 5U
#define SAMPLE_MEMBERS 8U

/* Sectors from a header. */
enum {
	AT_OWN = 1,
	AT_CONTROLLER,
	AT_VOLUMES,
	AT_DISKS,
	AT_RECORDS = 6,
	AT_BAD_BLOCKS = 16,
	AT_VENDOR_LOG
};

#define IMAGE_PAGE_SECTORS 64U
#define IMAGE_MOST_SECTORS (UINT32_C(1) << 17)

struct image {
	uint64_t sectors;
	uint8_t *pages[IMAGE_MOST_SECTORS / IMAGE_PAGE_SECTORS];
};

static inline uint8_t *image_sector(struct image *image, uint64_t sector)
{
	uint8_t **page = &image->pages[sector / IMAGE_PAGE_SECTORS];

	if (sector >= image->sectors)
		abort();
	*page = *page ?: xalloc(IMAGE_PAGE_SECTORS, DDF_SECTOR);
	return *page + sector % IMAGE_PAGE_SECTORS * DDF_SECTOR;
}

static inline void image_free(struct image *image)
{
	for (uint64_t page = 0; page < divide_up(image->sectors, IMAGE_PAGE_SECTORS); page++)
		free(TAKE(image->pages[page]));
}

static inline int image_read(void *image, uint64_t offset_bytes, void *buffer, size_t length)
{
	for (size_t done = 0; done < length; done += DDF_SECTOR)
		memcpy((uint8_t *)buffer + done, image_sector(image, (offset_bytes + done) / DDF_SECTOR),
		       DDF_SECTOR);
	return 0;
}

static inline void image_write(struct image *image, const struct container_write *write)
{
	for (size_t done = 0; done < write->length; done += DDF_SECTOR)
		memcpy(image_sector(image, (write->offset_bytes + done) / DDF_SECTOR), write->data + done,
		       DDF_SECTOR);
}

static inline enum super_verdict image_decode(struct image *image, struct container *copy, struct strbuf *why)
{
	return container_decode(CONTAINER_DDF, &(struct container_site){ image->sectors, DDF_SECTOR, "" },
				&(struct container_reader){ image_read, image }, copy, why);
}

/* All of a sample's metadata lies in one page, so a pointer to a sector reaches those after it. */
static inline uint8_t *sample_at(struct image *image, uint32_t header, uint32_t offset)
{
	return image_sector(image, header + offset);
}

static inline uint8_t *sample_row(struct image *image, uint32_t table, size_t row)
{
	return sample_at(image, SAMPLE_PRIMARY, table) + DDF_ROW_BYTES * (row + 1);
}

static inline uint8_t *sample_record(struct image *image, size_t position)
{
	return sample_at(image, SAMPLE_PRIMARY, AT_RECORDS) + position * SAMPLE_RECORD_BYTES;
}

static inline uint32_t sample_reference(uint32_t disk)
{
	return 0x1000 + disk;
}

static inline void sample_put_member(uint8_t *record, uint32_t entry, uint32_t reference, uint64_t start)
{
	ddf_put(record, DDF_FIELD(512 + 4 * entry, 4), reference);
	ddf_put(record, DDF_FIELD(512 + 4 * SAMPLE_MEMBERS + 8 * entry, 8), start);
}

/* Gives the primary copy its CRCs, and makes the secondary and the anchor agree with it. */
static inline void sample_seal(struct image *image)
{
	uint8_t *primary = sample_at(image, SAMPLE_PRIMARY, 0),
		*secondary = sample_at(image, SAMPLE_SECONDARY, 0);
	uint8_t *anchor = image_sector(image, SAMPLE_SECTORS - 1);

	for (uint32_t at = 0; at < AT_DISKS; at++)
		ddf_seal(sample_at(image, SAMPLE_PRIMARY, at), DDF_SECTOR);
	ddf_seal(sample_at(image, SAMPLE_PRIMARY, AT_DISKS), (size_t)2 * DDF_SECTOR);
	for (size_t position = 0; position < SAMPLE_RECORDS; position++)
		if (ddf_get(sample_record(image, position), DDF_MAGIC) != DDF_NONE)
			ddf_seal(sample_record(image, position), SAMPLE_RECORD_BYTES);
	memcpy(secondary, primary, (size_t)SAMPLE_COPY_SECTORS * DDF_SECTOR);
	ddf_put(secondary, HEADER_TYPE, DDF_SECONDARY);
	ddf_seal(secondary, DDF_SECTOR);
	memcpy(anchor, primary, DDF_SECTOR);
	ddf_put(anchor, HEADER_TYPE, DDF_ANCHOR);
	ddf_put(anchor, HEADER_SEQUENCE, DDF_NONE);
	ddf_seal(anchor, DDF_SECTOR);
}

static inline void sample_header(uint8_t *header)
{
	static const uint32_t sections[][2] = {
		{ AT_CONTROLLER, 1 }, { AT_DISKS, 2 },
		{ AT_VOLUMES, 1 },    { AT_RECORDS, 2 * SAMPLE_RECORDS },
		{ AT_OWN, 1 },        { AT_BAD_BLOCKS, 1 },
		{ DDF_NONE, 0 },      { AT_VENDOR_LOG, 1 },
	};

	ddf_put(header, DDF_MAGIC, DDF_MAGIC_HEADER);
	memcpy(header + DDF_GUID_AT,
	       "Vendor  container-guid-1"
	       "01.02.00",
	       DDF_GUID_BYTES + 8);
	ddf_put(header, HEADER_SEQUENCE, 10);
	ddf_put(header, HEADER_OPEN, 0);
	ddf_put(header, HEADER_PRIMARY, SAMPLE_PRIMARY);
	ddf_put(header, HEADER_SECONDARY, SAMPLE_SECONDARY);
	ddf_put(header, HEADER_TYPE, DDF_PRIMARY);
	ddf_put(header, HEADER_MOST_RECORDS, SAMPLE_RECORDS);
	ddf_put(header, HEADER_RECORD_SECTORS, 2);
	ddf_put(header, HEADER_MOST_MEMBERS, SAMPLE_MEMBERS);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		ddf_put(header + HEADER_SECTIONS_AT + 8 * i, SECTION_OFFSET, sections[i][0]);
		ddf_put(header + HEADER_SECTIONS_AT + 8 * i, SECTION_SECTORS, sections[i][1]);
	}
	memset(header + 300, 'v', 20);
}

/* Row 0 is a mirror of disks 0 and 1, row 2 a RAID5 of disks 0 to 2, and row 3 a RAID10 of disks 0 to 3. */
static inline void sample_volumes(struct image *image, uint32_t disk)
{
	static const struct {
		uint32_t row, level, qualifier, members, groups, data_disks;
		const char *name;
	} volumes[] = { { 0, 1, 0, 2, 1, 1, "mirror " },
			{ 2, 5, 3, 3, 1, 2, "parity " },
			{ 3, 1, 0, 2, 2, 2, "ten " } };

	for (uint32_t i = 0; i < ARRAY_SIZE(volumes); i++) {
		uint8_t *row = sample_row(image, AT_VOLUMES, volumes[i].row),
			*record = sample_record(image, i + 1);
		const uint32_t members = volumes[i].members, group = disk / members;

		memset(row, 'a' + (int)i, DDF_GUID_BYTES);
		ddf_put(row, VOLUME_ROW_STATE, DDF_OPTIMAL);
		ddf_put(row, VOLUME_ROW_INIT, DDF_INIT_DONE);
		memcpy(row + VOLUME_ROW_NAME_AT, volumes[i].name, strlen(volumes[i].name));
		if (group >= volumes[i].groups)
			continue;
		ddf_put(record, DDF_MAGIC, DDF_MAGIC_RECORD);
		memcpy(record + DDF_GUID_AT, row, DDF_GUID_BYTES);
		ddf_put(record, RECORD_SEQUENCE, 3);
		ddf_put(record, RECORD_MEMBERS, members);
		ddf_put(record, RECORD_STRIP, 4);
		ddf_put(record, RECORD_LEVEL, volumes[i].level);
		ddf_put(record, RECORD_QUALIFIER, volumes[i].qualifier);
		ddf_put(record, RECORD_GROUPS, volumes[i].groups);
		ddf_put(record, RECORD_GROUP, group);
		ddf_put(record, RECORD_SECOND_LEVEL, 0);
		ddf_put(record, RECORD_USED_SECTORS, 512);
		ddf_put(record, RECORD_SECTORS, UINT64_C(512) * volumes[i].data_disks);
		memset(record + 384, 'v', 32);
		for (uint32_t member = 0; member < members; member++)
			sample_put_member(record, member, sample_reference(group * members + member),
					  UINT64_C(512) * i);
	}
}

/* Disk 4 is a spare. Each disk has a vendor's record, and each table has a gap. It is yet to be sealed. */
static inline void sample_make(struct image *image, uint32_t disk)
{
	*image = (struct image){ .sectors = SAMPLE_SECTORS };
	memset(sample_at(image, SAMPLE_PRIMARY, 0), 0xff, (size_t)SAMPLE_COPY_SECTORS * DDF_SECTOR);
	sample_header(sample_at(image, SAMPLE_PRIMARY, 0));
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_OWN), DDF_MAGIC, DDF_MAGIC_OWN);
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_OWN), OWN_REFERENCE, sample_reference(disk));
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_CONTROLLER), DDF_MAGIC, DDF_MAGIC_CONTROLLER);
	memset(sample_at(image, SAMPLE_PRIMARY, AT_CONTROLLER) + DDF_GUID_AT, 'v', 100);
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_VOLUMES), DDF_MAGIC, DDF_MAGIC_VOLUMES);
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_DISKS), DDF_MAGIC, DDF_MAGIC_DISKS);
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_BAD_BLOCKS), DDF_MAGIC, DDF_MAGIC_BAD_BLOCKS);
	ddf_put(sample_at(image, SAMPLE_PRIMARY, AT_BAD_BLOCKS), BAD_BLOCKS_COUNT, 0);
	memset(sample_at(image, SAMPLE_PRIMARY, AT_VENDOR_LOG), 'v', DDF_SECTOR);
	memset(sample_record(image, 0), 0x88, SAMPLE_RECORD_BYTES);
	for (uint32_t other = 0; other < SAMPLE_DISKS; other++) {
		uint8_t *row = sample_row(image, AT_DISKS, other + (other > 1));

		memset(row, 'A' + (int)other, DDF_GUID_BYTES);
		ddf_put(row, DISK_ROW_REFERENCE, sample_reference(other));
		ddf_put(row, DISK_ROW_TYPE, other == SAMPLE_DISKS - 1 ? DDF_GLOBAL_SPARE : DDF_IN_VOLUME);
		ddf_put(row, DISK_ROW_STATE, DDF_ONLINE);
		ddf_put(row, DISK_ROW_SECTORS, 4000);
	}
	sample_volumes(image, disk);
}
