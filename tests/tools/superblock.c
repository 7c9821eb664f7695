/*
 * Reads and edits a member's md superblock, to stage damage. It shares no code with what it tests.
 *
 *   superblock DEVICE FIELD...           prints each, as stored; `place` is the superblock's byte offset
 *   superblock DEVICE FIELD=VALUE...     sets each (FIELD+=N adds; N may be negative), and fixes the checksum
 *                                        unless sb_csum was set
 *   superblock DEVICE swap               turns a 0.90 superblock into the other byte order
 *   superblock DEVICE erase              zeroes it
 *   superblock DEVICE fields             lists the names, which are the kernel's
 *
 * role.N is the role of member number N in 1.x, and state.N its state in 0.90.
 */
#include <byteswap.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC 0xa92b4efc
#define BLOCK_BYTES 4096

struct field {
	const char *name;
	size_t offset;
	size_t bytes;
};

static const struct field FIELDS_1[] = {
	{ "magic", 0, 4 },
	{ "major_version", 4, 4 },
	{ "feature_map", 8, 4 },
	{ "pad0", 12, 4 },
	{ "set_uuid", 16, 8 },
	{ "set_name", 32, 8 },
	{ "ctime", 64, 8 },
	{ "level", 72, 4 },
	{ "layout", 76, 4 },
	{ "size", 80, 8 },
	{ "chunksize", 88, 4 },
	{ "raid_disks", 92, 4 },
	{ "bitmap_offset", 96, 4 },
	{ "new_level", 100, 4 },
	{ "reshape_position", 104, 8 },
	{ "delta_disks", 112, 4 },
	{ "new_layout", 116, 4 },
	{ "new_chunk", 120, 4 },
	{ "new_offset", 124, 4 },
	{ "data_offset", 128, 8 },
	{ "data_size", 136, 8 },
	{ "super_offset", 144, 8 },
	{ "recovery_offset", 152, 8 },
	{ "dev_number", 160, 4 },
	{ "cnt_corrected_read", 164, 4 },
	{ "device_uuid", 168, 8 },
	{ "devflags", 184, 1 },
	{ "bblog_shift", 185, 1 },
	{ "bblog_size", 186, 2 },
	{ "bblog_offset", 188, 4 },
	{ "utime", 192, 8 },
	{ "events", 200, 8 },
	{ "resync_offset", 208, 8 },
	{ "sb_csum", 216, 4 },
	{ "max_dev", 220, 4 },
	{ "pad3", 228, 4 },
	{ NULL, 0, 0 },
};

static const struct field FIELDS_0_90[] = {
	{ "magic", 0, 4 },
	{ "major_version", 4, 4 },
	{ "minor_version", 8, 4 },
	{ "set_uuid", 20, 4 },
	{ "ctime", 24, 4 },
	{ "level", 28, 4 },
	{ "size", 32, 4 },
	{ "nr_disks", 36, 4 },
	{ "raid_disks", 40, 4 },
	{ "md_minor", 44, 4 },
	{ "utime", 128, 4 },
	{ "state", 132, 4 },
	{ "sb_csum", 152, 4 },
	{ "events", 156, 8 },
	{ "cp_events", 164, 8 },
	{ "recovery_cp", 172, 4 },
	{ "reshape_position", 176, 8 },
	{ "new_level", 184, 4 },
	{ "delta_disks", 188, 4 },
	{ "new_layout", 192, 4 },
	{ "new_chunk", 196, 4 },
	{ "layout", 256, 4 },
	{ "chunksize", 260, 4 },
	{ "dev_number", 3968, 4 },
	{ NULL, 0, 0 },
};

struct superblock {
	uint32_t words[BLOCK_BYTES / 4];
	off_t place;
	bool is_0_90;
	bool is_swapped;
	bool is_changed;
	bool keeps_checksum;
};

static void swap(struct superblock *super)
{
	static const size_t wide[] = { 39, 41, 44 };

	for (size_t i = 0; i < BLOCK_BYTES / 4; i++)
		super->words[i] = bswap_32(super->words[i]);
	for (size_t i = 0; i < 3; i++) {
		const uint32_t first = super->words[wide[i]];

		super->words[wide[i]] = super->words[wide[i] + 1];
		super->words[wide[i] + 1] = first;
	}
}

static void find(int fd, struct superblock *super)
{
	const off_t size = lseek(fd, 0, SEEK_END);
	const off_t places[] = { 4096, 0, (size - 8192) & ~(off_t)4095, (size & ~(off_t)65535) - 65536 };

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	for (size_t i = 0; i < 4; i++) {
		if (pread(fd, super->words, BLOCK_BYTES, places[i]) != BLOCK_BYTES)
			continue;
		super->place = places[i];
		super->is_0_90 = i == 3;
		super->is_swapped = super->is_0_90 && super->words[0] == bswap_32(MAGIC);
		if (super->is_swapped)
			swap(super);
		if (super->words[0] == MAGIC)
			return;
	}
	errx(1, "no superblock");
}

static struct field look_up(const struct superblock *super, const char *name, size_t length)
{
	const char *table = super->is_0_90 ? "state." : "role.";

	for (const struct field *field = super->is_0_90 ? FIELDS_0_90 : FIELDS_1; field->name; field++)
		if (strlen(field->name) == length && strncmp(field->name, name, length) == 0)
			return *field;
	if (strncmp(name, table, strlen(table)) == 0) {
		const size_t number = strtoul(name + strlen(table), NULL, 10);

		if (number < (super->is_0_90 ? 27 : 1920))
			return super->is_0_90 ? (struct field){ name, 528 + 128 * number, 4 }
					      : (struct field){ name, 256 + 2 * number, 2 };
	}
	errx(2, "no field %.*s", (int)length, name);
}

static void use_field(struct superblock *super, const char *argument)
{
	const size_t length = strcspn(argument, "+=");
	const struct field field = look_up(super, argument, length);
	uint8_t *stored = (uint8_t *)super->words + field.offset;
	const char *equals = strchr(argument, '=');
	uint64_t value = 0;
	char *end;

	memcpy(&value, stored, field.bytes);
	if (!equals) {
		printf("%" PRIu64 "\n", value);
		return;
	}
	value = (argument[length] == '+' ? value : 0) + strtoull(equals + 1, &end, 0);
	if (*end || end == equals + 1)
		errx(2, "%s is not a number", equals + 1);
	memcpy(stored, &value, field.bytes);
	super->is_changed = true;
	super->keeps_checksum |= strcmp(field.name, "sb_csum") == 0;
}

static void mend_checksum(struct superblock *super)
{
	uint32_t *checksum = &super->words[super->is_0_90 ? 38 : 54];
	const size_t bytes =
		super->is_0_90 || super->words[55] > 1920 ? BLOCK_BYTES : 256 + 2 * super->words[55];
	uint64_t sum = 0;

	*checksum = 0;
	for (size_t i = 0; i < bytes / 4; i++)
		sum += super->words[i];
	if (bytes % 4)
		sum += super->words[bytes / 4] & 0xffff;
	*checksum = (uint32_t)(sum + (sum >> 32));
}

static void obey(struct superblock *super, const char *argument)
{
	if (strcmp(argument, "place") == 0) {
		printf("%jd\n", (intmax_t)super->place);
	} else if (strcmp(argument, "fields") == 0) {
		for (const struct field *field = super->is_0_90 ? FIELDS_0_90 : FIELDS_1; field->name;
		     field++)
			puts(field->name);
	} else if (strcmp(argument, "erase") == 0) {
		memset(super->words, 0, BLOCK_BYTES);
		super->is_changed = super->keeps_checksum = true;
	} else if (strcmp(argument, "swap") == 0 && super->is_0_90) {
		super->is_swapped = !super->is_swapped;
		super->is_changed = true;
	} else {
		use_field(super, argument);
	}
}

int main(int argc, char **argv)
{
	struct superblock super = { 0 };
	int fd;

	if (argc < 3)
		errx(2, "usage: superblock DEVICE FIELD[[+]=VALUE]... | swap | erase | place | fields");
	fd = open(argv[1], O_RDONLY);
	if (fd < 0)
		err(1, "%s", argv[1]);
	find(fd, &super);
	for (int i = 2; i < argc; i++)
		obey(&super, argv[i]);
	if (!super.is_changed)
		return 0;
	if (!super.keeps_checksum)
		mend_checksum(&super);
	if (super.is_swapped)
		swap(&super);
	fd = open(argv[1], O_WRONLY);
	if (fd < 0 || pwrite(fd, super.words, BLOCK_BYTES, super.place) != BLOCK_BYTES || fsync(fd) < 0)
		err(1, "%s", argv[1]);
	return 0;
}
