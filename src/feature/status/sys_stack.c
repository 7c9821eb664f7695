#include "status/sys_stack.h"

#include "block/disk.h"
#include "block/mounts.h"
#include "block/stack.h"
#include "model/nested.h"
#include "model/pool.h"

#include <sys/sysmacros.h>

static const char *kind_of(const char *name)
{
	const enum layer_kind kind = stack_kind(name);

	if (kind == LAYER_ARRAY || kind == LAYER_PARTITION)
		return kind == LAYER_ARRAY ? "array" : "partition";

	const struct strbuf uuid = stack_attribute(name, "dm/uuid");

	return after_prefix(uuid.text, "LVM-")         ? "lvm"
	       : after_prefix(uuid.text, "CRYPT-LUKS") ? "luks"
						       : "mapping";
}

static void describe(const char *name, const mount_list *mounts, struct upper *upper)
{
	const struct strbuf numbers = stack_attribute(name, "dev");
	dev_t number = 0;

	(void)parse_device_number(numbers.text, &number);
	upper->kind = kind_of(name);
	(void)parse_u64(stack_attribute(name, "size").text, &upper->sectors);
	list_each (mount, mounts)
		if (mount_is_of(mount, number)) {
			strings_add(&upper->mount_points, mount->point);
			STRING_SET(upper->contents, mount->type);
		}
	if (!upper->contents[0])
		STRING_SET(upper->contents, disk_property(number, "ID_FS_TYPE").text);
	if (streq(upper->contents, "swap") && swap_is_on(number))
		strings_add(&upper->mount_points, "[SWAP]");
}

static void add_above(const char *name, const char *path, unsigned depth, const mount_list *mounts,
		      upper_list *stack)
{
	AUTO(layers_free) layer_list above = stack_above(name, STACK_NEXT);

	list_each (layer, &above) {
		const struct strbuf own = stack_path(layer->name);

		if (list_any(known, stack, streq(known->path.text, own.text)))
			continue;
		*list_add(stack) =
			(struct upper){ .path = own, .parent = strbuf("%s", path), .depth = depth };
		describe(layer->name, mounts, &stack->items[stack->count - 1]);
		add_above(layer->name, own.text, depth + 1, mounts, stack);
	}
}

void report_add_stacks(struct report *report)
{
	AUTO(mounts_free) mount_list mounts = report->arrays.count ? mounts_read() : (mount_list){ 0 };

	list_each (entry, &report->arrays) {
		const struct array *array = &entry->array;

		report_each_related (part, report, array)
			if (uuid_is_pool(&array->uuid) && array_is_group_of(&part->array, array) &&
			    part->array.node[0])
				add_above(part->array.node, "", 0, &mounts, &entry->stack);
		if (!array->node[0] || array->state == ARRAY_INACTIVE || report_has_top_of(report, array))
			continue;
		list_add(&entry->stack)->path = strbuf("%s", array->device);
		describe(array->node, &mounts, entry->stack.items);
		add_above(array->node, array->device, 1, &mounts, &entry->stack);
	}
}
