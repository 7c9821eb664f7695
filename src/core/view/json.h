/* JSON for others to read. Strings may hold any bytes: those that are not UTF-8 become U+FFFD. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/uuid.h"

#define JSON_SCHEMA 1

/* An object that has its "schema". */
NEVER_NULL json_object *json_new_document(void);

/* NULL and the empty string are null: unknown. */
void json_set_text(json_object *object, const char *key, const char *string);
/* Null unless known. */
void json_set_u64_if(json_object *object, const char *key, bool known, uint64_t value);
/* The null UUID is null. */
void json_set_uuid(json_object *object, const char *key, const struct uuid *uuid);
/* RFC 3339, in UTC; 0 is null. */
void json_set_time(json_object *object, const char *key, int64_t seconds);
void json_set_strings(json_object *object, const char *key, const string_list *strings);
void json_append_text(json_object *list, const char *string);

/* {code, message, hint} */
json_object *json_error(const struct error *err);
