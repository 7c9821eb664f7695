#include "view/json.h"

#include <time.h>

static json_object *new_string(const char *string)
{
	AUTO(text_free) struct text text = { 0 };

	text_add_utf8(&text, string);
	return json_new_raw(text_string(&text));
}

json_object *json_new_document(void)
{
	json_object *document = json_new();

	json_set_u64(document, "schema", JSON_SCHEMA);
	return document;
}

void json_set_text(json_object *object, const char *key, const char *string)
{
	json_set(object, key, string && *string ? new_string(string) : NULL);
}

void json_set_u64_if(json_object *object, const char *key, bool known, uint64_t value)
{
	if (known)
		json_set_u64(object, key, value);
	else
		json_set(object, key, NULL);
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
	json_set(object, key, NULL);

	json_object *list = json_list(object, key);

	list_each (string, strings)
		json_append_text(list, *string);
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
