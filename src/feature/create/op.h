#pragma once

#include "create/plan.h"
#include "create/plan_build.h"
#include "engine/context.h"

/* For a request that owns its list of members and its overwrite.destroy. */
void create_request_free(struct create_request *request);

/* Gives the running array, unless this is a dry run. */
int op_create(struct context *context, const struct create_request *request, struct array *created,
	      struct error *err);

/*
 * Whether it is for firmware RAID: by its format, or as it names a container, or (if that counts) disks that
 * one holds. op_create() then makes the volume, and the container unless the kernel holds that.
 */
bool create_is_firmware(const struct create_request *request, bool by_its_disks);
bool create_names_container(const struct create_request *request);
/* Makes the plan, and may run it too. */
int create_firmware(struct context *context, const struct create_request *request, bool runs,
		    struct plan *plan, struct error *err);

/* The parts of it, for an array of arrays. The facts point into the findings, which must not move. */
struct create_findings {
	device_list devices;
	array_list arrays;
	struct namespace names;
	struct uuid *random;
	struct create_facts facts;
};

int gather_for_create(struct context *context, const struct create_request *request,
		      struct create_findings *findings, struct error *err);
void create_findings_free(struct create_findings *findings);
/* Adds what this machine's configuration calls for. */
void create_adapt_plan(struct context *context, const struct create_request *request, struct plan *plan);
/* Runs the plan, and stores a copy of the new array's superblocks, and its intent. */
int create_run(struct context *context, const struct create_request *request, const struct plan *plan,
	       struct error *err);
/* Makes a RAID50 or RAID60. The request has the groups' level, and all their members, in order. */
int op_create_nested(struct context *context, const struct create_request *request, uint32_t groups,
		     struct array *top, struct error *err);
/* Whether the array runs already, just as it is asked for; it is then given. Without groups, 0. */
bool create_is_done(const struct create_request *request, uint32_t groups, struct array *array);
/* Shows that there is nothing to do. */
int op_create_nothing(struct context *context, const struct array *array, struct error *err);

/* The plan that op_create() would run. */
int create_prepare(struct context *context, const struct create_request *request, struct plan *plan,
		   struct error *err);

/* Arrays with no superblocks. */
int op_build(struct context *context, const struct create_request *request, struct error *err);
int op_add_to_built(struct context *context, const char *word, const char *path, unsigned attach_flags,
		    struct error *err);
