#include "view/json.h"

#include <time.h>

static json_object *made(json_object *object)
{
	if (!object)
		abort();
	return object;
}

static json_object *new_string(const char *string)
{
	AUTO(text_free) struct text text = { 0 };

	text_add_utf8(&text, string);
	return made(json_object_new_string(text_string(&text)));
}

json_object *json_new(void)
{
	return made(json_object_new_object());
}

json_object *json_new_document(void)
{
	json_object *document = json_new();

	json_set_u64(document, "schema", JSON_SCHEMA);
	return document;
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

void json_set_text(json_object *object, const char *key, const char *string)
{
	json_set(object, key, string && *string ? new_string(string) : NULL);
}

void json_set_u64(json_object *object, const char *key, uint64_t value)
{
	json_set(object, key, made(json_object_new_uint64(value)));
}

void json_set_u64_if(json_object *object, const char *key, bool known, uint64_t value)
{
	if (known)
		json_set_u64(object, key, value);
	else
		json_set(object, key, NULL);
}

void json_set_bool(json_object *object, const char *key, bool value)
{
	json_set(object, key, made(json_object_new_boolean(value)));
}

void json_set_uuid(json_object *object, const char *key, const struct uuid *uuid)
{
	json_set_text(object, key, uuid_is_null(uuid) ? NULL : uuid_text(uuid).text);
}

void json_set_time(json_object *object, const char *key, int64_t seconds)
{
	char text[64] = "";
	struct tm parts;

	if (seconds && gmtime_r(&(time_t){ seconds }, &parts))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	json_set_text(object, key, text);
}

void json_set_strings(json_object *object, const char *key, const string_list *strings)
{
	json_object *list = made(json_object_new_array());

	list_each (string, strings)
		json_append_text(list, *string);
	json_set(object, key, list);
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

	if (!list) {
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

void json_append_text(json_object *list, const char *string)
{
	json_append(list, new_string(string));
}

json_object *json_error(const struct error *err)
{
	json_object *object = json_new();

	json_set_text(object, "code", err->code);
	json_set_text(object, "message", err->message);
	json_set_text(object, "hint", err->hint);
	return object;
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
