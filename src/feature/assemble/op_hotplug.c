#include "assemble/op_hotplug.h"

#include "assemble/op_containers_hotplug.h"
#include "assemble/plan_incremental.h"
#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "engine/job.h"
#include "engine/links.h"
#include "md/md.h"
#include "member/op.h"
#include "model/drive.h"
#include "os/file.h"
#include "state/paths.h"

/* In /run/mdadm: for each bus path whose disk has left, the array that it was in. */
#define FAILED_SLOTS "failed-slots"
#define BLANK_BYTES 4096

struct array_ref subject_of(const struct array *array)
{
	struct plan plan = { 0 };

	plan_about(&plan, array);
	return plan.ref;
}

static int release(struct context *context, const char *node, const char *name, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_node(node, &array, err));
	list_each (member, &array.members) {
		if (!streq(member->disk.name, name))
			continue;
		TRY(plan_release(&array, member, &plan, err));
		return context_run(context, &plan, err);
	}
	return 0;
}

static void remember_slot(const char *node, const char *bus_path)
{
	AUTO_FREE char *path = state_dir_path(STATE_MDADM, strbuf(FAILED_SLOTS "/%s", bus_path).text);
	AUTO(array_free) struct array array = { 0 };
	AUTO(map_free) map_list map = map_read();

	if (strchr(bus_path, '/') || md_read_array(node, &array, IGNORED) < 0 || array_is_inactive(&array) ||
	    state_dir_make(STATE_MDADM, FAILED_SLOTS, IGNORED) < 0)
		return;
	links_name(&map, &array);

	const struct strbuf line =
		strbuf("%s %s\n",
		       array_is_container(&array) ? array.external.format : super_version_name(array.version),
		       uuid_text(&array.uuid).text);

	(void)file_replace(path, line.text, strlen(line.text), 0644, IGNORED);
}

int op_disk_removed(struct context *context, const char *device, const char *bus_path, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(strings_free) string_list nodes = md_nodes();
	struct disk disk = { 0 };
	struct strbuf state;

	if (!strchr(device, '/') || disk_by_path(device, &disk, err) < 0)
		STRING_SET(disk.name, after_prefix(device, "/dev/") ?: device);
	if (!strchr(disk.name, '/'))
		STRING_SET(disk.checksums.mapping, disk_mapping(disk.name).text);
	list_each (node, &nodes) {
		if (strchr(disk.name, '/') ||
		    md_get(*node, strbuf("dev-%s/state", disk_md_name(&disk)).text, &state) < 0)
			continue;
		TRY(lock_scope_begin(context, &scope, err));

		struct array array;
		const bool is_firmware =
			md_read_identity(*node, &array, IGNORED) == 0 && array.metadata == METADATA_EXTERNAL;

		if (bus_path && !context->dry_run)
			remember_slot(is_firmware ? array.external.container : *node, bus_path);
		if (is_firmware)
			return container_disk_removed(context, array.external.container, disk.name, err);
		return REPLANNING(release(context, *node, disk.name, err));
	}
	return error_fail(err, "not-a-member", "%s is not a member of any array", printable(device).text);
}

int hotplug_wake(struct context *context, const char *node, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	/* In an initramfs nothing may be written yet: the system may be about to resume from hibernation. */
	if (in_initramfs())
		return 0;
	TRY(gather_node(node, &array, err));
	if (!context->dry_run)
		job_resume(&array);
	if (array.state != ARRAY_READ_AUTO || array.frozen || array_work_due(&array) == SYNC_IDLE)
		return 0;
	plan_wake(&array, &plan);
	return context_run(context, &plan, err);
}

static bool number_is_free(const struct array *array, uint32_t number)
{
	return !list_any(member, &array->members, member->number == (int)number);
}

/* A spare's superblock will do as it is, so a boot leaves no undo record. */
static int return_spare(struct context *context, const struct newcomer_facts *facts, struct array *array,
			struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };
	const struct disk *disk = &facts->device->disk;

	TRY(md_read_numbers(array, err));
	if (!number_is_free(array, facts->found_array.super->number) || array->broken ||
	    array_redundancy(array, NULL) < 0 || array->state == ARRAY_READ_ONLY)
		return op_add(context, array->node, disk->path, &(struct add_options){ .mode = ADD_SPARE },
			      err);
	plan_return_spare(array, facts->device, &plan);
	return context_run(context, &plan, err);
}

static int leave_out(const struct newcomer_facts *facts, const struct array *array, const char *why,
		     struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_LEFT_OUT), "%s was not put back into %s: %s",
				      disk_label(&facts->device->disk).text, printable(array->name).text,
				      why),
			 err, "To do so: mdkeep add %s %s", array_word(array).text,
			 shell_word(facts->device->disk.path).text);
}

int hotplug_return(struct context *context, const struct newcomer_facts *facts, const char *node,
		   struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	const enum conf_action action = facts->treatment.action;
	const struct add_options options = { .mode = action == CONF_ACTION_FORCE_SPARE ? ADD_ANY
										       : ADD_RE_ADD };
	const bool is_spare = super_role(facts->found_array.super) == ROLE_SPARE;

	TRY(gather_node(node, &array, err));
	if (array_member_on(&array, &facts->device->disk))
		return 0;
	if (!facts->is_local && !facts->insists)
		return leave_out(facts, &array, "the array is another host's", err);
	if (action == CONF_ACTION_INCLUDE && !is_spare && !facts->insists)
		return leave_out(facts, &array, "its POLICY has action=include", err);
	/* Adding it would make the array writable; udev offers it again under the real root. */
	if (is_spare && array.state == ARRAY_READ_AUTO && in_initramfs())
		return 0;
	/* Its own former self, if the event of its leaving has not been handled yet. */
	list_each (member, &array.members)
		if (member->disk.gone)
			(void)release(context, node, member->disk.name, IGNORED);
	array_free(&array);
	TRY(gather_node(node, &array, err));
	TRY(is_spare ? return_spare(context, facts, &array, err)
		     : op_add(context, node, facts->device->disk.path, &options, err));
	return 1;
}

/* Encrypted data has no signature, so having none is not enough. */
static bool is_blank_at(const struct disk *disk, uint64_t offset)
{
	uint8_t bytes[BLANK_BYTES];

	return probe_read(disk, offset, bytes, sizeof(bytes)) == 0 &&
	       memcmp(bytes, bytes + 1, sizeof(bytes) - 1) == 0;
}

static bool lost_a_disk_here(const struct newcomer_facts *facts, const struct array *array)
{
	list_each (link, &facts->links) {
		AUTO(text_free) struct text text = { 0 };

		if (!conf_bus_path(*link))
			continue;

		AUTO_FREE char *path =
			state_dir_path(STATE_MDADM, strbuf(FAILED_SLOTS "/%s", conf_bus_path(*link)).text);

		if (file_read(path, KIB, &text, IGNORED) == 0 &&
		    strstr(text_string(&text),
			   uuid_text(array_is_volume(array) ? &array->external.container_uuid : &array->uuid)
				   .text))
			return true;
	}
	return false;
}

static bool is_ours(struct context *context, const struct array *array)
{
	struct super super;
	struct found_array found_array = { .super = &super };

	if (array_is_volume(array))
		return true;
	if (gather_peer(array, &super, NULL, IGNORED) < 0)
		return false;
	found_array.match =
		mdadm_conf_match(context_conf(context), &(struct conf_member){ .super = &super }, NULL);
	return found_array_is_local(context, &found_array);
}

static uint32_t metadata_bit(const struct array *array)
{
	enum container_format format;

	return container_format_parse(array->external.format, &format) ? conf_metadata_of(format)
								       : 1U << array->version;
}

/* How much an array calls for the disk; 0 if it may not have it. */
static unsigned need_of(struct context *context, const struct newcomer_facts *facts,
			const struct array *array)
{
	const struct mdadm_conf *conf = context_conf(context);
	AUTO(conf_treatment_free)
	struct conf_treatment treatment = mdadm_conf_treatment(
		conf, &facts->links, disk_is_partition(&facts->device->disk), metadata_bit(array));

	if (array->state == ARRAY_INACTIVE || !level_is_redundant(array->shape.level) ||
	    treatment.action < CONF_ACTION_SPARE_SAME_SLOT || !is_ours(context, array) ||
	    (array_is_volume(array) && disk_is_partition(&facts->device->disk)))
		return 0;
	if (array_empty_slots(array) && lost_a_disk_here(facts, array))
		return UINT32_MAX;
	if (treatment.action < CONF_ACTION_SPARE || !array_is_in_domains(conf, array, &treatment.domains))
		return 0;
	return 1 + array_empty_slots(array);
}

int hotplug_blank(struct context *context, const struct newcomer_facts *facts, struct array_ref *ref,
		  struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	const struct disk *disk = &facts->device->disk;
	const struct array *neediest = NULL;
	unsigned greatest = 0;

	if (facts->treatment.action < CONF_ACTION_SPARE_SAME_SLOT || in_initramfs() ||
	    !is_blank_at(disk, 0) || !is_blank_at(disk, BYTES(disk->sectors) - BLANK_BYTES))
		return error_fail(err, "not-a-member", "%s has no md superblock", disk_label(disk).text);
	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays) {
		const unsigned need = need_of(context, facts, array);

		if (need > greatest) {
			greatest = need;
			neediest = array;
		}
	}
	if (!neediest)
		return error_fail(err, "not-a-member", "%s is blank, and POLICY gives it to no array",
				  disk_label(disk).text);
	*ref = subject_of(neediest);
	return op_add(context, neediest->node, disk->path, &(struct add_options){ .mode = ADD_SPARE }, err);
}
