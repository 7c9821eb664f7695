#include "status/view_platform.h"

#include "base/units.h"
#include "view/table.h"

static void add_list(struct table *fields, const char *label, string_list items)
{
	AUTO_FREE char *joined = strings_join(&items, ", ");

	table_field(fields, label, "%s", joined);
	strings_free(&items);
}

static string_list device_paths(const struct raid_controller *controller)
{
	string_list paths = { 0 };

	list_each (disk, &controller->disks)
		strings_addf(&paths, "/dev/%s", *disk);
	return paths;
}

static void add_limits(struct table *fields, const struct imsm_table *table)
{
	string_list chunks = { 0 };

	for (uint64_t bytes = 0; (bytes = imsm_table_next_chunk(table, bytes));)
		strings_add(&chunks, size_text(bytes).text);
	table_field(fields, "Firmware", "Intel %s, %s", imsm_table_product(table).text,
		    table->is_assumed ? "assumed for NVMe" : imsm_table_version(table).text);
	add_list(fields, "Levels", imsm_table_levels(table));
	add_list(fields, "Chunks", chunks);
	table_field(fields, "Most disks", "%u in a volume, %u in all", table->array_disks,
		    table->total_disks);
	table_field(fields, "Most volumes", "%u in a container, %u in all", table->array_volumes,
		    table->controller_volumes);
	table_field(fields, "Over 2 TiB", "volumes %s, disks %s", table->has_large_volumes ? "yes" : "no",
		    table->has_large_disks ? "yes" : "no");
}

void show_platform(struct text *out, const struct style *style, const struct platform *platform)
{
	list_each (controller, &platform->controllers) {
		AUTO(table_free) struct table fields = table_new_fields(style);

		show(out, style, TONE_STRONG, "%s controller", controller_kind_name(controller->kind));
		text_add(out, "\n");
		table_field(&fields, "Path", "%s", controller->path);
		if (controller->has_table)
			add_limits(&fields, &controller->table);
		else
			table_field(&fields, "Firmware", "shows no support for RAID");
		add_list(&fields, "Disks", device_paths(controller));
		table_show(out, &fields, 2);
	}
	if (!platform->controllers.count)
		show_prose(out, style, "This machine has no Intel RAID controller.");
	if (platform->is_ignored)
		show_prose(out, style,
			   "The check for one is turned off, so IMSM is assembled from any disk.");
}

static void set_firmware(json_object *object, const struct imsm_table *table)
{
	AUTO(strings_free) string_list levels = imsm_table_levels(table);
	json_object *chunks = json_list(object, "chunks_bytes");

	for (uint64_t bytes = 0; (bytes = imsm_table_next_chunk(table, bytes));)
		json_append(chunks, json_object_new_int64((int64_t)bytes));
	json_set_text(object, "product", imsm_table_product(table).text);
	json_set_text(object, "version", table->is_assumed ? NULL : imsm_table_version(table).text);
	json_set_strings(object, "levels", &levels);
	json_set_u64(object, "most_volume_disks", table->array_disks);
	json_set_u64(object, "most_disks", table->total_disks);
	json_set_u64(object, "most_container_volumes", table->array_volumes);
	json_set_u64(object, "most_volumes", table->controller_volumes);
	json_set_bool(object, "large_volumes", table->has_large_volumes);
	json_set_bool(object, "large_disks", table->has_large_disks);
}

void json_add_platform(json_object *document, const struct platform *platform)
{
	json_object *controllers = json_list(document, "controllers");

	json_set_bool(document, "checked", !platform->is_ignored);
	list_each (controller, &platform->controllers) {
		AUTO(strings_free) string_list disks = device_paths(controller);
		json_object *object = json_append(controllers, json_new());

		json_set_text(object, "kind", controller_kind_name(controller->kind));
		json_set_text(object, "path", controller->path);
		json_set_strings(object, "disks", &disks);
		if (controller->has_table)
			set_firmware(json_set_object(object, "firmware"), &controller->table);
		else
			json_set(object, "firmware", NULL);
	}
}
