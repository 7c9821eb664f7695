#include "os/library.h"

#include "base/text.h"

#include <dlfcn.h>
#include <pthread.h>

/* Packaging tools read in this note what the program may load. */
static const struct {
	uint32_t name_bytes, text_bytes, type;
	char name[4];
	char text[sizeof(DLOPEN_NOTE)];
} note __attribute__((used, section(".note.dlopen"), aligned(4))) = { 4, sizeof(DLOPEN_NOTE), 0x407c0c0a,
								      "FDO", DLOPEN_NOTE };

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static int unusable(const struct library *library, const char *remedy, struct error *err)
{
	const char *suffix = strstr(library->soname, ".so.");

	return with_hint(error_fail(err, "missing-library", "cannot load %s: %s", library->soname,
				    dlerror() ?: "no reason given"),
			 err, "%s it; on Debian: apt-get install %.*s%s", remedy,
			 (int)(suffix - library->soname), library->soname, suffix + strlen(".so."));
}

static int load(struct library *library, struct error *err)
{
	void *handle = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
	char *functions = library->functions;

	if (!handle)
		return unusable(library, "Install", err);
	for (size_t i = 0; library->names[i]; i++) {
		void *function = dlsym(handle, library->names[i]);

		if (!function) {
			const int result = unusable(library, "Upgrade", err);

			memset(functions, 0, i * sizeof(function));
			dlclose(handle);
			return result;
		}
		memcpy(functions + i * sizeof(function), &function, sizeof(function));
	}
	library->loaded = true;
	return 0;
}

int library_load(struct library *library, struct error *err)
{
	pthread_mutex_lock(&loading);

	const int result = library->loaded ? 0 : load(library, err);

	pthread_mutex_unlock(&loading);
	return result;
}
