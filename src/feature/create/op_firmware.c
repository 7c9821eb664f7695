/* Creating a firmware RAID container, a volume in one, or both at once. */
#include "create/op.h"

#include "block/disk.h"
#include "block/probe_container.h"
#include "boot/op.h"
#include "container/op.h"
#include "create/plan_firmware.h"
#include "engine/gather.h"
#include "md/external.h"
#include "md/md.h"
#include "os/clock.h"
#include "state/intent.h"

struct creation {
	const struct create_request *request;
	array_list arrays;
	device_list devices;
	struct container_job job;
	bool names_container; /* in place of disks */
	uint8_t *random;
};

static void creation_free(struct creation *creation)
{
	container_job_free(&creation->job);
	devices_free(&creation->devices);
	arrays_free(&creation->arrays);
	free(creation->random);
}

static const char *first_path(const struct create_request *request)
{
	const struct new_member *first = list_find(member, &request->members, member->path);

	return first ? first->path : NULL;
}

/* The kernel's container that the request names, or that holds its first disk; or NULL. */
static const struct array *container_meant(const struct create_request *request, const array_list *arrays,
					   bool *is_named)
{
	const char *path = first_path(request);
	struct disk disk = { 0 };

	if (!path)
		return NULL;
	(void)disk_by_path(path, &disk, IGNORED);

	const struct array *named =
		list_find(array, arrays,
			  array_is_container(array) && (disk.number ? array->number == disk.number
								    : array_is_called(array, path)));

	*is_named = named;
	return named ?: disk.number ? container_holding(arrays, &disk) : NULL;
}

static bool lies_in_container(const struct create_request *request, bool by_its_disks)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(strings_free) string_list nodes = md_nodes();
	bool is_named = false;
	struct array array;

	/* Most machines have none, and are spared the reading of every array. */
	return list_any(node, &nodes,
			md_read_identity(*node, &array, IGNORED) == 0 && array_is_container(&array)) &&
	       gather_arrays(&arrays, IGNORED) == 0 && container_meant(request, &arrays, &is_named) &&
	       (is_named || by_its_disks);
}

bool create_names_container(const struct create_request *request)
{
	return lies_in_container(request, false);
}

bool create_is_firmware(const struct create_request *request, bool by_its_disks)
{
	return request->format || request->is_container || lies_in_container(request, by_its_disks);
}

static int check_request(const struct create_request *request, struct error *err)
{
	const char *option = !uuid_is_null(&request->uuid)                 ? "a chosen UUID"
			     : request->data_offset                        ? "a data offset"
			     : request->is_shared || request->bitmap.nodes ? "several hosts"
			     : request->checksums                          ? "checksums"
			     : request->write_zeroes                       ? "--write-zeroes"
			     : request->logical_block_bytes                ? "a recorded block size"
			     : request->bitmap.is_lockless                 ? "a lockless bitmap"
			     : request->bitmap.chunk_bytes || request->bitmap.write_behind
				     ? "settings for its bitmap"
			     : list_any(member, &request->members, member->role == NEW_JOURNAL) ? "a journal"
			     : list_any(member, &request->members,
					member->write_mostly || member->failfast || member->data_offset)
				     ? "settings for single members"
				     : NULL;

	if (option)
		return error_usage(err, "firmware RAID cannot have %s", option);
	if (request->has_consistency && request->consistency == CONSISTENCY_BITMAP &&
	    !md_takes_external_bitmap())
		return with_hint(error_refuse(err, "unsupported",
					      "this kernel cannot give a firmware RAID volume a bitmap"),
				 err, "Leave the bitmap out.");
	return first_path(request) ? 0 : error_usage(err, "an array needs at least one device");
}

static int gather_disks(struct creation *creation, enum probe_depth depth, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };

	list_each (member, &creation->request->members)
		if (member->path)
			strings_add(&paths, member->path);
	return gather_devices(&paths, depth, &creation->devices, err);
}

static int open_container(struct creation *creation, const struct array *held, struct error *err)
{
	const struct create_request *request = creation->request;

	if (request->format && !streq(request->format, held->external.format))
		return error_refuse(err, code_name(CODE_IN_USE), "%s is a container of the format %s, not %s",
				    printable(array_path(held)).text, printable(held->external.format).text,
				    request->format);
	if (creation->names_container && request->members.count > 1)
		return error_usage(err, "name either the container, or some of its disks");
	if (list_any(member, &request->members, member->role == NEW_SPARE))
		return with_hint(
			error_usage(err, "spares belong to the container, not to one of its volumes"), err,
			"Add one: mdkeep add %s NEW-DISK", array_word(held).text);
	if (!creation->names_container)
		TRY(gather_disks(creation, PROBE_SUPERS, err));
	return container_job_open(&creation->job, held->node, &(device_list){ 0 }, SPARES_NONE, err);
}

static int make_container(struct creation *creation, struct plan *plan, struct error *err)
{
	const struct create_request *request = creation->request;
	struct new_container facts = {
		.devices = &creation->devices,
		.random = creation->random + RANDOM_BYTES,
		.host = context_host(creation->job.context),
		.now = clock_seconds(),
	};

	if (!request->format || !container_format_parse(request->format, &facts.format))
		return error_usage(err, "a container needs --metadata=imsm or --metadata=ddf");
	TRY(gather_disks(creation, request->overwrite.allow_overwrite ? PROBE_DEEP : PROBE_SAMPLES, err));

	AUTO_FREE struct container_site *sites = xalloc(creation->devices.count, sizeof(*sites));

	list_each (device, &creation->devices) {
		TRY(contents_check_usable(device, err));
		if (!disk_may_hold_container(&device->disk))
			return with_hint(error_refuse(err, "not-a-disk",
						      "%s is no whole disk, so firmware could not use it",
						      disk_label(&device->disk).text),
					 err, "Name whole disks, or use md's own metadata.");
		sites[device - creation->devices.items] = probe_site(&device->disk);
	}
	facts.sites = sites;
	return plan_new_container(request, &facts, &creation->job.set, plan, err);
}

static int add_volume(struct creation *creation, const struct imsm_table *table, struct error *err)
{
	const struct create_request *request = creation->request;
	struct name_request wanted_name;

	TRY(name_request_parse(request->target, &wanted_name, err));

	const struct new_volume facts = {
		.name = request->name ?: wanted_name.name,
		.devices = creation->names_container ? NULL : &creation->devices,
		.table = table,
		.random = creation->random,
		.now = clock_seconds(),
	};

	return design_volume(request, &facts, &creation->job.set, err);
}

static int plan_creation(struct creation *creation, struct plan *plan, struct error *err)
{
	const struct create_request *request = creation->request;
	struct container_job *job = &creation->job;
	const struct array *held = request->is_container ? NULL
							 : container_meant(request, &creation->arrays,
									   &creation->names_container);
	AUTO(plan_free) struct plan own = { 0 };
	const struct imsm_table *table = NULL;
	const struct volume *volume = NULL;

	TRY(held ? open_container(creation, held, err) : make_container(creation, &own, err));
	TRY(container_job_table(job, &table, err));
	if (!request->is_container) {
		const int index = add_volume(creation, table, err);

		TRY(index);
		volume = container_volume(&job->set.container, (uint32_t)index);
	}
	TRY(container_job_name(job, volume ? NULL : request->target, &own, err));
	plan_write_new(request, &job->set, volume, job->is_held, clock_seconds(), &own);
	plan_hold_new(&job->set, job->arrays, job->is_held, &own);
	if (!volume) {
		*plan = TAKE(own);
		return 0;
	}
	container_job_reserve(job, &own);
	TRY(container_job_name_volume(job, volume, request->target, plan, err));
	if (!request->is_bare && request->saves != TOGGLE_OFF)
		TRY(config_plan_volume(job->context, &plan->ref, volume->index, request->saves == TOGGLE_ON,
				       &own, err));
	plan_create_volume(request, &job->set, volume, &own, plan);
	return 0;
}

int create_firmware(struct context *context, const struct create_request *request, bool runs,
		    struct plan *plan, struct error *err)
{
	AUTO(creation_free) struct creation creation = { .request = request };
	const size_t random_bytes = (request->members.count + 2) * RANDOM_BYTES;

	creation.job =
		(struct container_job){ .context = context, .arrays = &creation.arrays, .changes = runs };
	creation.random = xalloc(random_bytes, 1);
	TRY(check_request(request, err));
	TRY(random_fill(creation.random, random_bytes, err));
	TRY(gather_arrays(&creation.arrays, err));
	TRY(plan_creation(&creation, plan, err));
	if (!runs)
		return 0;
	/* A missing driver should not show only after the metadata is written. */
	if (!context->dry_run)
		TRY(md_load(plan->ref.level, err));
	TRY(context_run(context, plan, err));
	if (!context->dry_run && request->saves == TOGGLE_OFF)
		(void)intent_store(&plan->ref.uuid, &(struct intent){ .is_unlisted = true }, IGNORED);
	return 0;
}
