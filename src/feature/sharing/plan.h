#pragma once

#include "plan/plan.h"

/* The devices are the members that can be read. */
int plan_share(const struct array *array, const device_list *devices, bool is_shared, struct plan *plan,
	       struct error *err);
/* With a NULL device, the answer is no. */
int plan_cluster_confirm(const struct array *array, const struct device *device, int number,
			 struct plan *plan, struct error *err);
