#include "base/index.h"

/* The low bits of FNV-1a depend only on the low bits of each byte, so the high ones are folded in. */
static size_t *bucket_of(const struct index *index, uint64_t hash)
{
	return &index->buckets[(hash ^ hash >> 32) & (index->entries.capacity - 1)];
}

/* The link that leads to the position, or would. */
static size_t *link_to(const struct index *index, size_t position)
{
	size_t *link = bucket_of(index, index->entries.items[position].hash);

	while (*link < position)
		link = &index->entries.items[*link].next;
	return link;
}

static void insert(struct index *index, size_t position)
{
	size_t *link = link_to(index, position);

	index->entries.items[position].next = *link;
	*link = position;
}

static void rebuild(struct index *index)
{
	index->buckets = xresize(index->buckets, index->entries.capacity, sizeof(*index->buckets));
	for (size_t i = 0; i < index->entries.capacity; i++)
		index->buckets[i] = INDEX_END;
	for (size_t i = index->entries.count; i-- > 0;)
		if (index->entries.items[i].has_key)
			insert(index, i);
}

void index_add(struct index *index, size_t position, uint64_t hash)
{
	const size_t capacity = index->entries.capacity;

	while (index->entries.count <= position)
		*list_add(&index->entries) = (struct index_entry){ 0 };
	index->entries.items[position] = (struct index_entry){ .hash = hash, .has_key = true };
	if (index->entries.capacity == capacity)
		insert(index, position);
	else
		rebuild(index);
}

void index_remove(struct index *index, size_t position)
{
	if (position >= index->entries.count)
		return;
	if (index->entries.items[position].has_key)
		*link_to(index, position) = index->entries.items[position].next;
	list_remove(&index->entries, position);
	if (position < index->entries.count)
		rebuild(index);
}

void index_free(struct index *index)
{
	list_clear(&index->entries);
	free(TAKE(index->buckets));
}

size_t index_next(const struct index *index, uint64_t hash, size_t after)
{
	if (!index->entries.count)
		return INDEX_END;

	size_t position = after == INDEX_END ? *bucket_of(index, hash) : index->entries.items[after].next;

	while (position != INDEX_END && index->entries.items[position].hash != hash)
		position = index->entries.items[position].next;
	return position;
}
