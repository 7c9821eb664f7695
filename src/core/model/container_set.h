/* The firmware RAID metadata that was found on devices, and the containers that it adds up to. */
#pragma once

#include "format/container.h"
#include "model/disk.h"

struct found_container {
	enum super_verdict verdict; /* never SUPER_ABSENT */
	struct strbuf why;
	struct container_site site;
	struct container copy; /* if damaged, only its format is known */
};

/* The device's copy unless it has none or a damaged one; else NULL. */
const struct container *device_container(const struct device *device);
/* The block by which programs recognise it, also if it is damaged. */
struct extent found_container_signature(const struct found_container *found);
/* All the sectors that hold the copy, for a backup of it. */
extent_list found_container_extents(const struct found_container *found);
/* Whether it is an IMSM spare, which belongs to no container. */
bool container_is_loose_spare(const struct container *copy);

/* blkid's word for the format. */
const char *container_content_type(enum container_format format);

struct container_member {
	const struct device *device;
	int row;           /* in the set's container; NO_DISK if the device is left out */
	struct strbuf why; /* it is left out, as words that follow its name */
};

/* It points into the list of devices, which must outlive it. */
struct container_set {
	struct container container;
	LIST(struct container_member) members;
};

/*
 * Merges the copies of the container that the given copy belongs to; with takes_spares, also IMSM's loose
 * spares of the same sector size. A device that the newest metadata lists as failed keeps its row. Of two
 * devices with one row, such as a disk and its clone, the newer copy has it, or else the earlier device.
 * A member whose IMSM copy is damaged is found by its serial: device_container() gives NULL for it.
 */
int container_set_scan(const device_list *devices, const struct container *like, bool takes_spares,
		       struct container_set *set, struct error *err);
/* The device that has the row, or NULL. */
const struct device *container_set_device(const struct container_set *set, int row);
/* How many more disks the volume could lose, by those that are here and in sync; negative if they are too
 * few. */
int container_set_redundancy(const struct container_set *set, const struct volume *volume);
void container_set_free(struct container_set *set);

/* Whether no earlier device of the list belongs to this one's container: true once for each container. */
bool device_leads_container(const device_list *devices, const struct device *device);
