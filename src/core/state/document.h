/* Stored JSON: one object on one line, with a "version". Strings keep their bytes, UTF-8 or not. */
#pragma once

#include "base/json.h"
#include "model/disk.h"
#include "state/paths.h"

NEVER_NULL json_object *document_new(uint32_t version);
/* Refuses what is not an object, or has a version that is not from 1 to the given one. */
int document_parse(const char *text, size_t length, uint32_t newest_version, json_object **document,
		   struct error *err);

/* As state_store() and state_read(). */
int document_store(const char *folder, const char *name, json_object *document, struct stored *where,
		   struct error *err);
int document_read(const char *folder, const char *name, uint32_t newest_version, json_object **document,
		  struct error *err);

/* As state_read_shared(). NULL if there is none that can be used. */
json_object *document_read_shared(const char *folder, const char *name, uint32_t newest_version,
				  bool may_wait);
/* The same. Root also leaves a copy in /run/mdkeep, the only place that the monitor's loop reads. */
json_object *document_recall(const char *folder, const char *name, uint32_t newest_version, bool may_wait);

void document_set_uuid(json_object *object, const char *key, const struct uuid *uuid);
struct uuid document_uuid(json_object *object, const char *key);
/* All that outlasts a boot, and the kernel's name. */
void document_set_disk(json_object *object, const char *key, const struct disk *disk);
/* The disk has no device number. */
struct disk document_disk(json_object *object, const char *key);
