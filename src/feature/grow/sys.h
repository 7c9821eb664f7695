/* What a grow asks of the kernel outside its plans. */
#pragma once

#include "grow/model_contents.h"
#include "model/array.h"

/* Of its partitions, mappings, arrays and loop devices, the one that reaches furthest. It reads no disk. */
struct device_user furthest_user(const struct disk *disk);

/* A reshape does not run on an array that is read-auto. */
void grow_make_writable(const struct array *array);
/* Whether writes to some part of it are held up. */
bool grow_is_suspended(const struct array *array);
/* Whether it stands at a limit that nobody raises. It takes some seconds to tell. */
bool reshape_is_abandoned(const struct array *array);
void grow_lift_limit(const struct array *array);
/* A size that was set for a shrink would hide any later growth. */
void grow_reset_array_size(const struct array *array);
/* The size that a reshape needed would pass for the admin's, which the tuner leaves alone. */
void grow_reset_stripe_cache(const struct array *array, const struct array *reshaping);
