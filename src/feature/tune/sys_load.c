#include "tune/sys_load.h"

#include "base/units.h"
#include "block/iostat.h"
#include "md/md.h"
#include "md/mdstat.h"
#include "os/clock.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#define KERNEL_READ_AHEAD_KIB 128
/* How far the reads of a mirror's sync can be ahead of the position that it reports. */
#define RAID1_WINDOW_BYTES (4 * MIB)
#define RAID10_WINDOW_BYTES (32 * MIB)

static int64_t sectors_of(const struct io_counts *counts)
{
	return counts->column[IO_READ_SECTORS] + counts->column[IO_WRITE_SECTORS];
}

static struct host_load host_load(void)
{
	struct host_load host = {
		.now_ms = clock_ms(),
		.cpus = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1),
		.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
		.sync_min = DEFAULT_SYNC_MIN,
		.sync_max = DEFAULT_SYNC_MAX,
	};
	char text[256];

	sysfs_text(AT_FDCWD, "/proc/meminfo", text, sizeof(text));
	host.memory_bytes = KIB * number_after(text, "MemTotal:");
	host.available_bytes = KIB * number_after(text, "MemAvailable:");
	sysfs_text(AT_FDCWD, "/proc/pressure/memory", text, sizeof(text));
	host.stalled_percent = (uint32_t)number_after(text, "full avg10=");
	sysfs_number(AT_FDCWD, "/proc/sys/dev/raid/speed_limit_min", &host.sync_min);
	sysfs_number(AT_FDCWD, "/proc/sys/dev/raid/speed_limit_max", &host.sync_max);
	return host;
}

static uint64_t attribute(const char *node, const char *name)
{
	uint64_t value = 0;

	return md_get_u64(node, name, &value) < 0 ? 0 : value;
}

struct knob_value knob_read(const char *node, enum knob knob)
{
	struct strbuf text;

	if (md_get(node, knob_attribute(knob), &text) < 0 || !text.text[0])
		return (struct knob_value){ 0 };

	const uint64_t value = strtoull(text.text, NULL, 10);
	uint64_t usual = 0;

	if (knob_is_speed(knob))
		return (struct knob_value){ true, has_suffix(text.text, "(system)"), value };
	if (knob == KNOB_STRIPE_CACHE)
		usual = DEFAULT_STRIPES;
	if (knob == KNOB_READ_AHEAD) {
		const uint64_t two_stripes = 2 * attribute(node, "../queue/optimal_io_size") / KIB;

		usual = MAX(two_stripes, KERNEL_READ_AHEAD_KIB);
	}
	return (struct knob_value){ true, value == usual, value };
}

/* Only mdstat has the exact position. It is read once, since each reading describes all arrays. */
static void read_positions(struct tune_scene *scene)
{
	AUTO(mdstat_free) struct mdstat mdstat = mdstat_read();

	list_each (input, &scene->arrays) {
		const struct mdstat_entry *entry = mdstat_find(&mdstat, input->array->node);

		if (entry && entry->has_position)
			input->load.position_sectors = entry->done_sectors;
	}
}

/* How much a member can have read for the sync beyond its position. */
static int64_t sync_window_sectors(const struct tune_input *input, const struct host_load *host, bool reading)
{
	const enum level level = input->array->shape.level;

	if (level_has_parity(level))
		return (int64_t)SECTORS(MAX(input->load.stripes_active,
					    attribute(input->array->node, "stripe_cache_active")) *
					host->page_bytes);
	/* Reads that are done may still wait for md's thread, unless the sync sleeps at its limit. */
	if (!reading && input->load.sync_average >= input->load.knobs[KNOB_SYNC_MAX].value)
		return 0;
	return (int64_t)SECTORS(level == LEVEL_RAID1 ? RAID1_WINDOW_BYTES : RAID10_WINDOW_BYTES);
}

/* A reshape reads more than it advances, and so may the source of a RAID10 rebuild. */
static bool reads_no_more_than_it_advances(const struct array *array)
{
	return array->sync.action != SYNC_RESHAPE &&
	       (array->sync.action != SYNC_RECOVER || array->shape.level != LEVEL_RAID10);
}

/* The position that the lower bound needs is taken off later, as it has to be read after the disks. */
static void read_disks(struct tune_input *input, const struct host_load *host, bool syncs_overlap)
{
	const struct array *array = input->array;
	bool reading = false;

	list_each (member, &array->members) {
		const struct disk *disk = &member->disk;

		if (disk->gone || member->slot == NO_SLOT)
			continue;

		const struct io_counts before = io_counts(disk->number);
		/* Beneath its checksums a disk also reads what md has not asked for. */
		const struct io_counts asked =
			disk_checksums(disk) ? io_counts(disk->checksums.mapping_number) : before;
		struct disk_load *load = list_add(&input->load.disks);

		load->number = disk->number;
		load->sectors = (uint64_t)sectors_of(&before);
		load->direct.at_least = asked.column[IO_READ_SECTORS];
		load->direct.at_most = asked.column[IO_READ_SECTORS] - (int64_t)input->load.position_sectors;
		reading |= asked.column[IO_IN_FLIGHT] > 0;
		if (disk->whole != disk->number && !syncs_overlap) {
			const struct io_counts whole = io_counts(disk->whole);
			const struct io_counts after = io_counts(disk->number);

			load->neighbours = (struct bracket){ sectors_of(&whole) - sectors_of(&after),
							     sectors_of(&whole) - sectors_of(&before) };
		}
	}

	const int64_t window = sync_window_sectors(input, host, reading);

	list_each (load, &input->load.disks)
		load->direct.at_least -= window;
}

static void read_array(struct tune_input *input)
{
	const struct array *array = input->array;
	struct array_load *load = &input->load;
	const struct io_counts counts = io_counts(array->number);

	load->requests = (uint64_t)(counts.column[IO_READS] + counts.column[IO_WRITES]);
	load->writes = (uint64_t)counts.column[IO_WRITES];
	load->in_flight = (uint64_t)counts.column[IO_IN_FLIGHT];
	for (enum knob knob = 0; knob < KNOBS; knob++)
		load->knobs[knob] = knob_read(array->node, knob);
	if (load->knobs[KNOB_STRIPE_CACHE].exists)
		load->stripes_active = attribute(array->node, "stripe_cache_active");
	if (sync_is_running(&array->sync))
		load->sync_average = attribute(array->node, "sync_speed");
}

void load_read(struct tune_scene *scene)
{
	bool syncing = false;
	/* Two syncs on one disk would each take the other for an application. */
	bool syncs_overlap = false;

	scene->host = host_load();
	list_each (input, &scene->arrays) {
		list_clear(&input->load.disks);
		input->load = (struct array_load){ 0 };
		read_array(input);
		if (sync_is_running(&input->array->sync)) {
			syncing = true;
			syncs_overlap |= attribute(input->array->node, "sync_force_parallel") != 0;
		}
	}
	if (!syncing)
		return;
	read_positions(scene);
	list_each (input, &scene->arrays)
		if (sync_is_running(&input->array->sync))
			read_disks(input, &scene->host, syncs_overlap);
	read_positions(scene);
	list_each (input, &scene->arrays)
		list_each (disk, &input->load.disks) {
			disk->direct.at_least -= (int64_t)input->load.position_sectors;
			if (!reads_no_more_than_it_advances(input->array))
				disk->direct = (struct bracket){ 0 };
		}
}

bool write_watch_open(struct write_watch *watch, const struct tune_scene *scene)
{
	bool is_too_late = false;

	watch->fd = epoll_create1(EPOLL_CLOEXEC);
	watch->is_open = watch->fd >= 0;
	list_each (input, &scene->arrays) {
		if (!watch->is_open || !input->load.knobs[KNOB_STRIPE_CACHE].exists || input->policy.off)
			continue;

		const int fd = open(strbuf("/sys/block/%s/md/array_state", input->array->node).text,
				    O_RDONLY | O_CLOEXEC);
		char state[32] = { 0 };

		if (fd < 0)
			continue;
		*list_add(&watch->states) = fd;
		/* Reading arms it. */
		if (read(fd, state, sizeof(state) - 1) > 0)
			epoll_ctl(watch->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLPRI });
		is_too_late |= after_prefix(state, "active") || after_prefix(state, "write-pending");
	}
	return !is_too_late;
}

void write_watch_close(struct write_watch *watch)
{
	list_each (fd, &watch->states)
		close(*fd);
	list_clear(&watch->states);
	if (TAKE(watch->is_open))
		close(watch->fd);
}
