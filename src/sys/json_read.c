#include "sys/json_read.h"

#include "base/text.h"

#include <json-c/json_tokener.h>

json_object *json_parse_object(const char *text)
{
	json_object *object = json_tokener_parse(text);

	if (!json_object_is_type(object, json_type_object))
		json_release(&object);
	return object;
}

void json_release(json_object **object)
{
	json_object_put(TAKE(*object));
}

json_object *json_at(json_object *object, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	for (char *rest = copy; object && rest;)
		object = json_object_object_get(object, strsep(&rest, "."));
	return object;
}

const char *json_text_at(json_object *object, const char *path)
{
	json_object *value = json_at(object, path);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

int64_t json_number_at(json_object *object, const char *path)
{
	return json_object_get_int64(json_at(object, path));
}

bool json_flag_at(json_object *object, const char *path)
{
	return json_object_get_boolean(json_at(object, path));
}

json_object *json_item(json_object *list, size_t index)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index) : NULL;
}
