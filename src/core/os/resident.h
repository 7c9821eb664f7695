#pragma once

#include "base/macros.h"

/*
 * Reads in the program and every library that is loaded, and locks them and all other present mappings in
 * memory, so that it runs on when the disks beneath it are gone. Gives a negative errno.
 */
int resident_lock(void);
/*
 * For a process that writes to a disk wait for: locks all its memory, present and future, keeps the OOM
 * killer off it, and has the kernel find memory for it without writing anything out. Gives a negative errno.
 */
int resident_lock_for_io(void);
