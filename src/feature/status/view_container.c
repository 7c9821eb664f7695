#include "status/view_container.h"

#include "base/units.h"
#include "container/plan_start.h"
#include "view/array_json.h"
#include "view/status.h"
#include "view/table.h"

#define INDENT 2

static const char *const disk_states[] = {
	[CONTAINER_DISK_ACTIVE] = "active",
	[CONTAINER_DISK_SPARE] = "spare",
	[CONTAINER_DISK_FAILED] = "failed",
};

static const char *const slot_states[] = {
	[SLOT_IN_SYNC] = "in-sync",
	[SLOT_REBUILDING] = "rebuilding",
	[SLOT_FAILED] = "failed",
};

const char *super_verdict_name(enum super_verdict verdict)
{
	static const char *const verdicts[] = {
		[SUPER_ABSENT] = "absent",
		[SUPER_DAMAGED] = "damaged",
		[SUPER_TRUNCATED] = "truncated",
		[SUPER_SOUND] = "sound",
	};

	return verdicts[verdict];
}

struct strbuf found_container_summary(const struct found_container *found)
{
	const char *format = container_format_title(found->copy.format);

	if (found->verdict == SUPER_DAMAGED)
		return strbuf("damaged %s metadata", format);
	if (container_is_loose_spare(&found->copy))
		return strbuf("IMSM spare");
	return strbuf("disk of %s container %s", format, uuid_text(&found->copy.uuid).text);
}

static struct strbuf sync_text(const struct volume *volume)
{
	if (!level_is_redundant(volume->shape.level))
		return (struct strbuf){ 0 };
	if (volume->is_first_sync)
		return strbuf("its first sync is unfinished");
	return strbuf("%s", volume->is_dirty || volume->resync_offset != RESYNC_DONE
				    ? "not clean (in use, or a resync is due)"
				    : "clean");
}

static struct strbuf slot_text(const struct volume *volume, const struct volume_slot *slot)
{
	if (slot->state == SLOT_REBUILDING)
		return strbuf("rebuilt up to %s",
			      percent_text(slot->recovery_offset, volume->used_sectors).text);
	return strbuf("%s", slot->state == SLOT_IN_SYNC ? "in sync" : "failed");
}

static struct strbuf others_text(const struct volume *volume)
{
	AUTO(strings_free) string_list parts = { 0 };

	list_each (slot, &volume->slots)
		if (slot->state != SLOT_IN_SYNC)
			strings_addf(&parts, "slot %td %s", slot - volume->slots.items,
				     slot->disk == NO_DISK ? "empty" : slot_text(volume, slot).text);

	AUTO_FREE char *joined = strings_join(&parts, ", ");
	const struct strbuf sync = sync_text(volume);

	return strbuf("%s%s%s", parts.count ? joined : "every slot filled", sync.text[0] ? "; " : "",
		      sync.text);
}

static void show_volume(struct text *out, const struct style *style, const struct container *copy,
			const struct volume *volume)
{
	const struct volume_slot *own =
		list_find(slot, &volume->slots, copy->own_disk != NO_DISK && slot->disk == copy->own_disk);
	AUTO(table_free) struct table table = table_new_fields(style);

	show(out, style, TONE_STRONG, "  Volume %" PRIu32 ": %s", volume->index, volume->name);
	text_add(out, "\n");
	table_field(&table, "UUID", "%s", uuid_text(&volume->uuid).text);
	if (volume->slots.count) {
		table_field(&table, "Shape", "%s", shape_words(&volume->shape).text);
		if (volume->reshaping) {
			table_field(&table, "Becoming", "%s", shape_words(&volume->new_shape).text);
			table_field(&table, "Reshape at", "%s",
				    exact_size_text(BYTES(volume->reshape_position)).text);
		}
		table_field(&table, "Size", "%s", exact_size_text(BYTES(volume->sectors)).text);
		table_field(&table, "Used of each disk", "%s",
			    exact_size_text(BYTES(volume->used_sectors)).text);
		if (level_is_redundant(volume->shape.level))
			table_field(&table, "Consistency", "%s", consistency_name(volume->consistency));
		table_field(&table, "Last saw", "%s", others_text(volume).text);
	}
	table_field(&table, "This disk", "%s",
		    own ? strbuf("slot %td, %s, from sector %" PRIu64, own - volume->slots.items,
				 slot_text(volume, own).text, own->data_offset)
				    .text
			: "is not in it");
	table_show(out, &table, 2 * INDENT);
	/* A DDF disk holds only the records of its own volumes. */
	if (volume->unknown.text[0] && (volume->slots.count || volume->used_sectors))
		show_labelled(
			out, style, 2 * INDENT, TONE_WARNING, "Note:",
			strbuf("By this disk's copy it cannot be started: %s.", volume->unknown.text).text);
}

void show_found_container(struct text *out, const struct style *style, const struct found_container *found)
{
	const struct container *copy = &found->copy;
	const struct container_disk *own =
		copy->own_disk == NO_DISK ? NULL : &copy->disks.items[copy->own_disk];
	AUTO(table_free) struct table table = table_new_fields(style);

	if (found->verdict != SUPER_SOUND)
		show_labelled(out, style, INDENT, TONE_BAD, "Fault:",
			      strbuf(found->verdict == SUPER_DAMAGED
					     ? "Its %s metadata is damaged: %s."
					     : "The device is too small for its %s metadata: %s.",
				     container_format_title(copy->format), found->why.text)
				      .text);
	if (found->verdict == SUPER_DAMAGED)
		return;
	table_field(&table, "Metadata", "%s", container_format_name(copy->format));
	if (!container_is_loose_spare(copy)) {
		table_field(&table, "Container UUID", "%s", uuid_text(&copy->uuid).text);
		table_field(&table, "Created", "%s", copy->created ? time_text(copy->created).text : "");
		table_field(&table, "Generation", "%" PRIu64, copy->generation);
		table_field(&table, "Disks", "%zu", copy->disks.count);
	}
	table_field(&table, "This disk", "%s",
		    own ? strbuf("%s, %s", own->identity, disk_states[own->state]).text
			: "is not among those listed");
	table_field(&table, "Bad blocks", "%s", own ? extents_text(&own->bad_blocks).text : "");
	table_show(out, &table, INDENT);
	if (copy->unknown.text[0])
		show_labelled(
			out, style, INDENT, TONE_WARNING, "Note:",
			strbuf("mdkeep neither starts nor changes this container: %s.", copy->unknown.text)
				.text);
	list_each (volume, &copy->volumes)
		show_volume(out, style, copy, volume);
}

static json_object *json_volume(const struct container *container, const struct volume *volume,
				const struct container_set *set)
{
	json_object *object = json_new();

	json_set_u64(object, "index", volume->index);
	json_set_text(object, "name", volume->name);
	json_set_uuid(object, "uuid", &volume->uuid);
	json_set_text(object, "why_not_started", volume->unknown.text);
	if (!volume->slots.count)
		return object;
	json_add_shape(object, &volume->shape);
	json_set_u64(object, "size_bytes", BYTES(volume->sectors));
	json_set_u64(object, "member_used_bytes", BYTES(volume->used_sectors));
	json_set_bool(object, "clean", !volume->is_dirty && volume->resync_offset == RESYNC_DONE);
	json_set_text(object, "consistency", consistency_name(volume->consistency));
	json_set(object, "reshape",
		 volume->reshaping ? json_reshape(&volume->new_shape, volume->reshape_position) : NULL);
	if (set) {
		const int redundancy = container_set_redundancy(set, volume);

		json_set_u64_if(object, "redundancy", redundancy >= 0, (uint64_t)redundancy);
	}
	list_each (slot, &volume->slots) {
		json_object *member = json_add_item(object, "members");
		const struct device *device = set ? container_set_device(set, slot->disk) : NULL;

		json_set_u64(member, "slot", (uint64_t)(slot - volume->slots.items));
		json_set_text(member, "identity",
			      slot->disk == NO_DISK ? NULL : container->disks.items[slot->disk].identity);
		if (set)
			json_set_text(member, "device", device ? device->disk.path : NULL);
		json_set_text(member, "state", slot_states[slot->state]);
		json_set_u64_if(member, "data_offset_bytes", slot->disk != NO_DISK, BYTES(slot->data_offset));
		json_set_u64_if(member, "rebuilt_bytes", slot->state == SLOT_REBUILDING,
				BYTES(slot->recovery_offset));
	}
	return object;
}

static void add_container_keys(json_object *object, const struct container *container,
			       const struct container_set *set)
{
	json_object *disks = json_list(object, "disks"), *volumes = json_list(object, "volumes");

	json_set_uuid(object, "uuid", &container->uuid);
	json_set_time(object, "created", container->created);
	json_set_u64(object, "generation", container->generation);
	json_set_text(object, "why_not_started", container->unknown.text);
	list_each (disk, &container->disks) {
		json_object *entry = json_append(disks, json_new());
		const struct device *device =
			set ? container_set_device(set, (int)(disk - container->disks.items)) : NULL;

		json_set_text(entry, "identity", disk->identity);
		if (set)
			json_set_text(entry, "device", device ? device->disk.path : NULL);
		json_set_text(entry, "state", disk_states[disk->state]);
		json_set_u64(entry, "size_bytes", BYTES(disk->sectors));
		json_set_extents(entry, "bad_blocks", &disk->bad_blocks);
	}
	list_each (volume, &container->volumes)
		json_append(volumes, json_volume(container, volume, set));
}

json_object *json_found_container(const struct found_container *found)
{
	const struct container *copy = &found->copy;
	json_object *object = json_new();

	json_set_text(object, "verdict", super_verdict_name(found->verdict));
	json_set_text(object, "why", found->why.text);
	json_set_text(object, "metadata", container_format_name(copy->format));
	if (found->verdict == SUPER_DAMAGED)
		return object;
	json_set_text(object, "identity",
		      copy->own_disk == NO_DISK ? NULL : copy->disks.items[copy->own_disk].identity);
	add_container_keys(object, copy, NULL);
	return object;
}

static struct strbuf volume_meaning(const struct container_set *set, const struct volume *volume)
{
	const char *unknown = volume_unsupported_reason(&set->container, volume);

	if (*unknown)
		return strbuf("It cannot be started: %s.", unknown);
	if (container_set_redundancy(set, volume) < 0)
		return strbuf("These devices alone are too few to start it.");
	if (list_any(slot, &volume->slots,
		     slot->state != SLOT_IN_SYNC || !container_set_device(set, slot->disk)))
		return strbuf("These devices hold all its data, but it would start degraded.");
	return strbuf("Every slot has a current member.");
}

static void add_disk_row(struct table *table, const struct container_set *set, int row)
{
	const struct container_disk *disk = &set->container.disks.items[row];
	const struct device *device = container_set_device(set, row);
	const struct container *copy = device ? device_container(device) : NULL;
	AUTO(strings_free) string_list uses = { 0 };

	list_each (volume, &set->container.volumes)
		list_each (slot, &volume->slots)
			if (slot->disk == row)
				strings_addf(&uses, "%s: %td%s", volume->name, slot - volume->slots.items,
					     slot->state == SLOT_REBUILDING ? " (rebuilding)" : "");

	AUTO_FREE char *joined = strings_join(&uses, ", ");

	table_row(table);
	table_cell(table, device ? TONE_PLAIN : TONE_WARNING, "%s", device ? device->disk.path : "missing");
	table_cell(table, TONE_PLAIN, "%s", disk->identity);
	table_cell(table, disk->state == CONTAINER_DISK_FAILED ? TONE_WARNING : TONE_PLAIN, "%s",
		   disk_states[disk->state]);
	table_cell(table, TONE_PLAIN, "%s",
		   copy     ? strbuf("%" PRIu64, copy->generation).text
		   : device ? "damaged"
			    : "");
	table_cell(table, TONE_PLAIN, "%s", joined);
}

void show_container_set(struct text *out, const struct style *style, const struct container_set *set,
			const struct array *running)
{
	const struct container *container = &set->container;
	const struct strbuf uuid = uuid_text(&container->uuid);
	AUTO(table_free) struct table table = table_new(style, "DEVICE|IDENTITY|STATE|>GENERATION|SLOTS");

	show(out, style, TONE_STRONG, "Container %s: ", uuid.text);
	show_prose(out, style,
		   strbuf("%s%s%s", container_format_title(container->format),
			  running ? ", assembled as " : "", running ? array_path(running) : "")
			   .text);
	for (int row = 0; (size_t)row < container->disks.count; row++)
		add_disk_row(&table, set, row);
	table_show(out, &table, INDENT);
	list_each (member, &set->members)
		if (member->row == NO_DISK)
			show_labelled(
				out, style, INDENT, TONE_WARNING, "Left out:",
				strbuf("%s %s.", disk_label(&member->device->disk).text, member->why.text)
					.text);
	list_each (volume, &container->volumes)
		show_labelled(out, style, INDENT, TONE_STRONG,
			      strbuf("Volume %s:", printable(volume->name).text).text,
			      strbuf("%s%s%s", volume->slots.count ? shape_words(&volume->shape).text : "",
				     volume->slots.count ? ". " : "", volume_meaning(set, volume).text)
				      .text);
	if (!running)
		show_command(out, style, INDENT,
			     "Next:", strbuf("mdkeep assemble %s --dry-run", uuid.text).text);
}

json_object *json_container_set(const struct container_set *set, const struct array *running)
{
	json_object *object = json_new(), *left_out = json_list(object, "left_out");

	json_set_text(object, "metadata", container_format_name(set->container.format));
	json_set_text(object, "device", running ? running->device : NULL);
	add_container_keys(object, &set->container, set);
	list_each (member, &set->members)
		if (member->row == NO_DISK) {
			json_object *entry = json_append(left_out, json_new());

			json_add_disk(entry, &member->device->disk);
			json_set_text(entry, "why", member->why.text);
		}
	return object;
}
