#include "state/guard_sweep.h"

#include "state/paths.h"

#define FOLDER "guard"

size_t guard_sweep_all(void)
{
	AUTO_FREE char *folder = state_dir_path(STATE_RUNTIME, FOLDER);

	return guard_sweep(folder);
}

int guard_start(struct guard *guard, struct error *err)
{
	if (guard->watchdog.child)
		return 0;

	AUTO_FREE char *folder = state_dir_path(STATE_RUNTIME, FOLDER);

	TRY(state_dir_make(STATE_RUNTIME, FOLDER, err));
	guard_sweep(folder);
	return guard_open(guard, folder, err);
}
