/* A mirror from a device with data: its superblock goes behind the data, which stays where it is. */
#include "lifecycle/op.h"

#include "create/op.h"
#include "engine/gather.h"
#include "grow/op_resize.h"
#include "lifecycle/plan.h"
#include "member/op.h"

struct mirroring {
	const struct create_request *request;
	struct create_request first; /* of the one device, and empty slots */
	struct device device;
	struct array_contents contents;
	device_list others;
};

static void mirroring_free(struct mirroring *mirroring)
{
	list_clear(&mirroring->first.members);
	device_free(&mirroring->device);
	devices_free(&mirroring->others);
}

static int add_others(struct context *context, const struct create_request *request, const char *array,
		      struct error *err)
{
	list_each (member, &request->members) {
		const struct add_options options = { .overwrite = request->overwrite,
						     .write_mostly =
							     member->write_mostly ? TOGGLE_ON : TOGGLE_KEEP };

		if (member->path)
			TRY(op_add(context, array, member->path, &options, err));
	}
	return 0;
}

static int perform(struct context *context, UNUSED const struct step *first, void *argument,
		   struct error *err)
{
	struct mirroring *mirroring = argument;
	const char *path = mirroring->device.disk.path;
	const uint64_t sectors = mirroring->first.used_sectors;
	AUTO(array_free) struct array created = { 0 };

	if (mirroring->contents.sectors > sectors)
		TRY(contents_shrink(path, &mirroring->contents, sectors, err));
	TRY(contents_measure(path, &mirroring->contents, err));
	if (!mirroring->contents.sectors || mirroring->contents.sectors > sectors)
		return error_fail(err, code_name(CODE_NO_ROOM), "the data on %s still reaches too far", path);
	if (mirroring->contents.gpt_sectors > sectors)
		TRY(contents_refit_gpt(context, path, sectors, err));
	if ((op_create(context, &mirroring->first, &created, err)
		     ?: add_others(context, mirroring->request, created.node, err)) == 0)
		return 0;
	err->kind = ERROR_FAILED;
	error_set_hint(err, "The data is intact. Remove the cause, and repeat the command.");
	return -EIO;
}

static bool is_member_of(const struct device *device, const char *word, struct array *array)
{
	return gather_array(word, array, IGNORED) == 0 && array->shape.level == LEVEL_RAID1 &&
	       array_member_on(array, &device->disk);
}

int op_create_from(struct context *context, const struct create_request *request, const char *path,
		   struct error *err)
{
	AUTO(mirroring_free) struct mirroring mirroring = { .request = request };
	AUTO(plan_free) struct plan plan = { 0 }, trial = { 0 };
	AUTO(array_free) struct array array = { 0 };
	uint64_t least;

	TRY(gather_device(path, PROBE_DEEP, &mirroring.device, err));
	if (is_member_of(&mirroring.device, request->target, &array))
		return add_others(context, request, array.node, err);
	least = mirroring.device.disk.sectors;
	mirroring.first = (struct create_request){
		.target = request->target,
		.level = LEVEL_RAID1,
		.version = SUPER_1_0,
		.uuid = request->uuid,
		.assume_clean = true,
		.saves = request->saves,
		.overwrite = { .allow_overwrite = true, .keep_data_signatures = true },
	};
	list_add(&mirroring.first.members)->path = path;
	list_each (member, &request->members) {
		if (member->role != NEW_SPARE)
			list_add(&mirroring.first.members)->role = NEW_MISSING;
		if (!member->path)
			continue;

		struct device *other = list_add(&mirroring.others);

		TRY(gather_device(member->path, PROBE_SAMPLES, other, err));
		least = MIN(least, disk_bare(&other->disk).sectors);
	}
	TRY(contents_measure(path, &mirroring.contents, err));
	mirroring.first.used_sectors = mirror_sectors(least);

	/* Only the room for the metadata is taken unasked. */
	const struct source source = { &mirroring.device, &mirroring.contents,
				       contents_can_shrink(&mirroring.contents) &&
					       least + mirroring.device.disk.sectors / 100 >=
						       mirroring.contents.sectors,
				       mirroring.first.used_sectors };

	TRY(plan_create_from(request->target, &source, &mirroring.others, &request->overwrite, &plan, err));
	TRY(create_prepare(context, &mirroring.first, &trial, err));
	return context_run_with(context, &plan, perform, &mirroring, err);
}
