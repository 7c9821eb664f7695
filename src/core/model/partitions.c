#include "model/partitions.h"

#include "base/units.h"

const struct partition *table_partition_at(const struct partition_table *table, uint64_t start_bytes)
{
	return list_find(partition, &table->partitions,
			 partition->start_bytes == start_bytes && partition->use != PARTITION_CONTAINER);
}

uint64_t table_room_for(const struct partition_table *table, const struct partition *partition)
{
	uint64_t end = table->end_bytes;

	list_each (other, &table->partitions) {
		if (other->start_bytes <= partition->start_bytes)
			continue;
		/* The record of a logical partition lies somewhere in the gap before it. */
		if (other->is_logical && partition->is_logical)
			return partition->bytes;
		end = MIN(end, other->start_bytes);
	}
	return MAX(round_down(end, MIB), partition->start_bytes + partition->bytes) - partition->start_bytes;
}

const struct partition *table_last(const struct partition_table *table)
{
	const struct partition *last = NULL;

	list_each (partition, &table->partitions)
		if (partition->use != PARTITION_CONTAINER &&
		    (!last || partition->start_bytes > last->start_bytes))
			last = partition;
	return last;
}

void partitions_free(partition_list *partitions)
{
	list_clear(partitions);
}

void partition_table_free(struct partition_table *table)
{
	list_each (piece, &table->pieces)
		free(piece->bytes);
	list_clear(&table->pieces);
	list_clear(&table->partitions);
}
