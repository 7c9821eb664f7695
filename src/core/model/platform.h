/* Intel's RAID controllers in a machine, and their firmware's tables. */
#pragma once

#include "format/imsm_platform.h"

enum controller_kind {
	CONTROLLER_SATA,
	CONTROLLER_SAS,
	CONTROLLER_VMD,
	CONTROLLER_NVME,
};

struct raid_controller {
	enum controller_kind kind;
	char *path; /* under /sys/devices */
	bool has_table;
	struct imsm_table table;
	string_list disks; /* kernel names */
};

struct platform {
	bool is_ignored; /* any disk may hold IMSM metadata */
	LIST(struct raid_controller) controllers;
};

void platform_free(struct platform *platform);
/* "SATA", "SAS", "VMD", "NVMe". */
const char *controller_kind_name(enum controller_kind kind);

/*
 * Refuses, with the code "no-platform", disks that are not all behind one firmware's controllers. Otherwise
 * gives that firmware's table, for imsm_table_check(); NULL if the platform is ignored.
 */
int platform_check_disks(const struct platform *platform, const string_list *disks,
			 const struct imsm_table **table, struct error *err);
