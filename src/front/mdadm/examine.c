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
	string_list paths;
	size_t spares;
};

typedef LIST(struct group) group_list;

static void groups_free(group_list *groups)
{
	list_each (group, groups)
		strings_free(&group->paths);
	list_clear(groups);
}

static void join_group(group_list *groups, const char *path, const struct super *super)
{
	struct group *own = NULL;

	list_each (group, groups)
		if (uuid_equal(&group->super.uuid, &super->uuid) && group->super.version == super->version)
			own = group;
	if (!own) {
		own = list_add(groups);
		own->super = *super;
	}
	own->spares += !role_is_slot(super_role(super)) && super_role(super) != ROLE_JOURNAL;
	strings_add(&own->paths, printable(path).text);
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
	list_each (path, &group->paths)
		if (is_verbose)
			printf("%s%s", path == group->paths.items ? "   devices=" : ",", *path);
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
		if (content->kind == CONTENT_FIRMWARE_RAID && !content->partition[0]) {
			complain("%s holds %s, which mdkeep does not read", path, content_text(content).text);
			return EXIT_FAILURE;
		}
	if (print_mbr(call, path, &device->disk))
		return EXIT_SUCCESS;
	complain("No md superblock detected on %s.", path);
	return EXIT_FAILURE;
}

static int examine_device(struct session *session, const char *path, struct device *device,
			  group_list *groups)
{
	const struct invocation *call = session->call;
	const struct found_super *stored = lookup_super(call, device);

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
	struct error err = { 0 };

	if (lookup_device(word, &device, &err) < 0)
		return session->call->scan ? EXIT_SUCCESS : report_error(&err);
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
		if (lookup_super(call, &scanned.items[i]))
			status |= examine_device(session, scanned.items[i].disk.path, &scanned.items[i],
						 &groups);
	list_each (operand, &call->operands)
		status |= examine_word(session, operand->word, &groups);
	for (size_t i = groups.count; i-- > 0;)
		print_array_line(call, &groups.items[i]);
	return status;
}
