/* Typed, growing lists. A zeroed list is empty. Growing one moves its items. */
#pragma once

#include "base/alloc.h"

#define LIST(type)                                                                                           \
	struct {                                                                                             \
		type *items;                                                                                 \
		size_t count;                                                                                \
		size_t capacity;                                                                             \
	}

/* Appends a zeroed item and gives its address. */
#define list_add(list)                                                                                       \
	((list)->items = list_grow((list)->items, (list)->count, &(list)->capacity, sizeof(*(list)->items)), \
	 &(list)->items[(list)->count++])

#define list_each(item, list)                                                                                \
	for (typeof(*(list)->items) *item = (list)->items; (item) && (item) < (list)->items + (list)->count; \
	     (item)++)

/* The first item that meets the condition, or NULL. */
#define list_find(item, list, ...)                                                                           \
	({                                                                                                   \
		typeof(*(list)->items) *item##_found = NULL;                                                 \
		list_each (item, list)                                                                       \
			if (__VA_ARGS__) {                                                                   \
				item##_found = item;                                                         \
				break;                                                                       \
			}                                                                                    \
		item##_found;                                                                                \
	})

#define list_any(item, list, ...) (list_find(item, list, __VA_ARGS__) != NULL)

#define list_sum(type, item, list, ...)                                                                      \
	({                                                                                                   \
		type item##_sum = 0;                                                                         \
		list_each (item, list)                                                                       \
			item##_sum += __VA_ARGS__;                                                           \
		item##_sum;                                                                                  \
	})

#define list_remove(list, index) list_cut((list)->items, &(list)->count, (index), sizeof(*(list)->items))

/* Removes every item that meets the condition, and frees nothing. */
#define list_remove_if(item, list, ...)                                                                      \
	do {                                                                                                 \
		for (size_t item##_index = (list)->count; item##_index-- > 0;) {                             \
			const typeof(*(list)->items) *item = &(list)->items[item##_index];                   \
                                                                                                             \
			if (__VA_ARGS__)                                                                     \
				list_remove(list, item##_index);                                             \
		}                                                                                            \
	} while (0)

#define list_sort(list, compare)                                                                             \
	((list)->count > 1 ? qsort((list)->items, (list)->count, sizeof(*(list)->items), (compare)) : (void)0)

/* Gives a list that was copied by assignment items of its own. */
#define list_detach(list)                                                                                    \
	((list)->items = xmemdup((list)->items, (list)->count * sizeof(*(list)->items)),                     \
	 (list)->capacity = (list)->count)

/* Frees the list, not what its items point to. */
#define list_clear(list) (free((list)->items), (list)->items = NULL, (list)->count = (list)->capacity = 0)

#define list_free(list, free_item)                                                                           \
	do {                                                                                                 \
		list_each (item_, list)                                                                      \
			free_item(item_);                                                                    \
		list_clear(list);                                                                            \
	} while (0)

NEVER_NULL void *list_grow(void *items, size_t count, size_t *capacity, size_t size);
void list_cut(void *items, size_t *count, size_t index, size_t size);

/* For list_sort(): of uint64_t, and of strings by their bytes. */
int compare_u64(const void *left, const void *right);
int compare_bytewise(const void *left, const void *right);

/* A list that owns its strings. */
typedef LIST(char *) string_list;

/* Returns the list's copy. */
const char *strings_add(string_list *list, const char *string);
void strings_addf(string_list *list, const char *format, ...) PRINTF(2, 3);
bool strings_contain(const string_list *list, const char *string);
/* Sorts as people count: sda2 before sda10. */
void strings_sort(string_list *list);
NEVER_NULL char *strings_join(const string_list *list, const char *separator);
/* Appends the non-empty pieces of a string, cut at any of the separators. */
void strings_split(string_list *list, const char *string, const char *separators);
void strings_free(string_list *list);
