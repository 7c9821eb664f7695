/* The md driver's controls for containers and their volumes. Each gives a negative errno and nothing more. */
#pragma once

#include "model/disk.h"
#include "model/placement.h"

/*
 * Gives a disk to a container or a volume, or leaves it out altogether. On a running volume this waits for
 * I/O, which may be waiting for the metadata monitor. Only the disk's name and number are used. It neither
 * forks nor allocates.
 */
int md_place(const char *node, const struct disk *disk, const struct placement *placement);
/* A mirror's disk shows the volume's partitions, through which one half could be mounted. */
void md_hide_partitions(const struct disk *disk);
/* Whether an array can be told where its bitmap lies before it starts, which Linux 6.18 does not allow. */
bool md_takes_external_bitmap(void);
/* A held volume is given no spare, and is not made writable, by the metadata monitor. */
int md_hold_volume(const char *node, bool is_held);
/* Has udev look at an array again. The kernel announces no container, as none ever starts. */
int md_announce(const char *node);
