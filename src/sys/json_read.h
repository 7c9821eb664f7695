/* Reading JSON that may lack any key, or hold another type under it. A path is keys joined by dots. */
#pragma once

#include "base/macros.h"

#include <json-c/json_object.h>

/* NULL unless the text is one object. The caller owns it. */
json_object *json_parse_object(const char *text);
void json_release(json_object **object);
/* NULL if it is absent or null. The object may be NULL. */
json_object *json_at(json_object *object, const char *path);
/* These give "", 0 and false for what is absent. */
const char *json_text_at(json_object *object, const char *path);
int64_t json_number_at(json_object *object, const char *path);
bool json_flag_at(json_object *object, const char *path);
/* An item of a list; NULL past its end, and for what is no list. */
json_object *json_item(json_object *list, size_t index);

#define json_each(item, list)                                                                                \
	for (size_t item##_index = 0, item##_go = 1; item##_go; item##_go = 0)                               \
		for (json_object * item; (item = json_item((list), item##_index)); item##_index++)
