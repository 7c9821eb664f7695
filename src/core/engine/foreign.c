#include "engine/foreign.h"

#include "config/mdadm_conf.h"
#include "engine/gather.h"

static bool is_of_another_host(struct context *context, const struct super *super)
{
	const struct conf_array *line = NULL;

	mdadm_conf_match(context_conf(context), &(struct conf_member){ .super = super }, &line);
	return (!line || line->ignore) && !super_is_local(super, context_host(context)) &&
	       (super->version == SUPER_0_90 || strchr(super->name, ':'));
}

bool array_is_foreign(struct context *context, const struct array *array, provenance_list *known)
{
	struct super super;

	if (array->state != ARRAY_READ_AUTO || array->metadata != METADATA_NATIVE)
		return false;

	const struct conf_array *line = mdadm_conf_find_uuid(context_conf(context), &array->uuid);

	if (line && !line->ignore)
		return false;
	for (size_t i = 0; known && i < known->count; i++)
		if (uuid_equal(&known->items[i].uuid, &array->uuid))
			return known->items[i].is_foreign;
	if (gather_peer(array, &super, NULL, IGNORED) < 0)
		return true;

	const bool is_foreign = is_of_another_host(context, &super);

	if (known)
		*list_add(known) = (struct provenance){ array->uuid, is_foreign };
	return is_foreign;
}

void arrays_drop_foreign(struct context *context, array_list *arrays, provenance_list *known)
{
	for (size_t i = arrays->count; i-- > 0;)
		if (array_is_foreign(context, &arrays->items[i], known)) {
			array_free(&arrays->items[i]);
			list_remove(arrays, i);
		}
}
