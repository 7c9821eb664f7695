#include "status/view.h"

#include "base/units.h"
#include "status/view_examine.h"
#include "view/array_json.h"
#include "view/status.h"
#include "view/table.h"

/* Empty where it is unknown. */
static const char *smart_word(const struct drive *drive)
{
	if (drive->smart_result < 0)
		return drive->smart_result == -EAGAIN ? "asleep" : "";
	if (drive->smart.failing)
		return "failing";
	return smart_worsening(NULL, &drive->smart).text[0] || drive->smart.too_hot ? "warning" : "ok";
}

static struct strbuf smart_trouble(const struct drive *drive)
{
	const struct strbuf wear = smart_worsening(NULL, &drive->smart), heat = smart_heat(&drive->smart);

	return strbuf("%s%s%s", wear.text, wear.text[0] && heat.text[0] ? ", " : "", heat.text);
}

static enum tone smart_tone(const char *word)
{
	if (streq(word, "failing"))
		return TONE_BAD;
	return streq(word, "warning") ? TONE_WARNING : TONE_PLAIN;
}

static bool is_blank(const struct drive *drive)
{
	const struct area *area = drive->areas.items;

	return drive->areas.count == 1 && !area->member && !area->device.contents.count &&
	       !area->device.has_unknown_data && !area->device.read_error && !area->device.holder.text[0];
}

static char *use_text(const struct drive *drive, const struct area *area)
{
	const struct device *device = &area->device;
	AUTO_FREE char *contents = device_contents_text(device);

	if (area->member && area->member->last_slot != NO_SLOT)
		return xasprintf("%s: slot %d, %s", area->array->name, area->member->last_slot,
				 member_state_text(area->member));
	if (area->member)
		return xasprintf("%s: %s", area->array->name, member_state_text(area->member));
	if (area == drive->areas.items && drive->areas.count > 1)
		return xasprintf("%zu partition%s", drive->areas.count - 1, plural(drive->areas.count - 1));
	if (*contents || device->holder.text[0])
		return xasprintf("%s%s%s", contents, *contents && device->holder.text[0] ? ", " : "",
				 device->holder.text);
	if (device->read_error)
		return xasprintf("unknown: %s", errno_text(device->read_error));
	return xstrdup("blank");
}

static void add_row(struct table *table, const struct drive *drive, const struct area *area)
{
	const bool is_whole = area == drive->areas.items;
	const struct disk *disk = &area->device.disk;
	const char *smart = is_whole ? smart_word(drive) : "";
	const uint32_t celsius = is_whole && drive->smart_result == 0 ? drive->smart.celsius : 0;
	AUTO_FREE char *use = use_text(drive, area);

	table_row(table);
	table_cell(table, is_whole ? TONE_STRONG : TONE_PLAIN, "%s%s", is_whole ? "" : "  ", disk->path);
	table_cell(table, TONE_PLAIN, "%s", size_text(BYTES(disk_bare(disk).sectors)).text);
	table_cell(table, TONE_PLAIN, "%s", is_whole ? disk->model : "");
	table_cell(table, TONE_PLAIN, "%s", is_whole ? disk->serial : "");
	table_cell(table, TONE_PLAIN, "%s", is_whole ? bay_text(&drive->bay).text : "");
	table_cell(table, TONE_PLAIN, "%s", celsius ? strbuf("%" PRIu32 " C", celsius).text : "");
	table_cell(table, smart_tone(smart), "%s", smart);
	table_cell(table, area->member ? member_tone(area->member) : TONE_PLAIN, "%s", use);
}

void show_inventory(struct text *out, const struct style *style, const struct inventory *inventory)
{
	AUTO(table_free)
	struct table table = table_new(style, "DEVICE|>SIZE|MODEL|SERIAL|PLACE|>TEMP|SMART|USE");
	bool lacks_smartctl = false;

	/* Partitions on a member are the array's own, showing through. */
	list_each (drive, &inventory->drives)
		list_each (area, &drive->areas)
			if (area == drive->areas.items || !drive->areas.items[0].member)
				add_row(&table, drive, area);
	table_show(out, &table, 0);
	if (!inventory->drives.count)
		text_add(out, "There is no disk.\n");
	list_each (drive, &inventory->drives) {
		const struct strbuf trouble = smart_trouble(drive);

		lacks_smartctl |= drive->smart_result == -ENOENT;
		if (drive->smart_result == 0 && trouble.text[0])
			show_labelled(out, style, 0, TONE_WARNING, "Warning:",
				      strbuf("%s: %s.", disk_label(&drive->disk).text, trouble.text).text);
	}
	if (lacks_smartctl)
		show_labelled(out, style, 0, TONE_STRONG,
			      "Note:", "Install smartmontools to see health and temperature.");
}

static void add_use(json_object *object, const struct area *area)
{
	const struct member *member = area->member;

	json_set_u64(object, "size_bytes", BYTES(disk_bare(&area->device.disk).sectors));
	json_set(object, "array", member ? json_array_identity(area->array) : NULL);
	json_set_u64_if(object, "slot", member && member->slot != NO_SLOT,
			member ? (uint64_t)member->slot : 0);
	json_set_text(object, "state", member ? member_state_name(member) : NULL);
	json_add_contents(object, &area->device);
	json_set_text(object, "read_error",
		      area->device.read_error ? errno_text(area->device.read_error) : NULL);
}

json_object *json_drive(const struct drive *drive)
{
	const bool has_smart = drive->smart_result == 0;
	json_object *object = json_new();

	json_add_disk(object, &drive->disk);
	json_set_bool(object, "rotational", drive->disk.rotational);
	json_set_u64(object, "block_bytes", drive->disk.block_bytes);
	json_set_text(object, "port", drive->bay.port.text);
	json_set_text(object, "enclosure", drive->bay.enclosure.text);
	json_set_text(object, "bay", drive->bay.slot.text);
	json_set_bool(object, "has_light", drive->bay.light);
	json_set_text(object, "smart", smart_word(drive));
	json_set_text(object, "smart_trouble", has_smart ? smart_trouble(drive).text : NULL);
	json_set_u64_if(object, "celsius", has_smart && drive->smart.celsius, drive->smart.celsius);
	json_set_bool(object, "blank", is_blank(drive));
	add_use(object, drive->areas.items);

	json_object *partitions = json_list(object, "partitions");

	for (size_t i = 1; i < drive->areas.count; i++) {
		json_object *partition = json_append(partitions, json_new());

		json_set_text(partition, "device", drive->areas.items[i].device.disk.path);
		add_use(partition, &drive->areas.items[i]);
	}
	return object;
}
