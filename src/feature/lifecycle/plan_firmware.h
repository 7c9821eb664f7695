/* The plans of renaming and destroying, for firmware RAID. Their stages are planned when they are reached. */
#pragma once

#include "container/plan_change.h"

struct firmware_facts {
	const struct container_set *set;
	const struct volume *volume; /* NULL for the container */
	const array_list *arrays;
	const char *node;   /* of the kernel's container, or empty */
	struct strbuf user; /* what has it in use, or empty */
	bool is_listed;
	bool is_listed_otherwise; /* than by the new name, as a rename that failed half-way leaves it */
	bool is_in_fstab;
};

/* Whether destroying it leaves no volume, so that the container goes too. */
bool takes_container(const struct firmware_facts *facts);
int plan_rename_volume(const struct firmware_facts *facts, const char *name, struct plan *plan,
		       struct error *err);
int plan_destroy_firmware(const struct firmware_facts *facts, struct plan *plan, struct error *err);
/* The stage that erases a stopped container. */
void plan_erase_set(const struct container_set *set, const char *name, struct plan *plan);
