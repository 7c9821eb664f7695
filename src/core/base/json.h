/* json-c without failure paths: building aborts if memory runs out, and reading takes any shape. */
#pragma once

#include "base/alloc.h"

#include <json-c/json_object.h>

NEVER_NULL json_object *json_new(void);
/* NULL unless the text is one object. The caller owns it. */
json_object *json_parse_object(const char *text);
void json_free(json_object **object);

/* Each sets a key. This one takes the value over; NULL is null. */
void json_set(json_object *object, const char *key, json_object *value);
/* The string keeps its bytes, UTF-8 or not, so it is for our own files only. */
void json_set_raw(json_object *object, const char *key, const char *string);
void json_set_u64(json_object *object, const char *key, uint64_t value);
void json_set_i64(json_object *object, const char *key, int64_t value);
void json_set_bool(json_object *object, const char *key, bool value);
/* Sets the key to a new object, and gives it. */
json_object *json_set_object(json_object *object, const char *key);
/* The list under the key, which is made if there is none. */
json_object *json_list(json_object *object, const char *key);
/* Appends a new object to the list under the key, and gives it. */
json_object *json_add_item(json_object *object, const char *key);
/* Takes the value over, and gives it. */
json_object *json_append(json_object *list, json_object *value);
NEVER_NULL json_object *json_new_raw(const char *string);

/* These strings belong to the object. Neither ends with a newline. */
const char *json_line(json_object *object);
const char *json_indented(json_object *object);

/* A path is keys joined by dots. NULL if it is absent or null. The object may be NULL. */
json_object *json_at(json_object *object, const char *path);
/* These give "", 0 and false for what is absent or of another type. */
const char *json_text_at(json_object *object, const char *path);
int64_t json_number_at(json_object *object, const char *path);
/* 0 too for a negative number. */
uint64_t json_count_at(json_object *object, const char *path);
bool json_flag_at(json_object *object, const char *path);
/* An item of a list; NULL past its end, and for what is no list. */
json_object *json_item(json_object *list, size_t index);

#define json_each(item, list)                                                                                \
	for (size_t item##_index = 0, item##_go = 1; item##_go; item##_go = 0)                               \
		for (json_object * item; (item = json_item((list), item##_index)); item##_index++)
