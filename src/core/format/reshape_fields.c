#include "format/reshape_fields.h"

#define STORED_AT 100

/* Little-endian. */
struct __attribute__((packed)) stored {
	uint32_t level;
	uint64_t position;
	uint32_t delta_disks;
	uint32_t layout;
	uint32_t chunk_sectors;
	uint32_t offset_shift;
};

struct reshape_fields reshape_fields_of(const struct super *super)
{
	struct stored disk;

	if (super->version == SUPER_0_90)
		return (struct reshape_fields){ 0 };
	memcpy(&disk, super->raw + STORED_AT, sizeof(disk));
	return (struct reshape_fields){
		.shape = { (enum level)(int32_t)le32toh(disk.level), le32toh(disk.layout),
			   le32toh(disk.chunk_sectors), super->shape.disks },
		.position = le64toh(disk.position),
		.went_backwards =
			(int32_t)le32toh(disk.delta_disks) < 0 || (int32_t)le32toh(disk.offset_shift) > 0,
		.shift_sectors = (int32_t)le32toh(disk.offset_shift),
	};
}

void reshape_fields_clear(struct super *super)
{
	if (super->version != SUPER_0_90)
		memset(super->raw + STORED_AT, 0, sizeof(struct stored));
}
