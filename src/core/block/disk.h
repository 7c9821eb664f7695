/* What a disk is, from sysfs and udev's database. Nothing here reads the disk itself. */
#pragma once

#include "model/disk.h"

/*
 * By the kernel's name, such as "sda1". False, with only the name and path set, if it is gone. A mapping has
 * the serial number and model of the disk beneath, and is marked gone if that has been unplugged. The
 * mapping of a disk with checksums gives that disk; the disk's own name gives it bare, until it is probed.
 */
bool disk_by_name(const char *name, struct disk *disk);
bool disk_by_number(dev_t number, struct disk *disk);
/* A block device by any path to it, or an image file. Error code "no-such-device", with -ENOENT. */
int disk_by_path(const char *path, struct disk *disk, struct error *err);
/* Opens its sectors, and so the mapping of one with checksums, which must exist. Gives a negative errno. */
int disk_open(const struct disk *disk, int flags);
/* A property from udev's database; empty if there is none. */
struct strbuf disk_property(dev_t number, const char *key);
/* What has it in use, such as "mounted on /home", or "". Sets in_array, unless NULL, if that is md. */
struct strbuf disk_holder(const struct disk *disk, bool *in_array);

/* The kernel's number for this time that the disk beneath it was plugged in; 0 if it has none. */
uint64_t disk_connection(const struct disk *disk);

/* The name in device-mapper for the mapping of a disk with checksums. It tells the mode and the label's id.
 */
struct strbuf disk_mapping_title(const struct disk *disk);
bool disk_is_mapping_of_ours(const char *name);
/* The kernel's name of such a mapping on the named disk, also one that has been unplugged; or empty. */
struct strbuf disk_mapping(const char *name);
/* Whether another program has opened dm-integrity on it. */
bool disk_has_foreign_mapping(const char *name);

/* Every path that udev has linked to it. */
void disk_links(dev_t number, string_list *aliases);

typedef LIST(struct disk) disk_list;

/*
 * All block devices that could be members, by name, from a single file. Each has only its name, path, number
 * and size, and that rounded down to whole KiB: disk_by_name() gives the rest.
 */
int disk_list_all(disk_list *disks, struct error *err);
/*
 * The whole devices at the bottom of its mappings, to ask for SMART, a bay or a timeout; without a mapping,
 * its own whole disk. Of the paths of a multipath device it gives one, or every one.
 */
disk_list disk_hardware(const struct disk *disk, bool every_path);
void disk_list_free(disk_list *disks);
/* Lists only the kernel names of the disks. */
int disk_list_names(string_list *names, struct error *err);
/* Whether it is one of the paths of a multipath device, which is the one to use. */
bool disk_is_multipath_leg(const struct disk *disk);
