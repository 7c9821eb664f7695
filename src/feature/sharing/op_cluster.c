#include "sharing/op.h"

#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "md/cluster.h"
#include "sharing/plan.h"

int cluster_complete_request(struct context *context, const char *given_name, struct bitmap_request *request,
			     struct error *err)
{
	const char *name = given_name ?: context_conf(context)->home_cluster;

	request->nodes = request->nodes ?: USUAL_NODES;
	if (!name)
		return cluster_name(request->cluster_name, sizeof(request->cluster_name), err);
	if (!*name || !STRING_SET(request->cluster_name, name))
		return error_usage(err, "a cluster's name has 1 to %zu bytes",
				   sizeof(request->cluster_name) - 1);
	return 0;
}

/* The page cache does not know that another node has written the superblock, and so blkid may not. */
static const struct device *find_by_uuid(struct context *context, const struct array *array, const char *text,
					 device_list *devices)
{
	struct uuid uuid;

	if (!uuid_parse(text, &uuid) || gather_scan(context, devices, IGNORED) < 0)
		return NULL;
	return list_find(device, devices,
			 device_own_super(device, &array->uuid) &&
				 uuid_equal(&device_own_super(device, &array->uuid)->device_uuid, &uuid));
}

int op_cluster_confirm(struct context *context, const struct array *array, const char *word,
		       struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct device *device = NULL;
	char *rest;
	const long number = strtol(word, &rest, 10);

	if (rest == word || *rest++ != ':' || !*rest || number < -1 || number >= MAX_MEMBERS)
		return error_usage(err, "--cluster-confirm takes NUMBER:DEVICE or NUMBER:missing, not %s",
				   shell_word(word).text);
	if (after_prefix(rest, "UUID=")) {
		device = find_by_uuid(context, array, after_prefix(rest, "UUID="), &devices);
	} else if (!streq(rest, "missing")) {
		TRY(gather_device(rest, PROBE_SUPERS, list_add(&devices), err));
		device = devices.items;
	}
	TRY(plan_cluster_confirm(array, device, (int)number, &plan, err));
	return context_run(context, &plan, err);
}
