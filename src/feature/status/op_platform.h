/* The machine's Intel RAID controllers, for those who only look. */
#pragma once

#include "model/platform.h"

void op_platform(struct platform *platform);
