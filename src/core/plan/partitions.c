#include "plan/partitions.h"

struct step *plan_table(struct plan *plan, const struct device *device, const struct partition_table *table)
{
	const size_t first = plan->steps.count;

	list_each (piece, &table->pieces)
		plan_write(plan, device, piece->offset_bytes, piece->bytes, piece->length);
	return &plan->steps.items[first];
}

struct step *plan_table_in_use(struct plan *plan, const struct device *device,
			       const struct partition_table *table)
{
	const size_t target = plan_target(plan, device);

	plan->targets.items[target].shared = true;
	return plan_table(plan, device, table);
}

int plan_clear_disk(const struct device *device, const struct overwrite *rules, struct plan *plan,
		    struct error *err)
{
	struct device copy = *device;

	TRY(contents_check(device, 1, rules, NULL, err));
	TRY(plan_wipe(&(device_list){ &copy, 1, 1 }, &(struct wipe_request){ .everything = true }, plan,
		      err));
	contents_warn_of_unknown(plan, device, rules);
	return 0;
}
