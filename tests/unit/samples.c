#include "samples.h"

#include "base/units.h"
#include "unit.h"

static uint32_t sample_layout(struct random *random, enum level level)
{
	static const uint32_t raid6[] = { 0, 1, 2, 3, 4, 5, 8, 9, 10, 16, 17, 18, 19, 20 };

	if (level == LEVEL_RAID10)
		return (1 + random_below(random, 3)) | (1 + random_below(random, 3)) << 8 |
		       random_below(random, 6) << 16;
	if (level == LEVEL_RAID6)
		return random_pick(random, raid6);
	return level == LEVEL_RAID5 ? random_below(random, 6) : 0;
}

struct shape sample_shape(struct random *random, uint32_t most_disks)
{
	static const enum level levels[] = { LEVEL_LINEAR, LEVEL_RAID0, LEVEL_RAID1,  LEVEL_RAID4,
					     LEVEL_RAID5,  LEVEL_RAID6, LEVEL_RAID10, LEVEL_RAID10 };
	struct shape shape = { .level = random_pick(random, levels) };
	struct error err;

	do {
		shape.layout = sample_layout(random, shape.level);
		shape.chunk_sectors = level_is_striped(shape.level) ? 8U << random_below(random, 9) : 0;
		shape.disks = 1 + random_below(random, most_disks);
	} while (shape_check(&shape, &err) < 0);
	return shape;
}

uint64_t sample_device_sectors(struct random *random, enum super_version version)
{
	const uint64_t least = SECTORS(16 * MIB) << random_below(random, version == SUPER_0_90 ? 17 : 21);

	return random_one_in(random, 2) ? least : random_between(random, least, 2 * least);
}

struct geometry_request sample_request(struct random *random)
{
	struct geometry_request request = { .data_offset = OFFSET_AUTO };

	request.version = (enum super_version)random_below(random, SUPER_VERSIONS);
	request.shape = sample_shape(random, 16);
	request.bad_block_log = random_one_in(random, 2);
	request.roomy = random_one_in(random, 2);
	if (request.shape.level == LEVEL_RAID5 && request.version != SUPER_0_90 && random_one_in(random, 2))
		request.consistency = CONSISTENCY_PPL;
	else if (level_is_redundant(request.shape.level) && random_one_in(random, 2))
		request.consistency = CONSISTENCY_BITMAP;
	return request;
}

uint64_t sample_member(struct random *random, const struct geometry_request *request, struct super *super)
{
	const uint64_t sectors = sample_device_sectors(random, request->version);
	struct error err;
	uint64_t usable;

	*super = (struct super){ .shape = request->shape, .new_shape = request->shape };
	assert_int_equal(geometry_place(request, sectors, super, &usable, &err), 0);
	super->used_sectors = geometry_used_sectors(request->version, &request->shape, usable);
	random_bytes(random, &super->uuid, sizeof(super->uuid));
	super->created = random_below(random, INT32_MAX);
	super->updated = super->created + 1;
	super->events = random_extreme(random);
	super->resync_offset = random_one_in(random, 2) ? RESYNC_DONE : random_below(random, 1000);
	super->write_mostly = random_one_in(random, 2);
	super->failfast = random_one_in(random, 2);
	for (uint16_t slot = 0; slot < request->shape.disks; slot++)
		super_set_role(super, slot, slot);
	super->number = random_below(random, request->shape.disks);
	if (request->version == SUPER_0_90) {
		super->foreign_endian = random_one_in(random, 2);
	} else {
		STRING_SET(super->name, "host:a name that fills the field.");
		random_bytes(random, &super->device_uuid, sizeof(super->device_uuid));
	}
	return sectors;
}
