/* What to do about whatever a device holds before it joins an array. */
#pragma once

#include "plan/plan.h"

/* Enough to reach the signature of every common filesystem and volume manager. */
#define SIGNATURE_ZONE_BYTES (68 * KIB)

struct overwrite {
	bool wipe;                 /* anything but a member of another array may go */
	string_list destroy;       /* names and UUIDs of the arrays whose members may go */
	bool allow_overwrite;      /* contents are no obstacle, and get only a warning */
	bool keep_data_signatures; /* those in the new data area stay, as an array may be made again over its
				      data */
	bool knows_unsigned;       /* data with no signature has been given up already */
	bool clears_start;         /* of the data, where an earlier array may have left a signature */
	bool keeps_copies_apart;   /* refuse a mirror within one disk */
};

/* Refuses a disk or image file that is in use, read-only or unreadable. */
int contents_check_writable(const struct device *device, bool despite_use, struct error *err);
/* Also refuses what is not a block device. */
int contents_check_usable(const struct device *device, struct error *err);

/*
 * Refuses if any device holds what the rules do not give up, naming all of it. Superblocks of the array own
 * (or NULL) need no permission, nor does the array's own data where they leave it visible.
 */
int contents_check(const struct device *devices, size_t count, const struct overwrite *rules,
		   const struct uuid *own, struct error *err);

void contents_warn_of_unknown(struct plan *plan, const struct device *device, const struct overwrite *rules);
int refuse_same_disk(const struct disk *one, const struct disk *other, struct error *err);
/* Adds the steps and warnings that clear the device for the given superblock. */
void contents_erase(struct plan *plan, const struct device *device, const struct overwrite *rules,
		    const struct super *super);

struct wipe_request {
	bool everything; /* every signature, not only md's */
	bool in_use_too; /* mdadm's --force: a device that is mounted or held, though never by a running array
			  */
	bool firmware_too; /* other makers' firmware RAID, beside IMSM and DDF */
	bool one_version;
	enum super_version version;
	const char *format; /* with one_version, "imsm" or "ddf" in its place; else NULL */
};

int plan_wipe(const device_list *devices, const struct wipe_request *request, struct plan *plan,
	      struct error *err);
