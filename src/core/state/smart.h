/* The disks whose SMART told the monitor of trouble, for any user to read. */
#pragma once

#include "base/json.h"
#include "model/array.h"

/* Fills member.smart. A disk that had nothing to report, or was never asked, counts as healthy. */
void smart_recall(struct array *array, bool may_wait);

/* Adds what the healthy disks said too, and the temperatures. It reads only /run. */
void smart_recall_readings(struct array *array);

struct smart_reading {
	struct disk disk; /* whole, and beneath any mapping */
	int result;       /* of smart_read() */
	struct smart smart;
	int64_t self_tested; /* when the monitor last began one; or 0 */
};

typedef LIST(struct smart_reading) smart_reading_list;

/* A disk that gave no answer keeps its entry. With no readings it only restores the copy in /run/mdkeep. */
void smart_share(const smart_reading_list *readings);

void smart_to_json(json_object *entry, const struct smart *smart);
struct smart smart_from_json(json_object *entry);
