/* --detail, in its three forms. As in mdadm, an unplugged member is listed as in sync until md says
 * otherwise, but already counts as lost in the array's state. */
#include "mdadm/report.h"

#include "base/units.h"
#include "compat/sys.h"
#include "engine/gather.h"
#include "mdadm/lookup.h"
#include "mdadm/words.h"
#include "verdict/risk.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#define WIDTH 18

/* The exit statuses of --test. */
enum condition {
	CONDITION_WHOLE = 0,
	CONDITION_DEGRADED = 1,
	CONDITION_FAILED = 2,
	CONDITION_UNREADABLE = 4,
};

struct detail {
	struct session *session;
	const struct array *array;
	const char *path;
	bool is_running;
	bool is_up; /* it runs, or is a container */
	bool has_super;
	struct super super;
	const char *version;
	size_t active, working, spare;
	enum condition condition;
};

static void read_super(struct detail *detail)
{
	const struct array *array = detail->array;
	struct bitmap_header bitmap;

	if (array_is_container(array))
		detail->version = array->external.format;
	if (array->metadata != METADATA_NATIVE)
		return;
	detail->version = super_version_name(array->version);
	detail->has_super = detail->is_running && gather_peer(array, &detail->super, &bitmap, IGNORED) >= 0;
	list_each (member, &array->members) {
		AUTO(device_free) struct device device = { 0 };

		if (detail->has_super || member->disk.gone ||
		    gather_device(member->disk.path, PROBE_SUPERS, &device, IGNORED) < 0)
			continue;

		const struct found_super *found = device_super(&device, &array->uuid);

		if (found)
			detail->super = found->super;
		detail->has_super = found != NULL;
	}
}

static void count_members(struct detail *detail)
{
	const struct array *array = detail->array;
	bool in_sync[MAX_MEMBERS] = { 0 };

	list_each (member, &array->members) {
		const bool is_active = member->state == MEMBER_IN_SYNC && member->slot != NO_SLOT;

		if (is_active && !member->disk.gone && member->slot < MAX_MEMBERS)
			in_sync[member->slot] = true;
		detail->active += is_active;
		detail->working += !member_is_out(member);
		detail->spare += !is_active && !member_is_out(member) && member->state != MEMBER_JOURNAL;
	}
	if (!detail->is_running)
		return;
	for (uint32_t slot = 0; slot < MIN(array->new_shape.disks, MAX_MEMBERS); slot++)
		if (!in_sync[slot])
			detail->condition = CONDITION_DEGRADED;
	if (shapes_redundancy(&array->shape, &array->new_shape, in_sync) < 0 ||
	    (array->broken && !level_is_redundant(array->shape.level)))
		detail->condition = CONDITION_FAILED;
}

/* The kernel knows nothing of an inactive array but what is attached to it. */
static size_t slots_shown(const struct detail *detail)
{
	return detail->is_running ? detail->array->new_shape.disks : detail->array->members.count;
}

static int slot_shown(const struct member *member)
{
	return member->lingers ? member->last_slot : member->slot;
}

static void print_export(const struct detail *detail)
{
	const struct array *array = detail->array;
	const char *link = after_prefix(array->link, "/dev/md/");

	if (detail->is_up)
		printf("MD_LEVEL=%s\n", array_level_name(array));
	printf("MD_DEVICES=%zu\n", slots_shown(detail));
	if (array_is_volume(array))
		printf("MD_CONTAINER=%s\nMD_MEMBER=%" PRIu32 "\n",
		       printable(array->external.container_path).text, array->external.index);
	else
		printf("MD_METADATA=%s\n", printable(detail->version).text);
	printf("MD_UUID=%s\n", uuid_text(&array->uuid).text);
	if (link)
		printf("MD_DEVNAME=%s\n", printable(link).text);
	if (array->metadata == METADATA_NATIVE ||
	    (array->metadata == METADATA_EXTERNAL && !uuid_is_null(&array->uuid)))
		printf("MD_RESHAPE_ACTIVE=%s\n",
		       array->reshaping || list_any(volume, &array->volumes, volume->reshaping) ? "True"
												: "False");
	if (detail->has_super && detail->super.name[0])
		printf("MD_NAME=%s\n", printable(detail->super.name).text);
	list_each (member, &array->members) {
		const struct strbuf path = lookup_link(&member->disk, detail->session->call->prefer);
		struct strbuf key = strbuf("%s", path.text + 1);

		if (detail->session->call->no_devices || !member->disk.number)
			continue;
		for (char *c = key.text; *c; c++)
			if (!isalnum((unsigned char)*c))
				*c = '_';
		printf("MD_DEVICE_%s_ROLE=%s\nMD_DEVICE_%s_DEV=%s\n", key.text,
		       detail->is_running && slot_shown(member) != NO_SLOT
			       ? strbuf("%d", slot_shown(member)).text
			       : "spare",
		       key.text, path.text);
	}
}

static void print_brief(const struct detail *detail)
{
	const struct invocation *call = detail->session->call;
	const struct array *array = detail->array;
	AUTO(strings_free) string_list paths = { 0 };

	printf("%s %s", detail->is_up ? "ARRAY" : "INACTIVE-ARRAY", conf_word(detail->path).text);
	if (call->verbosity > 0 && detail->is_up)
		printf(" level=%s", array_level_name(array));
	if (call->verbosity > 0)
		printf(" num-devices=%zu", slots_shown(detail));
	if (array_is_volume(array))
		printf(" container=%s member=%" PRIu32, conf_word(array->external.container_path).text,
		       array->external.index);
	else
		printf(" metadata=%s", printable(detail->version).text);
	if (detail->is_running && detail->spare > 0 && !array_is_volume(array))
		printf(" spares=%zu", detail->spare);
	if (!uuid_is_null(&array->uuid))
		printf(" UUID=%s", uuid_text(&array->uuid).text);
	list_each (member, &array->members)
		if (call->verbosity > 0 && !call->no_devices && member->disk.number)
			strings_add(&paths, lookup_link(&member->disk, call->prefer).text);
	list_sort(&paths, compare_bytewise);
	list_each (path, &paths)
		printf("%s%s", path == paths.items ? "\n   devices=" : ",", *path);
	putchar('\n');
}

static void print_size(const char *label, uint64_t sectors)
{
	print_field(WIDTH, label, "%" PRIu64 "%s", sectors / 2, size_in_brackets(BYTES(sectors)).text);
}

static void print_geometry(const struct detail *detail, const struct md_times *times)
{
	const struct array *array = detail->array;

	if (array_is_volume(array))
		print_field(WIDTH, "Container", "%s, member %" PRIu32,
			    printable(array->external.container_path).text, array->external.index);
	else
		print_field(WIDTH, "Version", "%s",
			    array->reshaping && array->version == SUPER_0_90
				    ? "0.91"
				    : printable(detail->version).text);
	if (detail->is_running && !array_is_volume(array))
		print_field(WIDTH, "Creation Time", "%s", ctime_text(times->created).text);
	print_field(WIDTH, "Raid Level", "%s", array_level_name(array));
	if (detail->is_running)
		print_size("Array Size", array->sectors);
	if (detail->is_running && level_is_redundant(array->shape.level))
		print_size("Used Dev Size", array->used_sectors);
	if (detail->is_running)
		print_field(WIDTH, "Raid Devices", "%zu", slots_shown(detail));
	print_field(WIDTH, "Total Devices", "%zu", array->members.count);
	if (array->metadata == METADATA_NATIVE && array->version == SUPER_0_90)
		print_field(WIDTH, "Preferred Minor", "%u", detail->is_running ? minor(array->number) : 0);
	if (array->metadata == METADATA_NATIVE)
		print_field(WIDTH, "Persistence", "Superblock is persistent");
	putchar('\n');
	if (detail->is_running && array->consistency == CONSISTENCY_BITMAP)
		print_field(WIDTH, "Intent Bitmap", "Internal\n");
}

static const struct {
	const char *state;
	const char *label;
} sync_words[] = {
	[SYNC_IDLE] = { "", NULL },
	[SYNC_RESYNC] = { ", resyncing", "Resync Status" },
	[SYNC_RECOVER] = { ", recovering", "Rebuild Status" },
	[SYNC_CHECK] = { ", checking", "Check Status" },
	[SYNC_REPAIR] = { ", resyncing", "Resync Status" },
	[SYNC_RESHAPE] = { ", reshaping", "Reshape Status" },
	[SYNC_UNKNOWN] = { "", NULL },
};

static struct strbuf sync_state(const struct array *array)
{
	const struct sync *sync = &array->sync;

	if (sync->action == SYNC_IDLE || sync->phase == SYNC_RUNNING)
		return strbuf("%s", sync_words[sync->action].state);
	if (sync->phase == SYNC_DELAYED)
		return strbuf(", resyncing (DELAYED)");
	return strbuf("%s", array->needs_resync ? ", resyncing (PENDING)" : "");
}

/* To the kernel, each member of an inactive array is a spare. */
static void print_counts(const struct detail *detail)
{
	const size_t total = detail->array->members.count,
		     working = detail->is_running ? detail->working : total;

	print_field(WIDTH, "Active Devices", "%zu", detail->is_running ? detail->active : 0);
	print_field(WIDTH, "Working Devices", "%zu", working);
	print_field(WIDTH, "Failed Devices", "%zu", total - working);
	print_field(WIDTH, "Spare Devices", "%zu\n", detail->is_running ? detail->spare : total);
}

static void print_state(const struct detail *detail, const struct md_times *times)
{
	static const char *const conditions[] = { "", ", degraded", ", FAILED" };
	const struct array *array = detail->array;
	const enum level level = array->shape.level;
	const bool is_redundant = level_is_redundant(level);

	if (array->metadata == METADATA_NATIVE)
		print_field(WIDTH, "Update Time", "%s", ctime_text(times->updated).text);
	print_field(WIDTH, "State", "%s%s%s ",
		    array->broken && !is_redundant ? "broken"
		    : array->state == ARRAY_ACTIVE ? "active"
						   : "clean",
		    conditions[detail->condition], sync_state(array).text);
	print_counts(detail);
	if (level_is_striped(level) && level != LEVEL_RAID4 && (level != LEVEL_RAID0 || array->shape.layout))
		print_field(WIDTH, "Layout", "%s", layout_text(level, array->shape.layout).text);
	print_chunk(WIDTH, &array->shape);
	if (level_is_striped(level) || level == LEVEL_LINEAR)
		putchar('\n');
	print_field(WIDTH, "Consistency Policy", "%s\n",
		    is_redundant ? consistency_name(array->consistency) : "none");
}

static void print_progress(const struct array *array)
{
	const struct sync *sync = &array->sync;
	const bool has_progress = sync_words[sync->action].label && sync->phase == SYNC_RUNNING;

	if (has_progress)
		print_field(WIDTH, sync_words[sync->action].label, "%" PRIu64 "%% complete",
			    MIN(99, sync->done_sectors * 100 / MAX(sync->total_sectors, 1)));
	if (array->reshaping && array->new_shape.disks != array->shape.disks)
		print_field(WIDTH, "Delta Devices", "%d, (%" PRIu32 "->%" PRIu32 ")",
			    (int)array->new_shape.disks - (int)array->shape.disks, array->shape.disks,
			    array->new_shape.disks);
	if (array->reshaping)
		print_new_shape(WIDTH, &array->shape, &array->new_shape);
	if (has_progress || array->reshaping)
		putchar('\n');
}

static void print_volumes(const struct array *container)
{
	printf("%*s :", WIDTH, "Member Arrays");
	list_each (volume, &container->volumes)
		printf(" %s", printable(array_path(volume)).text);
	printf("\n\n");
}

static void print_identity(const struct detail *detail)
{
	const struct super *super = &detail->super;

	if (detail->array->metadata == METADATA_EXTERNAL && !uuid_is_null(&detail->array->uuid)) {
		putchar('\n');
		print_field(WIDTH, "UUID", "%s", uuid_text(&detail->array->uuid).text);
	}
	if (array_is_container(detail->array))
		print_volumes(detail->array);
	if (!detail->has_super)
		return;
	if (super->version != SUPER_0_90)
		print_field(WIDTH, "Name", "%s", name_text(detail->session, super).text);
	print_field(WIDTH, "UUID", "%s", array_uuid_text(detail->session, super).text);
	if (super->version == SUPER_0_90)
		print_field(WIDTH, "Events", "%" PRIu64 ".%" PRIu64 "\n", super->events >> 32,
			    super->events & UINT32_MAX);
	else
		print_field(WIDTH, "Events", "%" PRIu64 "\n", super->events);
}

static struct strbuf member_words(const struct array *array, const struct member *member)
{
	const bool is_active = member->state == MEMBER_IN_SYNC;
	const char set = slot_set(&array->new_shape, member->slot);
	const bool is_spare = member->state == MEMBER_SPARE || member->state == MEMBER_REBUILDING;

	return strbuf("%s%s%s%s%s%s%s", member_is_out(member) ? " faulty" : "",
		      is_active ? " active sync" : "", is_active && set ? strbuf(" set-%c", set).text : "",
		      member->write_mostly ? " writemostly" : "", member->failfast ? " failfast" : "",
		      member->state == MEMBER_JOURNAL ? " journal"
		      : is_spare                      ? " spare"
						      : "",
		      is_spare && member->slot != NO_SLOT ? " rebuilding" : "");
}

static void print_member(const struct detail *detail, const struct member *member)
{
	const struct disk *disk = &member->disk;
	const bool is_running = detail->is_running;
	const dev_t number = disk->number ?: md_member_device(detail->array->node, member->number);

	printf("%8s%8u%9u%9s     %s   %s\n", is_running ? strbuf("%d", member->number).text : "-",
	       major(number), minor(number),
	       is_running && slot_shown(member) != NO_SLOT ? strbuf("%d", slot_shown(member)).text : "-",
	       is_running ? member_words(detail->array, member).text : "",
	       !disk->number ? "missing" : lookup_link(disk, detail->session->call->prefer).text);
}

static int compare_numbers(const void *left, const void *right)
{
	const struct member *a = *(const struct member *const *)left,
			    *b = *(const struct member *const *)right;

	return COMPARE(a->number, b->number) ?: COMPARE(a->disk.number, b->disk.number);
}

static void print_members(const struct detail *detail)
{
	const int slots = detail->is_running ? (int)slots_shown(detail) : 0;
	LIST(const struct member *) others = { 0 };

	printf("    Number   Major   Minor   RaidDevice%s\n", detail->is_running ? " State" : "");
	for (int slot = 0; slot < slots; slot++) {
		bool is_filled = false;

		list_each (member, &detail->array->members)
			if (slot_shown(member) == slot) {
				print_member(detail, member);
				is_filled = true;
			}
		if (!is_filled)
			printf("%8s%8d%9d%9d      removed\n", "-", 0, 0, slot);
	}
	list_each (member, &detail->array->members)
		if (slot_shown(member) == NO_SLOT || slot_shown(member) >= slots)
			*list_add(&others) = member;
	list_sort(&others, compare_numbers);
	if (others.count > 0)
		putchar('\n');
	list_each (member, &others)
		print_member(detail, *member);
	list_clear(&others);
}

static void print_whole(const struct detail *detail)
{
	const struct md_times times = md_read_times(detail->array->node);

	printf("%s:\n", printable(detail->path).text);
	print_geometry(detail, &times);
	if (detail->is_running) {
		print_state(detail, &times);
		print_progress(detail->array);
	} else {
		if (!detail->is_up)
			print_field(WIDTH, "State", "inactive");
		print_counts(detail);
	}
	print_identity(detail);
	if (!detail->session->call->no_devices)
		print_members(detail);
}

/* Bad blocks, a hung member or an array beneath can take data that the slots do not show. */
static enum condition test_result(const struct detail *detail)
{
	const struct assessment risk = risk_assess(detail->array);

	if (array_is_container(detail->array))
		return risk.has_failed || (risk.data == DATA_UNAVAILABLE && !detail->array->volumes.count)
			       ? CONDITION_FAILED
		       : risk.data >= DATA_UNAVAILABLE ||
				       list_any(volume, &detail->array->volumes, array_empty_slots(volume))
			       ? CONDITION_DEGRADED
			       : CONDITION_WHOLE;
	if (!detail->is_running)
		return CONDITION_FAILED;
	if (risk.data != DATA_LOST && risk.data != DATA_UNAVAILABLE)
		return detail->condition;
	return risk.has_failed ? CONDITION_FAILED : MAX(detail->condition, CONDITION_DEGRADED);
}

static int unreadable(const struct session *session, const struct error *err)
{
	report_error(err);
	return session->call->test ? CONDITION_UNREADABLE : EXIT_FAILURE;
}

int report_detail_of(struct session *session, struct array *array, const char *shown_path)
{
	const struct invocation *call = session->call;
	struct detail detail = {
		.session = session,
		.array = array,
		.path = shown_path,
		.is_running = array->state != ARRAY_INACTIVE,
		.is_up = !array_is_inactive(array),
		.version = "",
	};
	struct error err = { 0 };

	/* mdadm shows a volume as the kernel has it. */
	list_remove_if(member, &array->members, member->is_container_only);
	if (detail.is_running && !call->export && !call->brief && lookup_numbers(array, &err) < 0)
		return unreadable(session, &err);
	if (!detail.is_running)
		list_each (member, &array->members)
			member->number = -1;
	read_super(&detail);
	count_members(&detail);
	if (call->export)
		print_export(&detail);
	else if (call->brief)
		print_brief(&detail);
	else
		print_whole(&detail);
	return call->test ? (int)test_result(&detail) : EXIT_SUCCESS;
}

int report_detail(struct session *session, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	const struct invocation *call = session->call;
	struct error err = { 0 };
	struct detail outline = {
		.session = session, .array = &array, .is_running = true, .is_up = true, .has_super = true
	};

	/* udev asks this at every event of every array. */
	if (call->export && call->no_devices && !call->test && lookup_outline(word, &array, &outline.super)) {
		outline.version = super_version_name(array.version);
		print_export(&outline);
		return EXIT_SUCCESS;
	}
	if (lookup_array(word, &array, &err) < 0)
		return unreadable(session, &err);
	return report_detail_of(session, &array, word);
}
