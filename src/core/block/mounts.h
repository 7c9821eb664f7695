/* What is mounted where, and on which devices. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

struct mount {
	dev_t number; /* the kernel's, which for Btrfs is that of no block device */
	char *root;   /* the directory of the filesystem that it shows: not "/" for most bind mounts */
	char *point;
	char *type;
	char *source;
	bool is_read_only;
};

/* In the order of mounting: one hides any before it at the same point. */
typedef LIST(struct mount) mount_list;

mount_list mounts_read(void);
/* From the text of /proc/self/mountinfo. */
mount_list mounts_parse(const char *table);
void mounts_free(mount_list *mounts);
/* A mount of the filesystem on the device: if possible one that is visible, writable and whole; or NULL. */
const struct mount *mounts_find(const mount_list *mounts, dev_t device);
bool mount_is_of(const struct mount *mount, dev_t device);
/* The point of that mount, or NULL. The caller frees it. */
char *mount_point_of(dev_t device);
/* What /etc/fstab mounts there; or empty. */
struct strbuf fstab_source(const char *point);
/* What /etc/fstab mounts on /boot or, if it has no such line, on /; or empty. */
struct strbuf fstab_boot_source(void);
/* The devices and files that are in use as swap. */
string_list swap_paths(void);
bool swap_is_on(dev_t device);

/* The kernel's names of the devices that hold the filesystem of a path that exists: several for a Btrfs. */
string_list path_devices(const char *path);
/*
 * Refuses a path that would not outlast a power loss (code "not-lasting"), or whose storage rests on the
 * given device, however indirectly (code "on-array"). The path need not exist.
 */
int path_check_apart(const char *path, dev_t device, struct error *err);
