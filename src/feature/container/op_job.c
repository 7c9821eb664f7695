/* Finding the disks of one container, and what the kernel and mdadm.conf know of it. */
#include "container/op.h"

#include "block/disk.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "os/file.h"
#include "state/paths.h"

#define COMMAND_LINE_BYTES 65536

const struct array *container_holding(const array_list *arrays, const struct disk *disk)
{
	return list_find(array, arrays, array_is_container(array) && array_member_on(array, disk));
}

static const struct platform *platform_of(struct container_job *job)
{
	if (!job->has_platform)
		platform_read(&job->platform);
	job->has_platform = true;
	return &job->platform;
}

bool device_is_loose_spare(const struct device *device)
{
	return device_container(device) && container_is_loose_spare(device_container(device));
}

static struct conf_treatment treatment_of(struct context *context, const struct disk *disk)
{
	AUTO(strings_free) string_list links = { 0 };

	if (context_conf(context)->policies.count)
		disk_links(disk->number, &links);
	return mdadm_conf_treatment(context_conf(context), &links, false, CONF_METADATA_IMSM);
}

static bool shares_domains(struct context *context, const struct disk *spare, const struct disk *member)
{
	AUTO(conf_treatment_free) struct conf_treatment wanted = treatment_of(context, spare);
	AUTO(conf_treatment_free) struct conf_treatment offered = treatment_of(context, member);

	return !list_any(domain, &wanted.domains, !strings_contain(&offered.domains, *domain));
}

static bool holds_native_member(const struct device *device)
{
	AUTO(strings_free) string_list paths = { 0 };

	return device_super(device, NULL) || gather_member_paths(device->disk.path, &paths);
}

static bool spare_suits(struct container_job *job, const struct device *spare, const struct device *member)
{
	AUTO(strings_free) string_list names = { 0 };
	const struct imsm_table *table;

	strings_add(&names, member->disk.name);
	strings_add(&names, spare->disk.name);
	return !holds_native_member(spare) && shares_domains(job->context, &spare->disk, &member->disk) &&
	       platform_check_disks(platform_of(job), &names, &table, IGNORED) == 0;
}

static int probe_held(struct container_job *job, const struct array *held, const device_list *given,
		      struct error *err)
{
	const bool pauses = job->changes && !job->context->dry_run;
	/* What was read before the pause may be out of date. */
	const device_list *devices = pauses ? &(device_list){ 0 } : given;

	if (pauses)
		TRY(mdmon_pause(&job->pause, held->node, err));
	list_each (member, &held->members)
		if (!member->disk.gone && !list_any(device, devices, disk_same(&device->disk, &member->disk)))
			list_add(&job->probed)->disk = member->disk;
	probe_supers(job->probed.items, job->probed.count);
	list_each (device, &job->probed)
		*list_add(&job->devices) = *device;
	list_each (device, devices)
		if (array_member_on(held, &device->disk))
			*list_add(&job->devices) = *device;
	job->is_held = true;
	STRING_SET(job->ref.node, held->node);
	STRING_SET(job->ref.link, held->link);
	return 0;
}

static int merge(struct container_job *job, const device_list *devices, const struct device *given_leader,
		 enum spare_choice spares, struct error *err)
{
	const struct device *best =
		list_find(device, &job->devices, device_container(device) && !device_is_loose_spare(device))
			?: given_leader ?: list_find(device, &job->devices, device_container(device));

	if (!best)
		return error_fail(err, code_name(CODE_NO_MEMBERS),
				  "no disk of /dev/%s has metadata that can be read", job->ref.node);

	const struct device leader = *best;

	list_each (device, devices)
		if (device->container && !container_holding(job->arrays, &device->disk) &&
		    (!device_is_loose_spare(device) || spares == SPARES_ALL ||
		     (spares == SPARES_THAT_SUIT && spare_suits(job, device, &leader))))
			*list_add(&job->devices) = *device;
	TRY(container_set_scan(&job->devices, device_container(&leader), true, &job->set, err));

	const struct array_ref ref = container_ref(&job->set.container);

	job->ref.uuid = ref.uuid;
	job->ref.level = ref.level;
	STRING_SET(job->ref.external, ref.external);
	return 0;
}

static bool holds_part_of(const struct array *array, const device_list *devices, const struct container *copy)
{
	if (!array_is_container(array) || container_is_loose_spare(copy))
		return false;
	return uuid_equal(&array->uuid, &copy->uuid) ||
	       list_any(device, devices,
			device_container(device) && container_same(device_container(device), copy) &&
				array_member_on(array, &device->disk));
}

int container_job_begin(struct container_job *job, const device_list *devices, const struct device *leader,
			enum spare_choice spares, struct error *err)
{
	const struct array *held =
		container_holding(job->arrays, &leader->disk)
			?: list_find(array, job->arrays,
				     holds_part_of(array, devices, device_container(leader)));

	if (held)
		TRY(probe_held(job, held, devices, err));
	return merge(job, devices, leader, spares, err);
}

int container_job_open(struct container_job *job, const char *node, const device_list *devices,
		       enum spare_choice spares, struct error *err)
{
	const struct array *held =
		list_find(array, job->arrays, array_is_container(array) && streq(array->node, node));

	if (!held)
		return error_refuse(err, "not-a-container", "/dev/%s is not a container", node);
	TRY(probe_held(job, held, devices, err));
	return merge(job, devices, NULL, spares, err);
}

void container_job_free(struct container_job *job)
{
	mdmon_resume(&job->pause);
	container_set_free(&job->set);
	list_clear(&job->devices);
	devices_free(&job->probed);
	platform_free(&job->platform);
}

const struct array *container_job_array(const struct container_job *job, const struct volume *volume)
{
	return volume_array(job->arrays, job->ref.node, volume->index);
}

bool container_job_runs(const struct container_job *job, const struct volume *volume)
{
	const struct array *array = container_job_array(job, volume);

	return array && array->state != ARRAY_INACTIVE;
}

const struct conf_array *container_job_line(const struct container_job *job)
{
	list_each (member, &job->set.members) {
		const struct conf_array *line = mdadm_conf_container(
			context_conf(job->context), &job->set.container, member->device->disk.path);

		if (line)
			return line;
	}
	return NULL;
}

const struct conf_array *container_job_volume_line(const struct container_job *job,
						   const struct volume *volume)
{
	const struct mdadm_conf *conf = context_conf(job->context);
	const struct container *container = &job->set.container;
	const struct conf_array *own = container_job_line(job);

	return mdadm_conf_volume(conf, container, own && own->path ? own->path : job->ref.link, volume)
		       ?: mdadm_conf_volume(conf, container, job->ref.node, volume);
}

bool container_job_is_listed(const struct container_job *job)
{
	list_each (volume, &job->set.container.volumes) {
		const struct conf_array *line = container_job_volume_line(job, volume);

		if (line && !line->ignore)
			return true;
	}
	return container_job_line(job);
}

/* They bind udev and the initramfs, but not an admin's command. */
static const char *forbidding_kernel_parameter(enum container_format format)
{
	AUTO(text_free) struct text line = { 0 };
	AUTO(strings_free) string_list words = { 0 };

	if ((!getenv("DEVPATH") && !in_initramfs()) ||
	    file_read("/proc/cmdline", COMMAND_LINE_BYTES, &line, IGNORED) < 0)
		return NULL;
	strings_split(&words, text_string(&line), " \t\n");
	if (strings_contain(&words, "nodmraid"))
		return "nodmraid";
	return format == CONTAINER_IMSM && strings_contain(&words, "noiswmd") ? "noiswmd" : NULL;
}

static bool auto_allows(struct container_job *job, const char *mode)
{
	const struct container *container = &job->set.container;
	const bool is_local = container_is_local(container, context_host(job->context));

	if (!mode)
		return mdadm_conf_allows_format(context_conf(job->context), container->format, is_local);
	return streq(mode, "yes") || (streq(mode, "homehost") && is_local);
}

/* Either may be the leftover, and a volume's resync would overwrite the native array. */
static int check_no_native_member(const struct container_job *job, struct error *err)
{
	list_each (member, &job->set.members) {
		const struct disk *disk = &member->device->disk;

		if (!container_holding(job->arrays, disk) && holds_native_member(member->device))
			return with_hint(
				error_refuse(
					err, code_name(CODE_AMBIGUOUS),
					"%s holds both firmware RAID metadata and a member of an md array",
					disk_label(disk).text),
				err,
				"If the container is the one in use: mdkeep assemble %s && mdkeep config "
				"save",
				uuid_text(&job->ref.uuid).text);
	}
	return 0;
}

int container_job_check_unasked(struct container_job *job, const char *auto_mode, struct error *err)
{
	const struct container *container = &job->set.container;
	const struct strbuf label = disk_label(&job->set.members.items[0].device->disk);
	const struct conf_array *line = container_job_line(job);
	const char *parameter = forbidding_kernel_parameter(container->format);

	if (parameter)
		return error_refuse(err, code_name(CODE_EXCLUDED),
				    "%s is of a container, and the kernel parameter %s keeps those stopped",
				    label.text, parameter);
	if (line && line->ignore)
		return error_refuse(err, code_name(CODE_EXCLUDED),
				    "%s is of a container that mdadm.conf says to ignore", label.text);
	if (!container_job_is_listed(job) && !auto_allows(job, auto_mode))
		return error_refuse(
			err, code_name(CODE_EXCLUDED),
			"%s is of a container that mdadm.conf neither lists nor lets start unlisted",
			label.text);
	TRY(container_job_check_platform(job, NULL, err));
	return container_job_is_listed(job) ? 0 : check_no_native_member(job, err);
}

int container_job_table(struct container_job *job, const struct imsm_table **table, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };

	*table = NULL;
	if (job->set.container.format != CONTAINER_IMSM)
		return 0;
	list_each (member, &job->set.members)
		if (container_member_counts(&job->set, member))
			strings_add(&names, member->device->disk.name);
	return platform_check_disks(platform_of(job), &names, table, err);
}

int container_job_check_platform(struct container_job *job, const struct volume *volume, struct error *err)
{
	const struct imsm_table *table;

	TRY(container_job_table(job, &table, err));
	return volume && table ? imsm_table_check(table, &job->set.container, volume->index, err) : 0;
}
