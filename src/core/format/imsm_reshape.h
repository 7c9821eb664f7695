/* Changes to an IMSM volume's shape and size, in memory. One that fails changes nothing. */
#pragma once

#include "format/imsm.h"

/* The copy area holds this many sectors of each member. */
#define IMSM_COPY_AREA_SECTORS 2048

/*
 * Records a reshape that has yet to move anything: to more disks, to another chunk, or from RAID0 to RAID5.
 * The new slots get the disks of the container's other volumes, or else those of the spares that are given.
 */
int imsm_begin_reshape(struct container *container, uint32_t volume, const struct shape *to,
		       const int *spares, size_t spare_count, struct error *err);
/* For all the volumes. */
bool imsm_spare_has_room(const struct container *container, int disk);
/* Whether another volume has been given more disks, which this one is yet to get; and its shape then. */
bool imsm_awaits_disks(const struct container *container, uint32_t volume, struct shape *to);
/* Once all has moved. */
int imsm_end_reshape(struct container *container, uint32_t volume, struct error *err);
/* Refuses once data may have moved. */
int imsm_cancel_reshape(struct container *container, uint32_t volume, struct error *err);

/* Between RAID0 and RAID10, or from RAID1 to RAID0. No data moves. Of a mirror, its first disk in sync stays.
 */
int imsm_take_over(struct container *container, uint32_t volume, enum level level, struct error *err);
/* Only upwards. With 0, to all that is free. */
int imsm_resize(struct container *container, uint32_t volume, uint64_t used_sectors, struct error *err);

/* The record of a volume that is being reshaped. Refuses one whose copy area would overwrite anything. */
int imsm_record_of(const struct container *container, uint32_t volume, struct imsm_record *record,
		   struct error *err);
/* Whether the disk in the slot keeps the record. */
bool imsm_slot_keeps_record(uint32_t slot);
/* Gives where on the disk the block goes. With no record, it is blank. */
uint64_t imsm_record_block(const struct container *container, int disk, const struct imsm_record *record,
			   uint8_t *block);
