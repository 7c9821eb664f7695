#pragma once

#include "status/op_disks.h"
#include "view/json.h"
#include "view/style.h"

void show_inventory(struct text *out, const struct style *style, const struct inventory *inventory);
json_object *json_drive(const struct drive *drive);
