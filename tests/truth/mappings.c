/* Device-mapper mappings, each named truth-DISK-PART after the part of a disk that it covers. */
#include "truth.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/dm-ioctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PREFIX "truth-"
#define PARTS 2

struct target {
	struct dm_target_spec spec;
	char parameters[88];
};

struct request {
	struct dm_ioctl head;
	struct target targets[2 * MOST_FAULTS + 1];
};

static bool call(unsigned long command, unsigned disk, unsigned part, struct request *request)
{
	static int control = -1;

	if (control < 0)
		control = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);
	request->head.version[0] = DM_VERSION_MAJOR;
	request->head.data_size = sizeof(*request);
	request->head.data_start = offsetof(struct request, targets);
	request->head.flags |= DM_SKIP_LOCKFS_FLAG;
	snprintf(request->head.name, sizeof(request->head.name), PREFIX "%u-%u", disk, part);
	return ioctl(control, command, request) == 0;
}

/* Extends the table up to a byte of the mapping. */
static void add_target(struct request *table, uint64_t end, const char *type, const char *parameters)
{
	struct target *target = &table->targets[table->head.target_count];
	const uint64_t start =
		target == table->targets ? 0 : target[-1].spec.sector_start + target[-1].spec.length;

	if (end / SECTOR_BYTES <= start)
		return;
	table->head.target_count++;
	target->spec = (struct dm_target_spec){ .sector_start = start,
						.length = end / SECTOR_BYTES - start,
						.next = sizeof(*target) };
	snprintf(target->spec.target_type, sizeof(target->spec.target_type), "%s", type);
	snprintf(target->parameters, sizeof(target->parameters), "%s", parameters);
}

static const char *place(unsigned disk, uint64_t at)
{
	return text("/dev/%s %" PRIu64, disk_name(disk), at / SECTOR_BYTES);
}

static bool activate(unsigned disk, unsigned part, struct request *table)
{
	return call(DM_TABLE_LOAD, disk, part, table) &&
	       call(DM_DEV_SUSPEND, disk, part, &(struct request){ 0 });
}

static unsigned part_of(const struct member *member)
{
	return member->start != PART_START(0);
}

const char *mapping_create(unsigned disk, unsigned part)
{
	struct request made = { 0 }, table = { 0 };

	add_target(&table, PART_BYTES, "linear", place(disk, PART_START(part)));
	if (!call(DM_DEV_CREATE, disk, part, &made) || !activate(disk, part, &table))
		give_up("cannot map %s: %m", disk_name(disk));

	const char *name = text("dm-%u", minor(made.head.dev));

	/* udev would make this link. */
	if (symlink(text("../%s", name), text("/dev/mapper/%s", made.head.name)) < 0)
		give_up("cannot link %s: %m", made.head.name);
	return name;
}

bool mapping_locate(struct member *member)
{
	const char *name = file_get(text("/sys/block/%s/dm/name", member->device));

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	member->disk = (unsigned)number_in(name + strlen(PREFIX));
	member->start = PART_START(number_in(strrchr(name, '-') + 1));
	return true;
}

bool mapping_fail_reads(const struct member *member, struct range range)
{
	const uint64_t start = range.start - member->start;
	struct request table = { 0 };

	add_target(&table, start, "linear", place(member->disk, member->start));
	add_target(&table, start + range.length, "flakey",
		   text("%s 0 1 1 error_reads", place(member->disk, range.start)));
	add_target(&table, PART_BYTES, "linear", place(member->disk, range.start + range.length));
	return activate(member->disk, part_of(member), &table);
}

void mapping_hang(const struct member *member)
{
	state->disks[member->disk].hung = true;
	for (unsigned part = 0; part < PARTS; part++)
		if (!call(DM_DEV_SUSPEND, member->disk, part,
			  &(struct request){ .head.flags = DM_SUSPEND_FLAG }) &&
		    errno != ENXIO)
			give_up("cannot suspend %s: %m", member->name);
}

static bool is_suspended(unsigned disk, unsigned part)
{
	struct request status = { 0 };

	return call(DM_DEV_STATUS, disk, part, &status) && status.head.flags & DM_SUSPEND_FLAG;
}

void mappings_end_hang(void)
{
	for (unsigned disk = 0; disk < DISK_COUNT; disk++) {
		if (!state->disks[disk].hung)
			continue;
		state->disks[disk].hung = state->is_as_staged = false;
		if (is_suspended(disk, 0) || is_suspended(disk, 1))
			disk_unplug(disk);
		for (unsigned part = 0; part < PARTS; part++)
			call(DM_DEV_SUSPEND, disk, part, &(struct request){ 0 });
	}
}

void mappings_remove(unsigned disk)
{
	for (unsigned part = 0; part < PARTS; part++) {
		if (unlink(text("/dev/mapper/" PREFIX "%u-%u", disk, part)) < 0)
			continue;
		for (const uint64_t begun = now_ms();
		     !call(DM_DEV_REMOVE, disk, part, &(struct request){ 0 });)
			if (errno != EBUSY || !keep_waiting(begun))
				give_up("cannot remove the mapping of %s: %m", disk_name(disk));
	}
}
