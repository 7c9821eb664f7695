/*
 * Shared libraries that are loaded on first use. A user lists the functions that it needs,
 *
 *     #define CURL_FUNCTIONS(F) F(curl_easy_init) F(curl_easy_perform)
 *     LIBRARY(curl, curl, CURL_FUNCTIONS);
 *
 * and after TRY(library_load(&curl_library, err)) calls curl.curl_easy_init(), typed by the library's header.
 * The second word is the library's in mk/libraries.mk, which gives its soname.
 */
#pragma once

#include "base/error.h"

struct library {
	const char *soname;
	const char *const *names; /* ends with NULL */
	void *functions;          /* a struct with one pointer for each name */
	bool loaded;
};

#define LIBRARY_POINTER(function) typeof(&function) function;
#define LIBRARY_NAME(function) #function,

#define LIBRARY(name, file, FUNCTIONS)                                                                       \
	static struct {                                                                                      \
		FUNCTIONS(LIBRARY_POINTER)                                                                   \
	} name;                                                                                              \
	static struct library name##_library = {                                                             \
		.soname = SONAME_##file,                                                                     \
		.names = (const char *const[]){ FUNCTIONS(LIBRARY_NAME) NULL },                              \
		.functions = &name,                                                                          \
	}

/* Fills every pointer or none. Cheap once it has succeeded; safe in any thread. */
int library_load(struct library *library, struct error *err);
