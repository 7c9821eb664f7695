/* Writing mdadm's map file anew. */
#include "assemble/op_incremental.h"

#include "assemble/op_containers_hotplug.h"
#include "engine/gather.h"
#include "engine/links.h"
#include "md/md.h"

int op_rebuild_map(struct context *context, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_arrays(&arrays, err));

	AUTO(map_free) map_list map = map_read();
	struct strbuf state;

	list_each (entry, &map)
		if (md_get(entry->node, "array_state", &state) < 0 || streq(state.text, "clear"))
			TRY(map_remove(entry->node, err));

	AUTO_FREE struct array_ref *refs = xalloc(arrays.count, sizeof(*refs));
	size_t count = 0;

	list_each (array, &arrays) {
		struct array_ref ref = subject_of(array);
		const bool is_known =
			array->metadata == METADATA_EXTERNAL
				? container_map_ref(context, &arrays, array, &ref)
				: array->metadata == METADATA_NATIVE && !uuid_is_null(&array->uuid);
		const struct conf_array *line = mdadm_conf_find_uuid(context_conf(context), &ref.uuid);

		if (!ref.link[0] && line && line->path && !line->conflicted &&
		    after_prefix(line->path, "/dev/md/"))
			STRING_SET(ref.link, line->path);
		if (is_known)
			refs[count++] = ref;
	}
	return links_record(refs, count, err);
}
