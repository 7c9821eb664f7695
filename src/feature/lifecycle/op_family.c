#include "lifecycle/op_family.h"

#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/stack.h"
#include "engine/gather.h"
#include "engine/owner.h"
#include "lifecycle/op.h"
#include "model/nested.h"
#include "os/file.h"
#include "pool/op.h"

/* Null unless the word names the array, or the whole that it is a part of. */
static struct uuid meant_by(const struct super *super, const char *word)
{
	const char *name = after_prefix(word, "/dev/md/") ?: word;
	const struct uuid top = nested_top_uuid(&super->uuid);

	if (*name && (streq(name, super->name) || streq(name, array_short_name(super->name))))
		return super->uuid;
	return tier_is_of(super->name, &super->uuid, word) ||
			       (*name && streq(name, super_nested_name(super).text))
		       ? top
		       : (struct uuid){ 0 };
}

static int find_uuid(struct context *context, const char *word, const device_list *devices, struct uuid *uuid,
		     struct error *err)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);
	AUTO(array_free) struct array array = { 0 };
	const struct conf_array *line = mdadm_conf_find(context_conf(context), word);

	if (uuid_parse(word, uuid))
		return 0;
	/* Another host's array of that name comes after one that is listed here. */
	*uuid = tiers.count && !strchr(tiers.items[0].name, ':') ? nested_top_uuid(&tiers.items[0].uuid)
								 : (struct uuid){ 0 };
	if (gather_array(word, &array, err) == 0 && (!line || array_is_called(&array, word))) {
		*uuid = array.uuid;
		return array.metadata == METADATA_NATIVE && !uuid_is_null(uuid)
			       ? 0
			       : error_refuse(err, "unsupported", "%s has no superblocks of md's own",
					      array.device);
	}
	if (code_is(err->code, CODE_AMBIGUOUS))
		return -EPERM;
	*err = (struct error){ 0 };
	list_each (each, &context_conf(context)->arrays)
		if (uuid_is_null(uuid) && each->has_uuid && each->path &&
		    (each == line || tier_is_of(conf_short_name(each->path), &each->uuid, word)))
			*uuid = each == line ? each->uuid : nested_top_uuid(&each->uuid);
	if (!uuid_is_null(uuid))
		return 0;
	list_each (device, devices) {
		const struct found_super *found = device_super(device, NULL);
		const struct uuid meant = found ? meant_by(&found->super, word) : (struct uuid){ 0 };

		if (!uuid_is_null(&meant) && !uuid_is_null(uuid) && !uuid_equal(&meant, uuid))
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS), "%s could be %s or %s",
						      shell_word(word).text, uuid_text(uuid).text,
						      uuid_text(&meant).text),
					 err, "Name the one you want by its UUID.");
		*uuid = uuid_is_null(&meant) ? *uuid : meant;
	}
	return 0;
}

/* A pool's own volumes are no users of it, unless something has them in use. */
static struct strbuf user_of(const struct family *family, const struct array *array)
{
	AUTO(layers_free) layer_list above = stack_above(array->node, STACK_NEXT);
	const bool looks_above = pool_tier(&array->uuid) && above.count;
	struct disk disk;

	if (!looks_above) {
		list_clear(&above);
		STRING_SET(list_add(&above)->name, array->node);
	}
	list_each (layer, &above) {
		bool in_array = false;

		if (!disk_by_name(layer->name, &disk))
			continue;

		const struct strbuf holder = disk_holder(&disk, &in_array),
				    opener = block_opener(disk.number);

		if (holder.text[0] && !(in_array && !uuid_equal(&array->uuid, &family->uuid)))
			return strbuf("%s is %s", printable(stack_path(layer->name).text).text, holder.text);
		if (opener.text[0] && !after_prefix(opener.text, "(udev-worker)") &&
		    !after_prefix(opener.text, "systemd-udevd"))
			return strbuf("%s is open in %s", printable(stack_path(layer->name).text).text,
				      opener.text);
	}
	return (struct strbuf){ 0 };
}

struct strbuf array_user(const struct array *array)
{
	return user_of(&(struct family){ .uuid = array->uuid }, array);
}

static bool has_part(const struct family *family, const struct uuid *uuid)
{
	const struct uuid top = nested_top_uuid(uuid);

	return uuid_equal(uuid, &family->uuid) || (pool_tier(uuid) && uuid_equal(&top, &family->uuid)) ||
	       list_any(device, &family->devices, device_super(device, uuid));
}

bool family_has_line(const struct family *family, const struct conf_array *line)
{
	const struct uuid top = nested_top_uuid(&line->uuid);

	return line->has_uuid && !line->ignore &&
	       (has_part(family, &line->uuid) ||
		(line->path && uuid_equal(&top, &family->uuid) &&
		 has_suffix(line->path, family_part_name(family, "", &line->uuid).text)));
}

static struct strbuf name_of(const struct family *family, const char *word)
{
	const struct found_super *found =
		family->devices.count ? device_super(family->devices.items, NULL) : NULL;
	const struct array *first = family->running.items;

	if (first && pool_tier(&first->uuid))
		return pool_name(first->name);
	if (first && uuid_equal(&first->uuid, &family->uuid))
		return strbuf("%s", first->name);
	if (!found || !found->super.name[0])
		return strbuf("%s", word);
	if (uuid_equal(&found->super.uuid, &family->uuid))
		return strbuf("%s", array_short_name(found->super.name));
	return pool_tier(&found->super.uuid) ? pool_name(array_short_name(found->super.name))
					     : super_nested_name(&found->super);
}

int family_gather(struct context *context, const char *word, struct family *family, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_scan(context, &devices, err));
	TRY(find_uuid(context, word, &devices, &family->uuid, err));
	if (uuid_is_null(&family->uuid))
		return 0;
	list_each (device, &devices) {
		const struct found_super *found = device_super(device, NULL);

		if (!found || !super_is_of_family(&found->super, &family->uuid))
			continue;
		if (uuid_equal(&found->super.uuid, &family->uuid) &&
		    (pool_tier(&family->uuid) || super_nested_name(&found->super).text[0]))
			return with_hint(error_refuse(err, "nested", "%s is a part of a larger array",
						      shell_word(word).text),
					 err, "Name the whole: %s",
					 uuid_text((struct uuid[]){ nested_top_uuid(&family->uuid) }).text);
		*list_add(&family->devices) = TAKE(*device);
	}
	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		if (has_part(family, &array->uuid))
			*list_add(&family->running) = array_copy(array);
	list_sort(&family->running, compare_array_uuids);
	list_each (array, &family->running)
		if (!family->user.text[0])
			family->user = user_of(family, array);
	family->is_listed = list_any(line, &context_conf(context)->arrays, family_has_line(family, line));
	family->name = name_of(family, word);
	return 0;
}

int family_check_ours(struct context *context, const struct family *family, struct error *err)
{
	list_each (array, &family->running)
		if (array->sharing.node_count > 1)
			return with_hint(error_refuse(err, code_name(CODE_CLUSTERED),
						      "other nodes are running %s too",
						      printable(array->name).text),
					 err, "Stop it on them first.");
	return owner_check_devices(context, &family->devices, err);
}

int family_stop(struct context *context, const struct family *family, struct error *err)
{
	if (uuid_is_pool(&family->uuid) && family->running.count)
		return op_stop_any(context, uuid_text(&family->uuid).text, err);
	list_each (array, &family->running)
		TRY(op_stop(context, array->device, err));
	return 0;
}

bool name_is_in_fstab(const char *name)
{
	AUTO(strings_free) string_list words = { 0 };
	AUTO(text_free) struct text table = { 0 };

	file_read("/etc/fstab", MIB, &table, IGNORED);
	strings_split(&words, text_string(&table), " \t\n");
	return list_any(word, &words,
			after_prefix(*word, strbuf("/dev/md/%s", name).text) ||
				streq(*word, strbuf("/dev/%s", name).text) ||
				after_prefix(*word, strbuf("/dev/%s/", name).text) ||
				after_prefix(*word, strbuf("/dev/mapper/%s-", name).text));
}
