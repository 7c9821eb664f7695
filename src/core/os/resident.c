#include "os/resident.h"

#include "base/error.h"
#include "base/units.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define KEPT_HEAP_BYTES ((int)MIB)

static int lock_segments(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *argument)
{
	for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
	     segment++)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers. */
		if (segment->p_type == PT_LOAD &&
		    mlock((const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz) < 0)
			return negative_errno(errno);
	return 0;
}

/* MCL_FUTURE would make each new thread's stack count against the limit on locked memory. */
int resident_lock(void)
{
	TRY(dl_iterate_phdr(lock_segments, NULL));
	return mlockall(MCL_CURRENT | MCL_ONFAULT) < 0 ? negative_errno(errno) : 0;
}

int resident_lock_for_io(void)
{
	/* Each further arena would count 64 MiB. What is freed stays, so that the usual work needs no new
	 * pages. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
	if (mlockall(MCL_CURRENT | MCL_FUTURE) < 0)
		return negative_errno(errno);
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	(void)sysfs_write(AT_FDCWD, "/proc/self/oom_score_adj", "-1000");
	return 0;
}
