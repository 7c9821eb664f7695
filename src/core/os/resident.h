#pragma once

#include "base/macros.h"

/*
 * Reads in the program and every library that is loaded, and locks them and all other present mappings in
 * memory, so that it runs on when the disks beneath it are gone. Gives a negative errno.
 */
int resident_lock(void);
