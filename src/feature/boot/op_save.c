#include "boot/op.h"
#include "boot/plan.h"
#include "boot/sys_initramfs.h"
#include "config/mdadm_conf_edit.h"
#include "engine/gather.h"
#include "model/nested.h"
#include "os/file.h"
#include "state/intent.h"

#include <unistd.h>

/* Free minors are handed out from 127 down; one up here was not the admin's choice. */
#define LOWEST_CHANCE_MINOR 100
#define HIGHEST_CHANCE_MINOR 127

struct wanted_arrays {
	LIST(struct conf_wanted) list;
	string_list strings; /* that the list points to */
};

static void wanted_free(struct wanted_arrays *wanted)
{
	list_clear(&wanted->list);
	strings_free(&wanted->strings);
}

bool array_can_be_listed(const struct array *array)
{
	return !array_is_inactive(array) && array->metadata != METADATA_NONE && !uuid_is_null(&array->uuid);
}

static struct strbuf persistent_path(const struct array *array, const struct super *super)
{
	uint32_t minor;

	if (!array->link[0] && super && parse_u32(conf_short_name(array->node), &minor) &&
	    minor >= LOWEST_CHANCE_MINOR && minor <= HIGHEST_CHANCE_MINOR) {
		const struct name_request wanted_name = name_request_of(super, true);
		const struct strbuf link = strbuf("/dev/md/%s", wanted_name.name);

		if (wanted_name.wants_link && !streq(wanted_name.node, array->node))
			return link;
	}
	return strbuf("%s", array_path(array));
}

/* The container comes first: mdadm reads the lines in order. */
static void want_firmware(struct wanted_arrays *wanted, const struct external *external,
			  const char *volume_path, const struct uuid *volume)
{
	const char *format = strings_add(&wanted->strings, external->format);

	if (!list_any(known, &wanted->list, uuid_equal(&known->uuid, &external->container_uuid)))
		*list_add(&wanted->list) = (struct conf_wanted){
			.path = strings_add(&wanted->strings, external->container_path),
			.uuid = external->container_uuid,
			.format = format,
		};
	if (external->role == EXTERNAL_VOLUME)
		*list_add(&wanted->list) = (struct conf_wanted){
			.path = strings_add(&wanted->strings, volume_path),
			.uuid = *volume,
			.format = format,
			.container = external->container_uuid,
			.member = external->index,
		};
}

static void want(struct wanted_arrays *wanted, const struct array *array)
{
	struct super super;

	if (list_any(known, &wanted->list, uuid_equal(&known->uuid, &array->uuid)))
		return;
	if (array->metadata == METADATA_EXTERNAL) {
		if (!uuid_is_null(&array->external.container_uuid))
			want_firmware(wanted, &array->external, array_path(array), &array->uuid);
		return;
	}

	const bool has_super = gather_peer(array, &super, NULL, IGNORED) == 0;

	*list_add(&wanted->list) = (struct conf_wanted){
		.path = strings_add(&wanted->strings, persistent_path(array, has_super ? &super : NULL).text),
		.uuid = array->uuid,
		.version = array->version,
		/* While a slot is empty or filling, a spare may be in use that the admin means to replace. */
		.has_spares = array_count(array, MEMBER_IN_SYNC) >= array_slots(array) ||
			      (array_awaits_sync(array) && array_count(array, MEMBER_REBUILDING)),
		.spares = (uint32_t)array_count(array, MEMBER_SPARE),
		.name = has_super ? strings_add(&wanted->strings, super.name) : NULL,
	};
}

static int want_all(const struct mdadm_conf *conf, struct wanted_arrays *wanted, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		/* A container is listed with its volumes, unless they are all kept out. */
		if (array_can_be_listed(array) && !array_is_shared(array) &&
		    !(array_is_container(array) && array->volumes.count) &&
		    (mdadm_conf_find_uuid(conf, &array->uuid) || !intent_read(&array->uuid).is_unlisted))
			want(wanted, array);
	return 0;
}

static int want_named(struct wanted_arrays *wanted, const char *word, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	TRY(gather_array(word, &array, err));
	if (!array_can_be_listed(&array))
		return error_refuse(err, "not-listable", "%s cannot be saved: it %s",
				    printable(array_path(&array)).text,
				    array_is_inactive(&array)             ? "is not running"
				    : array.metadata == METADATA_EXTERNAL ? "has no UUID on record"
									  : "has no superblocks");
	if (array_is_shared(&array))
		return with_hint(error_refuse(err, "not-listable",
					      "%s is shared, so no host starts it at boot",
					      printable(array_path(&array)).text),
				 err, "Have the cluster start it, with the agent ocf:mdkeep:array.");
	want(wanted, &array);
	for (size_t i = 0; array_is_container(&array) && i < array.volumes.count; i++)
		if (array_can_be_listed(&array.volumes.items[i]))
			want(wanted, &array.volumes.items[i]);
	return 0;
}

int op_config_save(struct context *context, const string_list *words, const char *spare_group,
		   struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(wanted_free) struct wanted_arrays wanted = { 0 };
	AUTO(conf_edits_free) conf_edit_list edits = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	if (!words->count)
		TRY(want_all(context_conf(context), &wanted, err));
	list_each (word, words)
		TRY(want_named(&wanted, *word, err));
	list_each (each, &wanted.list)
		each->spare_group = spare_group;
	TRY(mdadm_conf_plan_save(context->config_source, wanted.list.items, wanted.list.count, &edits, err));
	plan_config_save(&edits, wanted.list.count, &plan);
	return context_run(context, &plan, err);
}

/* Why a new array's line would do harm; NULL if it would not. */
static const char *reason_not_to_save(struct context *context, const struct wanted_arrays *wanted)
{
	const struct mdadm_conf *conf = context_conf(context);
	const char *host = context_host(context);
	struct super super = { .version = wanted->list.items[0].version, .uuid = wanted->list.items[0].uuid };
	enum container_format format;

	STRING_SET(super.name, name_for_super(host, "new").text);
	if (container_format_parse(wanted->list.items[0].format ?: "", &format)
		    ? !mdadm_conf_allows_format(conf, format, true)
		    : !mdadm_conf_allows_auto(conf, &super, host))
		return "its AUTO line lets only chosen arrays start";
	if (conf->home_cluster)
		return "this host is in a cluster, whose nodes may share the array";
	list_each (array, &wanted->list) {
		const struct conf_array *line = mdadm_conf_find(conf, array->path);

		if (line && !(line->has_uuid && uuid_equal(&line->uuid, &array->uuid)))
			return "it gives that name to another array";
	}
	return NULL;
}

static bool can_be_written(const conf_edit_list *edits)
{
	list_each (edit, edits) {
		AUTO_FREE char *folder = path_parent(edit->file);

		if (access(folder, W_OK) < 0 && errno != ENOENT)
			return false;
	}
	return true;
}

static int plan_lines(struct context *context, const struct wanted_arrays *wanted, bool insists,
		      struct plan *plan, struct error *err)
{
	AUTO(conf_edits_free) conf_edit_list edits = { 0 };
	const char *reason = insists ? NULL : reason_not_to_save(context, wanted);
	const int result = reason ? 0
				  : mdadm_conf_plan_save(context->config_source, wanted->list.items,
							 wanted->list.count, &edits, err);

	if (result < 0 && insists)
		return result;
	if (!reason && !insists && (result < 0 || !can_be_written(&edits)))
		reason = result < 0 ? err->message : "that cannot be written";
	if (reason) {
		finding_add(&plan->notes, "not-saved", NULL, "It is not recorded in mdadm.conf: %s.", reason);
		*err = (struct error){ 0 };
		return 0;
	}
	plan_conf_edits(&edits, plan);
	return 0;
}

static struct strbuf path_of(const struct array_ref *ref)
{
	return ref->link[0] ? strbuf("%s", ref->link) : strbuf("/dev/%s", ref->node);
}

int config_plan_new(struct context *context, uint32_t spares, bool insists, struct plan *plan,
		    struct error *err)
{
	AUTO(wanted_free) struct wanted_arrays wanted = { 0 };
	const struct array_ref *ref = &plan->ref;
	struct conf_wanted *new = list_add(&wanted.list);

	*new = (struct conf_wanted){
		.path = strings_add(&wanted.strings, path_of(ref).text),
		.uuid = ref->uuid,
		.version = ref->version,
		.has_spares = true,
		.spares = spares,
	};
	list_each (target, &plan->targets) {
		AUTO(array_free) struct array group = { 0 };

		if (!after_prefix(target->disk.name, "md") ||
		    gather_node(target->disk.name, &group, IGNORED) < 0)
			continue;

		const struct uuid top = nested_top_uuid(&group.uuid);

		if (uuid_equal(&top, &ref->uuid))
			want(&wanted, &group);
	}
	return plan_lines(context, &wanted, insists, plan, err);
}

int config_plan_volume(struct context *context, const struct array_ref *volume, uint32_t index, bool insists,
		       struct plan *plan, struct error *err)
{
	AUTO(wanted_free) struct wanted_arrays wanted = { 0 };
	struct external external = { .role = EXTERNAL_VOLUME,
				     .index = index,
				     .container_uuid = plan->ref.uuid };

	STRING_SET(external.format, plan->ref.external);
	STRING_SET(external.container_path, path_of(&plan->ref).text);
	want_firmware(&wanted, &external, path_of(volume).text, &volume->uuid);
	return plan_lines(context, &wanted, insists, plan, err);
}

int op_config_export(struct context *context, struct text *text, struct error *err)
{
	AUTO(wanted_free) struct wanted_arrays running = { 0 };
	AUTO(conf_edit_free) struct conf_edit edit = { 0 };
	const struct mdadm_conf *conf = context_conf(context);

	/* An image is also built in a chroot with no /sys. */
	if (!conf->has_auto_line && want_all(conf, &running, err) < 0)
		*err = (struct error){ 0 };
	/* A listed name stands. Where the admin keeps a list, another host's array is not slipped into it. */
	for (size_t i = running.list.count; i-- > 0;) {
		const struct conf_wanted *array = &running.list.items[i];

		if (mdadm_conf_find_uuid(conf, &array->uuid) || mdadm_conf_find(conf, array->path) ||
		    (conf->arrays.count && strchr(array->path, ':')))
			list_remove(&running.list, i);
	}
	mdadm_conf_flatten(conf, context_host(context), text);
	TRY(mdadm_conf_edit(text_string(text), text->length, running.list.items, running.list.count, &edit,
			    err));
	text_free(text);
	*text = TAKE(edit.text);
	return 0;
}

static int rebuild(UNUSED struct context *context, UNUSED const struct step *step, UNUSED void *argument,
		   struct error *err)
{
	return initramfs_rebuild(err);
}

int op_rebuild_initramfs(struct context *context, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_initramfs(initramfs_command(), &plan);
	return context_run_with(context, &plan, rebuild, NULL, err);
}
