#pragma once

#include "status/op_disks.h"
#include "view/json.h"
#include "view/style.h"

void show_inventory(struct text *out, const struct style *style, const struct inventory *inventory);
json_object *json_drive(const struct drive *drive);
/* "Slot 03 of enclosure 0:0:8:0", "slot 5", or the port. */
struct strbuf bay_text(const struct bay *bay);
