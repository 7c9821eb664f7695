/* What assembling one array and assembling all have in common. */
#pragma once

#include "assemble/op.h"
#include "config/mdadm_conf.h"

/* An array of which some device holds a superblock. */
struct found_array {
	const struct device *device;
	const struct super *super;
	const struct conf_array *line; /* its ARRAY line, or NULL */
	enum conf_match match;
};

typedef LIST(struct found_array) found_array_list;

/* One for each array that the request's identity allows. They point into the devices. */
found_array_list found_arrays_scan(struct context *context, const device_list *devices,
				   const struct assemble_request *request);
void found_arrays_free(found_array_list *found_arrays);
bool found_array_is_local(struct context *context, const struct found_array *found_array);

struct assembly_order {
	const device_list *devices;
	const array_list *arrays;
	const struct found_array *found_array;
	const char *target; /* the name that was asked for, or NULL */
	struct assemble_options options;
};

/* Only names the plan's subject, which has its UUID, as assembly_plan() would. */
int assembly_name(struct context *context, const struct assembly_order *order, struct plan *plan,
		  struct error *err);
int assembly_plan(struct context *context, const struct assembly_order *order, struct plan *plan,
		  struct error *err);
/* Runs the plan, and applies mdadm.conf's SYSFS lines. */
int assembly_run(struct context *context, const struct plan *plan, struct error *err);
/* The same for a plan that plans_start_together() has carried out. */
void assembly_conclude(struct context *context, const struct plan *plan);
/* Watches, for a moment, the metadata of an array that is dirty and was not left so by this host. */
int check_not_in_use_elsewhere(const struct found_array *found_array, bool is_local, struct error *err);
