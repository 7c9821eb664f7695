/* --examine: which devices, and which of its three forms. */
#include "mdadm/report.h"

#include "engine/gather.h"
#include "format/super090_table.h"
#include "mdadm/lookup.h"
#include "mdadm/words.h"

#include <stdio.h>

/* The devices of one array, for its ARRAY line. */
struct group {
	struct super super;
	struct container container; /* the newest copy, if it is a container's and not an array's */
	string_list paths;
	size_t spares;
};

typedef LIST(struct group) group_list;

static void groups_free(group_list *groups)
{
	list_each (group, groups) {
		strings_free(&group->paths);
		container_free(&group->container);
	}
	list_clear(groups);
}

static void join_group(group_list *groups, const char *path, const struct super *super)
{
	struct group *own = NULL;

	list_each (group, groups)
		if (!group->container.codec && uuid_equal(&group->super.uuid, &super->uuid) &&
		    group->super.version == super->version)
			own = group;
	if (!own) {
		own = list_add(groups);
		own->super = *super;
	}
	own->spares += !role_is_slot(super_role(super)) && super_role(super) != ROLE_JOURNAL;
	strings_add(&own->paths, printable(path).text);
}

static void join_container(group_list *groups, const char *path, const struct container *copy)
{
	struct group *own = list_find(group, groups,
				      group->container.codec && group->container.format == copy->format &&
					      uuid_equal(&group->container.uuid, &copy->uuid))
				    ?: list_add(groups);

	if (!own->container.codec || copy->generation > own->container.generation) {
		container_free(&own->container);
		own->container = container_copy(copy);
	}
	strings_add(&own->paths, printable(path).text);
}

static void print_paths(const struct group *group)
{
	list_each (path, &group->paths)
		printf("%s%s", path == group->paths.items ? "   devices=" : ",", *path);
}

static void print_container_lines(const struct invocation *call, const struct group *group)
{
	const struct container *container = &group->container;
	const struct strbuf uuid = uuid_text(&container->uuid);

	printf("ARRAY metadata=%s UUID=%s\n", container_format_name(container->format), uuid.text);
	if (call->verbosity > 0) {
		print_paths(group);
		putchar('\n');
	}
	list_each (volume, &container->volumes)
		printf("ARRAY%s%s container=%s member=%" PRIu32 " UUID=%s\n", volume->name[0] ? " " : "",
		       volume->name[0] ? conf_word(strbuf("/dev/md/%s", volume->name).text).text : "",
		       uuid.text, volume->index, uuid_text(&volume->uuid).text);
	if (call->verbosity > 0 || container_is_loose_spare(container))
		putchar('\n');
}

static void print_array_line(const struct invocation *call, const struct group *group)
{
	const struct super *super = &group->super;
	const bool is_verbose = call->verbosity > 0;
	const struct strbuf level =
		is_verbose ? strbuf(" level=%s", level_name(super->shape.level)) : strbuf("%s", "");
	const struct strbuf count =
		is_verbose ? strbuf(" num-devices=%" PRIu32, super->new_shape.disks) : strbuf("%s", "");
	const struct name_request wanted_name = name_request_of(super, true);

	if (super->version == SUPER_0_90)
		printf("ARRAY /dev/md%" PRIu32 "%s%s", super->preferred_minor, level.text, count.text);
	else
		printf("ARRAY %s%s metadata=%s%s",
		       wanted_name.name[0] ? strbuf("/dev/md/%s ", wanted_name.name).text : "", level.text,
		       super_version_name(super->version), count.text);
	printf(" UUID=%s", uuid_text(&super->uuid).text);
	putchar('\n');
	if (group->spares > 0)
		printf("   spares=%zu", group->spares);
	if (is_verbose)
		print_paths(group);
	if (group->spares > 0 || is_verbose)
		putchar('\n');
}

static void print_export(const struct super *super)
{
	const bool is_1_x = super->version != SUPER_0_90;

	printf("MD_LEVEL=%s\nMD_DEVICES=%" PRIu32 "\n", level_name(super->shape.level),
	       super->new_shape.disks);
	if (super->name[0])
		printf("MD_NAME=%s\n", printable(super->name).text);
	if (is_1_x && super_array_bytes(super) != 0)
		printf("MD_ARRAY_SIZE=%s\n", size_in_brief(super_array_bytes(super), true).text);
	printf("MD_UUID=%s\nMD_UPDATE_TIME=%" PRId64 "\n", uuid_text(&super->uuid).text, super->updated);
	if (is_1_x)
		printf("MD_DEV_UUID=%s\n", uuid_text(&super->device_uuid).text);
	printf("MD_EVENTS=%" PRIu64 "\n", super->events);
}

/* Of a disk with no superblock, mdadm shows the partition table. False if there is none. */
static bool print_mbr(const struct invocation *call, const char *path, const struct disk *disk)
{
	struct mbr_table table;

	if (call->metadata || !lookup_mbr(disk, &table))
		return false;
	if (call->export)
		return true;
	printf("%s:\n   MBR Magic : %x\n", printable(path).text, MBR_MAGIC);
	for (size_t i = 0; i < ARRAY_SIZE(table.entries); i++)
		if (table.entries[i].sectors != 0)
			printf("Partition[%zu] : %12" PRIu32 " sectors at %12" PRIu32 " (type %02x)\n", i,
			       le32toh(table.entries[i].sectors), le32toh(table.entries[i].first_sector),
			       table.entries[i].type);
	return true;
}

static int report_no_super(const struct invocation *call, const char *path, const struct device *device)
{
	if (call->brief)
		return EXIT_SUCCESS;

	AUTO(device_free) struct device probed = { 0 };

	gather_device(device->disk.path, PROBE_DEEP, &probed, IGNORED);
	list_each (content, &probed.contents)
		if (content->kind == CONTENT_FIRMWARE_RAID && !content->partition[0] && !device->container &&
		    device->disk.whole == device->disk.number) {
			complain("%s holds %s, which mdkeep does not read", path, content_text(content).text);
			return EXIT_FAILURE;
		}
	if (print_mbr(call, path, &device->disk))
		return EXIT_SUCCESS;
	complain("No md superblock detected on %s.", path);
	return EXIT_FAILURE;
}

static void print_container(const struct invocation *call, const char *path,
			    const struct container *container, const struct container_set *set,
			    group_list *groups)
{
	if (call->brief) {
		join_container(groups, path, container);
	} else if (call->export) {
		printf("MD_METADATA=%s\nMD_LEVEL=container\nMD_UUID=%s\nMD_DEVICES=%zu\n",
		       container_format_name(container->format), uuid_text(&container->uuid).text,
		       container->disks.count);
		if (container->format == CONTAINER_IMSM)
			printf("MD_CREATION_TIME=%" PRId64 "\n", container->created);
	} else {
		printf("%s:\n", printable(path).text);
		if (container->format == CONTAINER_IMSM)
			print_imsm(container);
		else
			print_ddf(container, set, path);
	}
}

static int examine_copy(const struct invocation *call, const char *path, const struct found_container *found,
			group_list *groups)
{
	if (found->verdict != SUPER_SOUND && !call->scan)
		complain("the %s metadata on %s is %s: %s", container_format_title(found->copy.format), path,
			 found->verdict == SUPER_DAMAGED ? "damaged" : "cut short", found->why.text);
	if (found->verdict == SUPER_DAMAGED)
		return call->brief ? EXIT_SUCCESS : EXIT_FAILURE;
	print_container(call, path, &found->copy, NULL, groups);
	return EXIT_SUCCESS;
}

/* An assembled container shows what its disks add up to. */
static int examine_assembled(const struct invocation *call, const char *path, const struct array *array,
			     group_list *groups)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(container_set_free) struct container_set set = { 0 };
	const struct container *like = NULL;
	struct error err = { 0 };

	list_each (member, &array->members)
		if (!member->disk.gone)
			strings_add(&paths, member->disk.path);
	if (gather_devices(&paths, PROBE_SUPERS, &devices, &err) < 0)
		return report_error(&err);
	list_each (device, &devices)
		if (device_container(device) && (!like || container_is_loose_spare(like)))
			like = device_container(device);
	if (!like) {
		complain("No md superblock detected on %s.", path);
		return EXIT_FAILURE;
	}
	if (container_set_scan(&devices, like, true, &set, &err) < 0)
		return report_error(&err);
	print_container(call, path, &set.container, &set, groups);
	return EXIT_SUCCESS;
}

static int examine_device(struct session *session, const char *path, struct device *device,
			  group_list *groups)
{
	const struct invocation *call = session->call;
	const struct found_super *stored = lookup_super(call, device);

	if (lookup_container(call, device))
		return examine_copy(call, path, device->container, groups);
	if (!stored)
		return report_no_super(call, path, device);

	struct found_super found = *stored;
	struct super *super = &found.super;

	if (call->sparc && super->version == SUPER_0_90) {
		super090_undo_sparc_padding(super);
		found.verdict = super_decode(super->raw, SUPER_0_90, device->disk.sectors, super, &found.why);
	}
	if (found.verdict != SUPER_SOUND && !call->scan)
		complain("the superblock on %s is %s: %s", path,
			 found.verdict == SUPER_DAMAGED ? "damaged" : "cut short", found.why.text);
	if (call->brief) {
		if (found.verdict != SUPER_DAMAGED)
			join_group(groups, path, super);
	} else if (call->export) {
		print_export(super);
	} else {
		printf("%s:\n", printable(path).text);
		if (super->version == SUPER_0_90)
			print_super_0_90(session, super);
		else
			print_super_1(session, &device->disk, super);
	}
	return EXIT_SUCCESS;
}

static int examine_word(struct session *session, const char *word, group_list *groups)
{
	AUTO(device_free) struct device device = { 0 };
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	if (lookup_device(word, &device, &err) < 0)
		return session->call->scan ? EXIT_SUCCESS : report_error(&err);
	if (!device.disk.sectors && lookup_array(word, &array, &err) >= 0 && array_is_container(&array))
		return examine_assembled(session->call, word, &array, groups);
	return examine_device(session, word, &device, groups);
}

int report_examine(struct session *session)
{
	const struct invocation *call = session->call;
	AUTO(devices_free) device_list scanned = { 0 };
	AUTO(groups_free) group_list groups = { 0 };
	struct error err = { 0 };
	int status = EXIT_SUCCESS;

	if (call->operands.count == 0 && !call->scan) {
		complain("No devices to examine");
		return EXIT_USAGE;
	}
	if (call->operands.count == 0 &&
	    (call->brief ? gather_scan_briefly : gather_scan)(&session->context, &scanned, &err) < 0)
		return report_error(&err);
	/* mdadm goes through a scan backwards, and lists the last array that it met first. */
	for (size_t i = scanned.count; i-- > 0;)
		if (lookup_super(call, &scanned.items[i]) || lookup_container(call, &scanned.items[i]))
			status |= examine_device(session, scanned.items[i].disk.path, &scanned.items[i],
						 &groups);
	list_each (operand, &call->operands)
		status |= examine_word(session, operand->word, &groups);
	for (size_t i = groups.count; i-- > 0;)
		(groups.items[i].container.codec ? print_container_lines
						 : print_array_line)(call, &groups.items[i]);
	return status;
}
