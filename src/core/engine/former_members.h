/* Former members that are connected, found without reading any disk. */
#pragma once

#include "model/array.h"

/* Call it after slot_history_recall(). It looks only if the array lacks a disk, and then only in /sys, /proc
 * and /run. */
void former_members_recall(struct array *array);
