/* The new disks that have taken a boot disk's place, and still lack the boot loader. Any user can read it. */
#pragma once

#include "model/disk.h"

/* Both take the whole disk. */
int loader_owe(const struct disk *disk, struct error *err);
int loader_settle(const struct disk *disk, struct error *err);
bool loader_is_owed(const struct disk *disk);
