/* The part of block/disk.h that is about checksums. */
#pragma once

#include "model/disk.h"

/* Whether it is the mapping of a disk with checksums. Fills the mode and the id. */
bool mapping_identify(const char *name, struct integrity *integrity);
