#include "base/json.h"

#include "base/text.h"

#include <json-c/json_tokener.h>

static json_object *made(json_object *object)
{
	if (!object)
		abort();
	return object;
}

json_object *json_new(void)
{
	return made(json_object_new_object());
}

json_object *json_new_raw(const char *string)
{
	return made(json_object_new_string(string));
}

json_object *json_parse_object(const char *text)
{
	json_object *object = json_tokener_parse(text);

	if (!json_object_is_type(object, json_type_object))
		json_free(&object);
	return object;
}

void json_free(json_object **object)
{
	json_object_put(TAKE(*object));
}

void json_set(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, value) < 0)
		abort();
}

void json_set_raw(json_object *object, const char *key, const char *string)
{
	json_set(object, key, json_new_raw(string));
}

void json_set_u64(json_object *object, const char *key, uint64_t value)
{
	json_set(object, key, made(json_object_new_uint64(value)));
}

void json_set_i64(json_object *object, const char *key, int64_t value)
{
	json_set(object, key, made(json_object_new_int64(value)));
}

void json_set_bool(json_object *object, const char *key, bool value)
{
	json_set(object, key, made(json_object_new_boolean(value)));
}

json_object *json_set_object(json_object *object, const char *key)
{
	json_object *child = json_new();

	json_set(object, key, child);
	return child;
}

json_object *json_list(json_object *object, const char *key)
{
	json_object *list = json_object_object_get(object, key);

	if (!json_object_is_type(list, json_type_array)) {
		list = made(json_object_new_array());
		json_set(object, key, list);
	}
	return list;
}

json_object *json_append(json_object *list, json_object *value)
{
	if (json_object_array_add(list, value) < 0)
		abort();
	return value;
}

json_object *json_add_item(json_object *object, const char *key)
{
	return json_append(json_list(object, key), json_new());
}

static const char *render(json_object *object, int flags)
{
	const char *string = json_object_to_json_string_ext(object, flags | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!string)
		abort();
	return string;
}

const char *json_line(json_object *object)
{
	return render(object, JSON_C_TO_STRING_PLAIN);
}

const char *json_indented(json_object *object)
{
	return render(object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

json_object *json_at(json_object *object, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	for (char *rest = copy; object && rest;)
		object = json_object_object_get(object, strsep(&rest, "."));
	return object;
}

/* json-c would convert a value of any type. */
static json_object *typed_at(json_object *object, const char *path, enum json_type type)
{
	json_object *value = json_at(object, path);

	return json_object_is_type(value, type) ? value : NULL;
}

const char *json_text_at(json_object *object, const char *path)
{
	return json_object_get_string(typed_at(object, path, json_type_string)) ?: "";
}

int64_t json_number_at(json_object *object, const char *path)
{
	return json_object_get_int64(typed_at(object, path, json_type_int)
					     ?: typed_at(object, path, json_type_double));
}

uint64_t json_count_at(json_object *object, const char *path)
{
	return json_object_get_uint64(typed_at(object, path, json_type_int));
}

bool json_flag_at(json_object *object, const char *path)
{
	return json_object_get_boolean(typed_at(object, path, json_type_boolean));
}

json_object *json_item(json_object *list, size_t index)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index) : NULL;
}
