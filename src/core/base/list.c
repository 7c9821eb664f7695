#include "base/list.h"

#include "base/text.h"

#include <string.h>

void *list_grow(void *items, size_t count, size_t *capacity, size_t size)
{
	if (count == *capacity) {
		*capacity = count ? 2 * count : 4;
		items = xresize(items, *capacity, size);
	}
	memset((char *)items + count * size, 0, size);
	return items;
}

void list_cut(void *items, size_t *count, size_t index, size_t size)
{
	char *item = (char *)items + index * size;

	memmove(item, item + size, (--*count - index) * size);
}

int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

int compare_bytewise(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

const char *strings_add(string_list *list, const char *string)
{
	return *list_add(list) = xstrdup(string);
}

void strings_addf(string_list *list, const char *format, ...)
{
	struct text text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&text, format, arguments);
	va_end(arguments);
	*list_add(list) = text_take(&text);
}

bool strings_contain(const string_list *list, const char *string)
{
	return list_any(item, list, streq(*item, string));
}

static int compare_strings(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(string_list *list)
{
	list_sort(list, compare_strings);
}

char *strings_join(const string_list *list, const char *separator)
{
	struct text text = { 0 };

	list_each (item, list)
		text_addf(&text, "%s%s", item == list->items ? "" : separator, *item);
	return text_take(&text);
}

void strings_split(string_list *list, const char *string, const char *separators)
{
	for (string += strspn(string, separators); *string; string += strspn(string, separators)) {
		const size_t length = strcspn(string, separators);

		*list_add(list) = xstrndup(string, length);
		string += length;
	}
}

void strings_free(string_list *list)
{
	list_each (item, list)
		free(*item);
	list_clear(list);
}
