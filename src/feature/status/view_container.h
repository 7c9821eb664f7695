/* What a device's firmware RAID metadata says, and what the disks of each container add up to. */
#pragma once

#include "model/array.h"
#include "model/container_set.h"
#include "view/json.h"
#include "view/style.h"

/* "sound", "damaged", "truncated". */
const char *super_verdict_name(enum super_verdict verdict);
/* "disk of IMSM container ...", "damaged DDF metadata". */
struct strbuf found_container_summary(const struct found_container *found);
void show_found_container(struct text *out, const struct style *style, const struct found_container *found);
json_object *json_found_container(const struct found_container *found);

/* The running container is NULL if there is none. */
void show_container_set(struct text *out, const struct style *style, const struct container_set *set,
			const struct array *running);
json_object *json_container_set(const struct container_set *set, const struct array *running);
