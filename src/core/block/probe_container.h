/* Reading a disk's firmware RAID metadata. */
#pragma once

#include "model/container_set.h"

/* The disk must be known exactly, as by disk_by_name(). With IMSM_DEVNAME_AS_SERIAL=1, its path is its
 * serial. */
struct container_site probe_site(const struct disk *disk);
/* Whether firmware could use it. A partition or an array at best shows the metadata of the disk beneath. */
bool disk_may_hold_container(const struct disk *disk);

/* Reads through an open descriptor, which may be O_DIRECT, with no time limit and no child process. */
enum super_verdict probe_container_open(int fd, const struct disk *disk, enum container_format format,
					struct container *copy, struct strbuf *why);

/* For probe_supers(): whether the last sectors of a device show the signature of either format. */
bool container_signature_in(const uint8_t *tail, size_t length);
/* For probe_supers(): fills the device's container, and adds what was read to its fingerprint. */
void probe_container(struct device *device);
