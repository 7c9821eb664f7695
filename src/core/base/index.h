/* A hash table over the positions in a list, to find items by a key. A zeroed index is empty. */
#pragma once

#include "base/hash.h"
#include "base/list.h"

#define INDEX_END SIZE_MAX

struct index_entry {
	uint64_t hash;
	size_t next; /* the next higher position in its bucket */
	bool has_key;
};

struct index {
	LIST(struct index_entry) entries; /* in step with the list */
	size_t *buckets;                  /* as many as the entries have capacity, which is a power of two */
};

/* Gives a key to the item at the position, which has none yet. Items without a key are never found. */
void index_add(struct index *index, size_t position, uint64_t hash);
/* Follows a list_remove(). Like that, it takes longer for any item but the last. */
void index_remove(struct index *index, size_t position);
void index_free(struct index *index);

/* The lowest position with the hash, above a position that has it or, with INDEX_END, of all. */
size_t index_next(const struct index *index, uint64_t hash, size_t after);

/* As list_each(), for the items with the hash. Different keys may share one, so compare the key too. */
#define index_each(item, list, index, hash)                                                                  \
	for (typeof(*(list)->items) *item = NULL;                                                            \
	     ((item) = ({                                                                                    \
		      const size_t item##_at = index_next(                                                   \
			      index, hash, (item) ? (size_t)((item) - (list)->items) : INDEX_END);           \
		      item##_at == INDEX_END ? NULL : &(list)->items[item##_at];                             \
	      }));)

/* As list_find(), among the items with the hash. */
#define index_find(item, list, index, hash, ...)                                                             \
	({                                                                                                   \
		typeof(*(list)->items) *item##_found = NULL;                                                 \
		index_each (item, list, index, hash)                                                         \
			if (__VA_ARGS__) {                                                                   \
				item##_found = item;                                                         \
				break;                                                                       \
			}                                                                                    \
		item##_found;                                                                                \
	})
