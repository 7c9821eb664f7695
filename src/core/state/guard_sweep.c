#include "state/guard_sweep.h"

#include "state/paths.h"

#define FOLDER "guard"

size_t leftovers_clear(void)
{
	AUTO_FREE char *folder = place_path(PLACE_RUNTIME, FOLDER);

	return guard_sweep(folder);
}

int guard_start(struct guard *guard, struct error *err)
{
	if (guard->child)
		return 0;

	AUTO_FREE char *folder = place_path(PLACE_RUNTIME, FOLDER);

	TRY(place_make(PLACE_RUNTIME, FOLDER, err));
	guard_sweep(folder);
	return guard_open(guard, folder, err);
}
