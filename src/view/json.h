/* Building JSON. Strings may hold any bytes: those that are not UTF-8 become U+FFFD. */
#pragma once

#include "base/error.h"
#include "base/uuid.h"

#include <json-c/json_object.h>

#define JSON_SCHEMA 1

NEVER_NULL json_object *json_new(void);
/* An object that has its "schema". */
NEVER_NULL json_object *json_new_document(void);
void json_free(json_object **object);

/* Each sets a key. This one takes the value over; NULL is null. */
void json_set(json_object *object, const char *key, json_object *value);
/* NULL and the empty string are null: unknown. */
void json_set_text(json_object *object, const char *key, const char *string);
void json_set_u64(json_object *object, const char *key, uint64_t value);
/* Null unless known. */
void json_set_u64_if(json_object *object, const char *key, bool known, uint64_t value);
void json_set_bool(json_object *object, const char *key, bool value);
/* The null UUID is null. */
void json_set_uuid(json_object *object, const char *key, const struct uuid *uuid);
/* RFC 3339, in UTC; 0 is null. */
void json_set_time(json_object *object, const char *key, int64_t seconds);
void json_set_strings(json_object *object, const char *key, const string_list *strings);
/* Sets the key to a new object, and gives it. */
json_object *json_set_object(json_object *object, const char *key);
/* The list under the key, which is made if there is none. */
json_object *json_list(json_object *object, const char *key);

/* Takes the value over, and gives it. */
json_object *json_append(json_object *list, json_object *value);
void json_append_text(json_object *list, const char *string);

/* {code, message, hint} */
json_object *json_error(const struct error *err);

/* These strings belong to the object. Neither ends with a newline. */
const char *json_line(json_object *object);
const char *json_indented(json_object *object);
