#include "os/resident.h"

#include "base/error.h"

#include <link.h>
#include <sys/mman.h>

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
