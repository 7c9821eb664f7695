/* Stored JSON: one object on one line, with a "version". Strings keep their bytes, UTF-8 or not. */
#pragma once

#include "model/disk.h"
#include "state/paths.h"

#include <json-c/json_object.h>

NEVER_NULL json_object *document_new(uint32_t version);
void document_free(json_object **document);
/* Without a newline. The string belongs to the document. */
const char *document_line(json_object *document);
/* Refuses what is not an object, or has a version that is not from 1 to the given one. */
int document_parse(const char *text, size_t length, uint32_t newest_version, json_object **document,
		   struct error *err);

/* As state_store() and state_read(). */
int document_store(const char *folder, const char *name, json_object *document, struct stored *where,
		   struct error *err);
int document_read(const char *folder, const char *name, uint32_t newest_version, json_object **document,
		  struct error *err);

void field_set_text(json_object *object, const char *key, const char *string);
void field_set_u64(json_object *object, const char *key, uint64_t value);
void field_set_i64(json_object *object, const char *key, int64_t value);
void field_set_bool(json_object *object, const char *key, bool value);
void field_set_uuid(json_object *object, const char *key, const struct uuid *uuid);
/* All that outlasts a boot, and the kernel's name. */
void field_set_disk(json_object *object, const char *key, const struct disk *disk);
/* Appends a new object to the list under the key, and gives it. */
json_object *field_append(json_object *object, const char *key);

/* A field that is absent or of another type reads as empty, zero or false. */
const char *field_text(json_object *object, const char *key);
uint64_t field_u64(json_object *object, const char *key);
int64_t field_i64(json_object *object, const char *key);
bool field_bool(json_object *object, const char *key);
struct uuid field_uuid(json_object *object, const char *key);
/* It has no device number. */
struct disk field_disk(json_object *object, const char *key);
/* NULL past the end of the list. */
json_object *field_item(json_object *object, const char *key, size_t index);

#define field_each(item, object, key)                                                                        \
	for (size_t item##_index = 0, item##_more = 1; item##_more; item##_more = 0)                         \
		for (json_object * (item); ((item) = field_item(object, key, item##_index)); item##_index++)
