/* Finding Intel's RAID controllers in this machine. */
#pragma once

#include "model/platform.h"

void platform_read(struct platform *platform);
