/* What devices say of themselves, and how the members of each array compare. */
#pragma once

#include "engine/gather.h"
#include "model/member_set.h"
#include "view/json.h"
#include "view/style.h"

/* The extras are those of the device's likeliest valid superblock, and zeroed if it has none. */
void show_examined(struct text *out, const struct style *style, const struct device *device,
		   const struct member_extras *extras);
json_object *json_examined(const struct device *device, const struct member_extras *extras);
/* Sets "contents" and "in_use". */
void json_add_contents(json_object *object, const struct device *device);

/* The running array is NULL if there is none. */
void show_member_set(struct text *out, const struct style *style, const struct member_set *member_set,
		     const struct array *running);
json_object *json_member_set(const struct member_set *member_set, const struct array *running);

/* "slot 2", "spare", "journal", "faulty". */
struct strbuf role_text(uint16_t role);
