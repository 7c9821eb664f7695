#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DIRECT_IO_ALIGNMENT 4096

static void *checked(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

void *xalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xalloc_aligned(size_t size)
{
	const size_t whole = (size_t)round_up(MAX(size, 1), DIRECT_IO_ALIGNMENT);

	return memset(checked(aligned_alloc(DIRECT_IO_ALIGNMENT, whole)), 0, whole);
}

void *xresize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *memory, size_t size)
{
	void *copy = xalloc(1, size);

	return size ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *string)
{
	return checked(strdup(string));
}

char *xstrndup(const char *string, size_t length)
{
	return checked(strndup(string, length));
}

char *xasprintf(const char *format, ...)
{
	char *string = NULL;
	va_list arguments;

	va_start(arguments, format);
	const int length = vasprintf(&string, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : string);
}
