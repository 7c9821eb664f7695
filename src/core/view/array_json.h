/* The model as JSON. Each builder gives a new object, which the caller owns. */
#pragma once

#include "verdict/health.h"
#include "view/json.h"

/* Adds device, serial, model and stable_path. */
void json_add_disk(json_object *object, const struct disk *disk);
void json_add_checksums(json_object *object, const struct disk *disk);
/* Adds level, layout, chunk_bytes and slots. */
void json_add_shape(json_object *object, const struct shape *shape);

/* {device, slot, state, serial, ...} */
json_object *json_member(const struct member *member);
/* {name, device, uuid} */
json_object *json_array_identity(const struct array *array);
/* NULL while the array is idle. */
json_object *json_sync(const struct sync *sync);
/* The shape that a reshape leads to, and position_bytes. */
json_object *json_reshape(const struct shape *new_shape, uint64_t position);
/* "1.2", "none" or "external". */
const char *array_metadata_name(const struct array *array);
/* An entry of status's arrays[]. */
json_object *json_array(const struct array *array, const struct verdict *verdict);
/* That, and the geometry of the array and of each member. */
json_object *json_array_detail(const struct array *array, const struct verdict *verdict);

/* {code, message, command} */
json_object *json_notice(const struct finding *notice);
/* Appends to the list under the key, which is made even if there is nothing to append. */
void json_add_notices(json_object *object, const char *key, const finding_list *notices);
/* A list of {offset_bytes, length_bytes}. */
void json_set_extents(json_object *object, const char *key, const extent_list *sectors);
