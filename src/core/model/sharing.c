#include "model/array.h"

bool array_has_owner(const struct array *array)
{
	return array->sharing.kind >= SHARING_OWNED;
}

bool array_is_shared(const struct array *array)
{
	return array->sharing.kind || list_any(lower, &array->lowers, array_is_shared(lower));
}

bool array_is_tended_elsewhere(const struct array *array)
{
	return array->sharing.node_count && array->sharing.nodes[0] != array->sharing.own_node;
}
