#include "state/scratch_mount.h"

#include "state/paths.h"

#include <sys/mount.h>
#include <unistd.h>

int scratch_mount_begin(struct scratch_mount *scratch, const char *path, const char *type,
			unsigned long flags, struct error *err)
{
	const struct strbuf folder = strbuf("mount-%s", basename(path));
	AUTO_FREE char *point = state_dir_path(STATE_RUNTIME, folder.text);

	TRY(state_dir_make(STATE_RUNTIME, folder.text, err));
	/* A command that was killed may have left it mounted. */
	umount2(point, 0);
	if (mount(path, point, type, flags | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return error_errno(err, errno, "cannot mount %s", printable(path).text);
	scratch->point = strbuf("%s", point);
	return 0;
}

void scratch_mount_end(struct scratch_mount *scratch)
{
	if (scratch->point.text[0] && umount2(scratch->point.text, MNT_DETACH) == 0)
		rmdir(scratch->point.text);
	scratch->point.text[0] = '\0';
}
