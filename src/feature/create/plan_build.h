/* Arrays with no superblocks: all that the kernel needs to know is given to it at each start. */
#pragma once

#include "create/plan.h"

/* Of the request it takes the target, the shape, the members, used_sectors and assume_clean. */
int plan_build(const struct create_request *request, const device_list *devices,
	       const struct namespace *names, struct plan *plan, struct error *err);
/* The device is rebuilt in full. */
int plan_add_to_built(const struct array *array, const struct device *device, unsigned attach_flags,
		      struct plan *plan, struct error *err);
