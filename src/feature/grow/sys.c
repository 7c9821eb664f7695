#include "grow/sys.h"

#include "grow/plan_stage.h"
#include "md/md.h"

void grow_make_writable(const struct array *array)
{
	if (array->state == ARRAY_READ_AUTO)
		md_set(array->node, "array_state", "active");
}

void grow_lift_limit(const struct array *array)
{
	md_set(array->node, "sync_max", "max");
}

void grow_reset_array_size(const struct array *array)
{
	if (array->sectors == shape_array_sectors(&array->shape, array->used_sectors))
		md_set(array->node, "array_size", "default");
}

void grow_reset_stripe_cache(const struct array *array, const struct array *reshaping)
{
	const uint64_t needed =
		stripes_for_reshape(MAX(array->shape.chunk_sectors, reshaping->shape.chunk_sectors));
	uint64_t size;

	if (!array->reshaping && needed > DEFAULT_STRIPES &&
	    md_get_u64(array->node, "stripe_cache_size", &size) == 0 && size == needed)
		md_set(array->node, "stripe_cache_size", strbuf("%d", DEFAULT_STRIPES).text);
}
