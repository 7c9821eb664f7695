#include "status/view_examine.h"

#include "base/units.h"
#include "status/view_container.h"
#include "view/status.h"
#include "view/table.h"

#define INDENT 2

struct strbuf role_text(uint16_t role)
{
	if (role_is_slot(role))
		return strbuf("slot %u", role);
	if (role == ROLE_JOURNAL)
		return strbuf("journal");
	return strbuf("%s", role == ROLE_FAULTY ? "faulty" : "spare");
}

static struct strbuf own_role_text(const struct super *super)
{
	const struct strbuf rebuilt =
		super->features & FEATURE_RECOVERY
			? strbuf(", rebuilt up to %s",
				 percent_text(super->recovery_offset, super->used_sectors).text)
			: (struct strbuf){ 0 };

	return strbuf("%s%s%s%s%s", role_text(super_role(super)).text, rebuilt.text,
		      super->features & FEATURE_REPLACEMENT ? ", replacement" : "",
		      super->write_mostly ? ", write-mostly" : "", super->failfast ? ", failfast" : "");
}

static struct strbuf others_text(const struct super *super)
{
	AUTO(strings_free) string_list empty = { 0 };

	for (uint32_t slot = 0; slot < super_slots(super); slot++)
		if (!super_slot_filled(super, slot))
			strings_addf(&empty, "%" PRIu32, slot);
	if (!empty.count)
		return strbuf("every slot filled");

	AUTO_FREE char *joined = strings_join(&empty, ", ");

	return strbuf("slot%s %s empty", plural(empty.count), joined);
}

static struct strbuf bitmap_text(const struct member_extras *extras)
{
	if (!extras->has_bitmap)
		return (struct strbuf){ 0 };
	return strbuf("%s%" PRIu64 " of %" PRIu64
		      " chunks of %s dirty; takes back members from event %" PRIu64,
		      bitmap_is_lockless(&extras->bitmap) ? "lockless; " : "", extras->dirty_chunks,
		      bitmap_chunks(&extras->bitmap), size_text(extras->bitmap.chunk_bytes).text,
		      extras->bitmap.events_cleared);
}

static void add_array_fields(struct table *table, const struct super *super)
{
	table_field(table, "Array name", "%s", super->name);
	table_field(table, "Array UUID", "%s", uuid_text(&super->uuid).text);
	table_field(table, "Shape", "%s", shape_words(&super->shape).text);
	if (super->features & FEATURE_RESHAPE) {
		table_field(table, "Becoming", "%s", shape_words(&super->new_shape).text);
		table_field(table, "Reshape at", "%s%s", exact_size_text(BYTES(super->reshape_position)).text,
			    super->features & FEATURE_BACKWARDS ? ", going backwards" : "");
	}
	if (level_is_redundant(super->shape.level))
		table_field(table, "Used of each disk", "%s",
			    exact_size_text(BYTES(super->used_sectors)).text);
	if (super_is_for_hosts(super))
		table_field(table, "Hosts", "%s",
			    super->is_shared ? "shared, for one at a time" : "clustered");
	if (super->logical_block_bytes)
		table_field(table, "Logical block", "%" PRIu32 " bytes" RECORDED_BLOCK_TEXT,
			    super->logical_block_bytes);
	table_field(table, "Created", "%s", time_text(super->created).text);
	table_field(table, "Updated", "%s", time_text(super->updated).text);
	table_field(table, "Events", "%" PRIu64, super->events);
	table_field(table, "Last saw", "%s; %s", others_text(super).text,
		    super->resync_offset == RESYNC_DONE ? "clean" : "not clean (in use, or a resync is due)");
}

static void add_member_fields(struct table *table, const struct super *super,
			      const struct member_extras *extras)
{
	table_field(table, "Role", "%s", own_role_text(super).text);
	if (!uuid_is_null(&super->device_uuid))
		table_field(table, "Device UUID", "%s", uuid_text(&super->device_uuid).text);
	table_field(table, "Data offset", "%" PRIu64 " sectors (%s)", super->data_offset,
		    size_text(BYTES(super->data_offset)).text);
	if (super->new_data_offset != super->data_offset)
		table_field(table, "New data offset", "%" PRIu64 " sectors", super->new_data_offset);
	table_field(table, "Room for data", "%s", exact_size_text(BYTES(super->data_sectors)).text);
	if (level_is_redundant(super->shape.level))
		table_field(table, "Consistency", "%s", consistency_name(super_consistency(super)));
	table_field(table, "Bitmap", "%s", bitmap_text(extras).text);
	table_field(table, "Bad blocks", "%s", extents_text(&extras->bad_blocks).text);
	if (super->corrected_reads)
		table_field(table, "Corrected reads", "%" PRIu32, super->corrected_reads);
}

static void show_problem(struct text *out, const struct style *style, const char *label, const char *problem)
{
	show_labelled(out, style, INDENT, TONE_BAD, label, problem);
}

static void show_super(struct text *out, const struct style *style, const struct found_super *found,
		       const struct member_extras *extras)
{
	const struct super *super = &found->super;
	const char *version = super_version_name(super->version);
	AUTO(table_free) struct table table = table_new_fields(style);

	if (found->verdict == SUPER_DAMAGED) {
		show_problem(out, style, "Fault:",
			     strbuf("Its %s superblock is damaged: %s.", version, found->why.text).text);
		table_field(&table, "Claimed name", "%s", super->name);
		table_field(&table, "Claimed UUID", "%s", uuid_text(&super->uuid).text);
		table_show(out, &table, INDENT);
		return;
	}
	table_field(&table, "Metadata", "%s at sector %" PRIu64 "%s", version, super->super_offset,
		    super->foreign_endian ? ", in the other byte order" : "");
	add_array_fields(&table, super);
	add_member_fields(&table, super, extras);
	table_show(out, &table, INDENT);
	if (found->verdict == SUPER_TRUNCATED)
		show_problem(out, style,
			     "Fault:", strbuf("The device is truncated: %s.", found->why.text).text);
	list_each (problem, &extras->problems)
		show_problem(out, style, "Fault:", *problem);
}

static struct strbuf summary_text(const struct device *device)
{
	const struct found_super *found = device_super(device, NULL);

	if (found)
		return strbuf("member of %s array %s", level_name(found->super.shape.level),
			      found->super.name[0] ? array_short_name(found->super.name)
						   : uuid_text(&found->super.uuid).text);
	if (device->container)
		return found_container_summary(device->container);
	if (device->supers.count)
		return strbuf("damaged md superblock");
	if (device->read_error)
		return strbuf("cannot be read: %s", errno_text(device->read_error));
	return strbuf("no md superblock");
}

void show_examined(struct text *out, const struct style *style, const struct device *device,
		   const struct member_extras *extras)
{
	const struct found_super *likeliest = device_super(device, NULL);
	const struct disk *disk = &device->disk;
	AUTO_FREE char *contents = device_contents_text(device);

	show(out, style, TONE_STRONG, "%s: ", disk->path);
	show(out, style, likeliest || device_container(device) ? TONE_PLAIN : TONE_WARNING, "%s",
	     summary_text(device).text);
	text_add(out, "\n");
	show_labelled(out, style, INDENT, TONE_PLAIN, "",
		      strbuf("%s%s%s%s%s%s%s%s", size_text(BYTES(disk_bare(disk).sectors)).text,
			     disk_checksums(disk) ? strbuf(", with checksums in %s mode",
							   checksum_mode_name(disk_checksums(disk)))
							    .text
						  : "",
			     disk->model[0] ? ", " : "", printable(disk->model).text,
			     disk->serial[0] ? ", serial " : "", printable(disk->serial).text,
			     device->holder.text[0] ? ", " : "", device->holder.text)
			      .text);
	if (!device->supers.count && !device->container && *contents)
		show_labelled(out, style, INDENT, TONE_PLAIN, "It holds", contents);
	list_each (found, &device->supers) {
		if (found != device->supers.items)
			show_labelled(out, style, INDENT, TONE_WARNING, "Also:",
				      "There is a second superblock, likely left from an earlier array.");
		show_super(out, style, found, found == likeliest ? extras : &(struct member_extras){ 0 });
	}
	if (device->container && device->supers.count)
		show_labelled(out, style, INDENT, TONE_WARNING, "Also:",
			      "There is firmware RAID metadata. Either it is left from an earlier use, or "
			      "the superblock is data of one of its volumes.");
	if (device->container)
		show_found_container(out, style, device->container);
}

static struct strbuf member_set_meaning(const struct member_set *member_set, const struct array *running)
{
	if (running && running->state != ARRAY_INACTIVE)
		return strbuf("It is running as %s.", array_path(running));
	if (member_set_find(member_set, FRESHNESS_SPLIT) || member_set_find(member_set, FRESHNESS_DUPLICATE))
		return strbuf("These devices disagree about its history.");
	if (member_set_is_whole(member_set))
		return strbuf("Every slot has a current member.");
	if (member_set_redundancy(member_set) >= 0)
		return strbuf("These devices hold all its data, but it would start degraded.");
	return strbuf("These devices alone are too few to start it.");
}

static enum tone freshness_tone(enum freshness freshness)
{
	if (freshness == FRESHNESS_CURRENT)
		return TONE_GOOD;
	return freshness == FRESHNESS_SPARE || freshness == FRESHNESS_JOURNAL ? TONE_PLAIN : TONE_WARNING;
}

static void add_candidates(struct table *table, const struct member_set *member_set, int slot)
{
	list_each (candidate, &member_set->candidates) {
		if (candidate->slot != slot)
			continue;
		table_row(table);
		table_cell(table, TONE_PLAIN, "%s", slot == NO_SLOT ? "-" : strbuf("%d", slot).text);
		table_cell(table, TONE_PLAIN, "%s", candidate->device->disk.path);
		table_cell(table, freshness_tone(candidate->freshness), "%s",
			   freshness_name(candidate->freshness));
		table_cell(table, TONE_PLAIN, "%" PRIu64, candidate->super->events);
		table_cell(table, TONE_PLAIN, "%s", time_text(candidate->super->updated).text);
		table_cell(table, TONE_PLAIN, "%s", candidate->device->disk.serial);
	}
}

void show_member_set(struct text *out, const struct style *style, const struct member_set *member_set,
		     const struct array *running)
{
	const struct super *super = member_set->freshest;
	const struct strbuf uuid = uuid_text(&super->uuid);
	AUTO(table_free)
	struct table table = table_new(style, ">SLOT|DEVICE|STANDING|>EVENTS|UPDATED|SERIAL");
	int last = NO_SLOT;

	show(out, style, TONE_STRONG,
	     "Array %s: ", super->name[0] ? array_short_name(super->name) : uuid.text);
	show_prose(out, style, shape_words(&super->shape).text);
	show_labelled(out, style, INDENT, TONE_PLAIN, "", member_set_meaning(member_set, running).text);
	list_each (candidate, &member_set->candidates)
		last = MAX(last, candidate->slot);
	for (int slot = 0; slot <= last; slot++)
		add_candidates(&table, member_set, slot);
	add_candidates(&table, member_set, NO_SLOT);
	table_show(out, &table, INDENT);
	if (!running || running->state == ARRAY_INACTIVE)
		show_command(out, style, INDENT,
			     "Next:", strbuf("mdkeep assemble %s --dry-run", uuid.text).text);
}
