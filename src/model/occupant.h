/* What lies on an array, and how far it reaches. */
#pragma once

#include "model/disk.h"

struct occupant {
	struct content content; /* its type is empty if nothing is recognised */
	uint64_t sectors;       /* where it ends; 0 if that cannot be told */
};
