/* Finding Intel's RAID controllers in this machine. */
#pragma once

#include "model/platform.h"

/* IMSM_NO_PLATFORM=1 or the boot word mdadm.imsm.test=1: any disk may hold IMSM metadata. */
bool platform_is_ignored(void);
void platform_read(struct platform *platform);
