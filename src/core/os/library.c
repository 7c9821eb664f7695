#include "os/library.h"

#include "base/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static int unusable(const struct library *library, const char *remedy, struct error *err)
{
	return with_hint(error_fail(err, "missing-library", "cannot load %s: %s", library->soname,
				    dlerror() ?: "no reason given"),
			 err, "%s it; on Debian: apt-get install %s", remedy, library->package);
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

void library_require(struct library *library)
{
	struct error err;

	if (library_load(library, &err) == 0)
		return;
	fprintf(stderr, "mdkeep: %s\n%s\n", err.message, err.hint);
	exit(EXIT_FAILURE);
}
