/* Enlarging the partitions that members lie on. */
#pragma once

#include "model/partitions.h"
#include "plan/plan.h"

/* How large a member's device can be, beneath any checksums. */
struct member_room {
	struct disk disk;
	uint64_t data_offset;
	uint64_t most_sectors;
	uint64_t wanted_sectors; /* 0 if it stays as it is */
};

typedef LIST(struct member_room) member_room_list;

/* Each is to give as much as the one with the least room can. */
void rooms_choose(member_room_list *rooms);
/* Says which disk keeps the others from giving more. */
void rooms_explain(const struct array *array, const member_room_list *rooms, struct plan *plan);

/* What gives the partition at least that size: none if it has it. False if the table has no such room. */
bool partition_changes(const struct partition_table *table, uint64_t start_bytes, uint64_t bytes,
		       partition_list *changes);
void plan_enlarge(const struct device *whole, const struct disk *partition,
		  const struct partition_table *table, struct plan *plan);
