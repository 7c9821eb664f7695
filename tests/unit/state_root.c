#include "state_root.h"

#include "state/paths.h"
#include "unit.h"

#include <ftw.h>
#include <stdio.h>

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

int make_state_root(void **state)
{
	char root[] = "/tmp/mdkeep-state.XXXXXX";

	*state = xstrdup(mkdtemp(root));
	return setenv("MDKEEP_STATE_ROOT", root, 1);
}

int remove_state_root(void **state)
{
	AUTO_FREE char *root = *state;

	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void empty_run(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, NULL);

	assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
