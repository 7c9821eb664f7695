/* The walk from the start of an array, through LVM and partition tables, to its filesystems. */
#include "infer/model_fs_walk.h"

#include "base/units.h"

#include <ctype.h>

#define MOST_VOLUMES 4
#define LVM_MOST_TEXT_BYTES (64 * KIB)

static bool lvm_starts(const uint8_t *first)
{
	return memcmp(first + 512, "LABELONE", 8) == 0 && memcmp(first + 536, "LVM2 001", 8) == 0;
}

static bool luks_starts(const uint8_t *first)
{
	return memcmp(first, "LUKS\xba\xbe", 6) == 0;
}

static bool table_starts(const uint8_t *first)
{
	return first[510] == 0x55 && first[511] == 0xaa && !(first[446] & 0x7f) && first[450];
}

const char *fs_probe_recognise(const uint8_t *bytes)
{
	if (lvm_starts(bytes))
		return "LVM";
	if (luks_starts(bytes))
		return "LUKS";
	if (xfs_starts(bytes))
		return "xfs";
	if (ext4_starts(bytes))
		return "ext4";
	return table_starts(bytes) ? "a partition table" : NULL;
}

static bool is_a_start(UNUSED const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return fs_probe_recognise(bytes);
}

static uint64_t walk_filesystem(const struct fs_volume *volume, const uint8_t *first)
{
	if (xfs_starts(first))
		return xfs_walk(volume, first);
	return ext4_starts(first) ? ext4_walk(volume, first) : 0;
}

static void name_inner(struct fs_probe *fs_probe, const uint8_t *first)
{
	char *content = fs_probe->fs_marks.content;

	if (!strstr(content, " in "))
		string_copy(content, sizeof(fs_probe->fs_marks.content),
			    strbuf("%s in %s", fs_probe_recognise(first), content).text);
}

static bool open_part(const struct fs_volume *outer, uint64_t start_sector, uint64_t sectors,
		      struct fs_volume *part, uint8_t *first)
{
	if (!start_sector || start_sector >= SECTORS(outer->bytes))
		return false;
	*part = (struct fs_volume){ outer->fs_probe, outer->start_bytes + BYTES(start_sector),
				    BYTES(MIN(sectors, SECTORS(outer->bytes) - start_sector)) };
	if (!volume_seek(part, (struct fs_mark){ 0, FS_MARK_MOST_BYTES, FS_MARK_LIKELY, is_a_start, NULL, 0 },
			 first))
		return false;
	name_inner(outer->fs_probe, first);
	return true;
}

static bool is_lvm_area(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	return memcmp(bytes + 4, " LVM2 x[5A%r0N*>", 16) == 0 &&
	       little_endian(bytes + 24, 8) == fs_mark->expected;
}

static bool is_text(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	for (size_t i = 0; i < fs_mark->length; i++)
		if (!isprint(bytes[i]) && !isspace(bytes[i]))
			return false;
	return true;
}

static void read_lvm_text(const struct fs_volume *volume, uint64_t area, struct text *text)
{
	uint8_t bytes[FS_MARK_MOST_BYTES];

	if (!volume_seek(volume, (struct fs_mark){ area, 64, FS_MARK_CERTAIN, is_lvm_area, NULL, area },
			 bytes))
		return;

	const uint64_t start = area + little_endian(bytes + 40, 8);
	const uint64_t length = MIN(little_endian(bytes + 48, 8), LVM_MOST_TEXT_BYTES);

	/* The length counts a final zero. */
	while (text->length + 1 < length) {
		const size_t part = (size_t)MIN(SECTOR_BYTES, length - 1 - text->length);

		if (!volume_seek(
			    volume,
			    (struct fs_mark){ start + text->length, part, FS_MARK_NONE, is_text, NULL, 0 },
			    bytes))
			return;
		text_add_bytes(text, bytes, part);
	}
}

/* The first segment of each logical volume. */
static uint64_t walk_lvm(const struct fs_volume *volume, const uint8_t *first)
{
	static const char segment_key[] = "start_extent = 0\n";
	const uint8_t *header = first + 544;
	const uint64_t data_start = SECTORS(little_endian(header + 40, 8));
	AUTO(text_free) struct text text = { 0 };
	uint8_t inner[FS_MARK_MOST_BYTES];
	struct fs_volume part;

	read_lvm_text(volume, little_endian(header + 72, 8), &text);

	const uint64_t extent = number_after(text_string(&text), "extent_size = ");
	const char *segment = strstr(text_string(&text), segment_key);

	if (!segment && open_part(volume, data_start, UINT64_MAX, &part, inner))
		walk_filesystem(&part, inner);
	for (int count = 0; segment && count < MOST_VOLUMES;
	     count++, segment = strstr(segment + 1, segment_key))
		if (open_part(volume,
			      data_start + extent * number_after(strstr(segment, "stripes = ["), "\", "),
			      extent * number_after(segment, "extent_count = "), &part, inner))
			walk_filesystem(&part, inner);
	return little_endian(header + 32, 8);
}

static uint64_t walk_table(const struct fs_volume *volume, const uint8_t *first)
{
	const bool is_gpt = memcmp(first + 512, "EFI PART", 8) == 0;
	uint64_t end = is_gpt ? little_endian(first + 544, 8) + 1 : 0;
	uint8_t inner[FS_MARK_MOST_BYTES];
	struct fs_volume part;

	for (size_t i = 0; i < MOST_VOLUMES; i++) {
		const uint8_t *entry = is_gpt ? first + 1024 + 128 * i : first + 446 + 16 * i;
		const uint64_t start = is_gpt ? little_endian(entry + 32, 8) : little_endian(entry + 8, 4);
		const uint64_t sectors =
			is_gpt ? little_endian(entry + 40, 8) + 1 - start : little_endian(entry + 12, 4);

		end = MAX(end, start + sectors);
		if (!open_part(volume, start, sectors, &part, inner))
			continue;
		if (lvm_starts(inner))
			walk_lvm(&part, inner);
		else
			walk_filesystem(&part, inner);
	}
	return BYTES(end);
}

void fs_probe_walk(struct fs_probe *fs_probe)
{
	const struct fs_volume array = { fs_probe, 0, UINT64_MAX / 2 };
	struct fs_marks *fs_marks = &fs_probe->fs_marks;
	uint8_t first[FS_MARK_MOST_BYTES];

	*fs_marks = (struct fs_marks){ 0 };
	if (!volume_seek(&array, (struct fs_mark){ 0, sizeof(first), FS_MARK_LIKELY, is_a_start, NULL, 0 },
			 first))
		return;
	STRING_SET(fs_marks->content, fs_probe_recognise(first));
	if (lvm_starts(first))
		fs_marks->bytes = walk_lvm(&array, first);
	else if (xfs_starts(first) || ext4_starts(first))
		fs_marks->bytes = walk_filesystem(&array, first);
	else if (!luks_starts(first))
		fs_marks->bytes = walk_table(&array, first);
}
