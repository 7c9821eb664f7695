/* The boot loader, by the system's own tools. Each function takes a whole disk. */
#pragma once

#include "block/disk.h"

bool firmware_is_uefi(void);
/* The disks beneath /boot. */
disk_list boot_disks(void);
/* Whether the firmware would find anything to start on it; true also if it cannot be read. */
bool disk_has_loader(const struct disk *disk);

/* Fills its EFI partition, if the firmware is UEFI, and installs the loader. */
int loader_install(const struct disk *disk, struct error *err);
