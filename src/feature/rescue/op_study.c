/* Gathering all that may tell of a lost array: devices, their data, the undo log and the monitor's copies. */
#include "rescue/op.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/probe.h"
#include "block/probe_batch.h"
#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "md/md.h"
#include "model/container_set.h"
#include "os/clock.h"
#include "os/file.h"
#include "rescue/state.h"

#define NOT_OPEN (-1)
/* A disk that is dying takes many seconds over each bad sector, and is the worse for it. */
#define MOST_READ_ERRORS 4

struct source {
	int fd;
	unsigned errors;
};

struct disk_sampler {
	struct sampler sampler;
	struct source *sources;
};

static bool read_sample(struct sampler *sampler, size_t index, uint64_t offset_bytes,
			uint8_t block[SAMPLE_BYTES])
{
	struct source *source = &((struct disk_sampler *)sampler)->sources[index];
	const struct disk *disk = &sampler->devices->items[index].disk;

	if (source->errors >= MOST_READ_ERRORS)
		return false;
	if (source->fd < 0)
		source->fd = probe_open(disk);
	if (source->fd >= 0 && probe_read_open(source->fd, disk, offset_bytes, block, SAMPLE_BYTES) == 0)
		return true;
	source->errors++;
	return false;
}

static struct disk_sampler sampler_open(const device_list *devices)
{
	struct disk_sampler opened = { { .devices = devices, .read = read_sample },
				       xalloc(devices->count + 1, sizeof(struct source)) };

	for (size_t i = 0; i < devices->count; i++)
		opened.sources[i] =
			(struct source){ NOT_OPEN,
					 devices->items[i].read_error == ETIMEDOUT ? MOST_READ_ERRORS : 0 };
	return opened;
}

static void sampler_close(struct disk_sampler *opened)
{
	for (size_t i = 0; i < opened->sampler.devices->count; i++)
		close_fd(&opened->sources[i].fd);
	free(opened->sources);
	sampler_free(&opened->sampler);
}

static void add_once(device_list *devices, struct device *device)
{
	if (list_any(known, devices, disk_same(&known->disk, &device->disk)))
		return;
	*list_add(devices) = TAKE(*device);
}

static void list_image_partitions(struct context *context, const struct disk *image, loop_list *loops,
				  string_list *paths)
{
	AUTO(table_entries_free) table_entry_list partitions = { 0 };
	struct error err;

	probe_partitions(image, &partitions);
	list_each (partition, &partitions) {
		if (partition->is_extended)
			continue;
		if (loop_attach(image->path, BYTES(partition->extent.start), BYTES(partition->extent.length),
				false, loops, &err) < 0) {
			context_notice(context, "partitions", NULL,
				       "The partitions of %s are not looked at: %s.",
				       printable(image->path).text, err.message);
			return;
		}
		strings_add(paths, loops->items[loops->count - 1].disk.path);
		context_notice(context, "partition", NULL, "%s is partition %zu of %s.",
			       paths->items[paths->count - 1], paths->count, printable(image->path).text);
	}
}

/* A disk from a NAS box is named whole, but its partitions are the members. False if none is. */
static bool add_partitions(struct context *context, const struct device *whole, struct rescue_report *report)
{
	const struct found_super *own = device_super(whole, NULL);
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list partitions = { 0 };
	bool has_member = false;

	if ((own && own->super.version != SUPER_0_90) || (!own && device_container(whole)))
		return false;
	if (whole->disk.number)
		block_list_partitions(whole->disk.name, &paths);
	else
		list_image_partitions(context, &whole->disk, &report->partitions, &paths);
	gather_devices(&paths, PROBE_SUPERS, &partitions, IGNORED);
	list_each (partition, &partitions)
		if (partition->supers.count) {
			has_member = true;
			add_once(&report->devices, partition);
		}
	return has_member;
}

static int gather_named(struct context *context, const string_list *paths, struct rescue_report *report,
			struct error *err)
{
	AUTO(devices_free) device_list named = { 0 };

	TRY(gather_devices(paths, PROBE_SUPERS, &named, err));
	list_each (device, &named) {
		if (device->read_error == EACCES)
			return error_errno(err, EACCES, "cannot read %s", disk_label(&device->disk).text);
		if (device->read_error)
			context_notice(context, "unreadable", NULL,
				       "The metadata of %s cannot be read: %s. Copy it with ddrescue, and "
				       "rescue from the copy.",
				       disk_label(&device->disk).text, errno_text(device->read_error));
		if (!add_partitions(context, device, report))
			add_once(&report->devices, device);
	}
	return 0;
}

/* A member that has lost its superblock looks like any disk that nothing uses, unless a trial does. */
static int gather_all(struct context *context, device_list *devices, struct error *err)
{
	AUTO(devices_free) device_list members = { 0 };
	AUTO(strings_free) string_list names = { 0 };
	AUTO(saved_supers_free) struct saved_supers trial = { 0 };
	struct disk disk;

	TRY(gather_scan(context, &members, err));
	list_each (member, &members)
		if (!disk_is_overlay(&member->disk))
			add_once(devices, member);

	const size_t first_idle = devices->count;

	if (trial_record_read(&trial, err) == 0)
		list_each (member, &trial.members)
			if (disk_by_path(member->disk.path, &disk, err) == 0 && disk.number)
				add_once(devices, &(struct device){ .disk = disk });
	TRY(disk_list_names(&names, err));
	list_each (name, &names)
		if (disk_by_name(*name, &disk) && !disk_is_overlay(&disk) &&
		    !disk_holder(&disk, NULL).text[0])
			add_once(devices, &(struct device){ .disk = disk });
	probe_supers(devices->items + first_idle, devices->count - first_idle);
	return 0;
}

static struct uuid uuid_of_word(struct context *context, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	struct uuid uuid = { 0 };

	if (!word || uuid_parse(word, &uuid))
		return uuid;
	if (gather_array(word, &array, IGNORED) == 0)
		return array.uuid;

	const struct conf_array *line = mdadm_conf_find(context_conf(context), word);

	return line && line->has_uuid ? line->uuid : uuid;
}

/* The members may be sound, and the array refused all the same. */
static void tell_of_kernel(struct rescue_case *rescue)
{
	const struct super *super = &rescue->super;

	if (super->logical_block_bytes && !md_records_block_size())
		finding_add(&rescue->history, code_name(CODE_KERNEL_TOO_OLD), NULL,
			    "Its superblocks record a block size, which kernels before Linux 6.19 refuse. To "
			    "take that out: mdkeep assemble %s --forget-block-size",
			    uuid_text(&super->uuid).text);
	if (super->has_lockless_bitmap && !md_has_lockless_bitmap())
		finding_add(&rescue->history, code_name(CODE_KERNEL_TOO_OLD), NULL,
			    "It has a lockless bitmap, which this kernel lacks. For the ways on: mdkeep "
			    "assemble %s --dry-run",
			    uuid_text(&super->uuid).text);
}

int op_rescue_study(struct context *context, const struct rescue_request *request,
		    struct rescue_report *report, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_arrays(&arrays, err));
	for (size_t i = arrays.count; i--;)
		if (array_is_trial(&arrays.items[i])) {
			array_free(&arrays.items[i]);
			list_remove(&arrays, i);
		}
	TRY(request->devices.count ? gather_named(context, &request->devices, report, err)
				   : gather_all(context, &report->devices, err));

	list_each (device, &report->devices)
		list_each (found, &device->supers)
			found->super.has_lockless_bitmap = gather_is_lockless(&device->disk, &found->super);

	AUTO(claims_free) claim_list records = rescue_gather_records(&report->devices);
	AUTO(sampler_close) struct disk_sampler sampler = sampler_open(&report->devices);
	struct rescue_facts facts = {
		.sampler = &sampler.sampler,
		.records = &records,
		.arrays = &arrays,
		.word = request->array,
		.uuid = uuid_of_word(context, request->array),
		.devices_are_named = request->devices.count,
		.infers = request->infers,
		.now = clock_seconds(),
		.host = context_host(context),
	};

	TRY(random_fill(&facts.fresh_uuid, sizeof(facts.fresh_uuid), err));
	report->cases = rescue_study(&facts);
	list_each (rescue, &report->cases)
		tell_of_kernel(rescue);
	report->sample_reads = sampler.sampler.reads;
	if (report->cases.count || !request->array)
		return 0;
	return with_hint(error_fail(err, code_name(CODE_NO_MEMBERS),
				    "no member of %s was found, and no record of it",
				    shell_word(request->array).text),
			 err, "If its superblocks are gone, name its devices: mdkeep rescue DEVICE...");
}

void rescue_report_free(struct rescue_report *report)
{
	cases_free(&report->cases);
	devices_free(&report->devices);
	loops_close(&report->partitions);
}

uint64_t rescue_request_stamp(const struct rescue_request *request)
{
	uint64_t stamp = request->array ? hash_of(request->array, strlen(request->array)) : 0;

	/* A sum, so that their order does not matter. */
	list_each (path, &request->devices)
		stamp += hash_of(*path, strlen(*path));
	return stamp;
}

bool array_is_trial(const struct array *array)
{
	return list_any(member, &array->members, disk_is_overlay(&member->disk));
}
