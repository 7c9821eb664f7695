/*
 * The sysfs attributes by which a driver paces a reshape. They go when the array stops, so a descriptor never
 * reaches an array that was started in its place.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum reshape_knob {
	KNOB_MAX,
	KNOB_COMPLETED,
	KNOB_LOW,
	KNOB_HIGH,
	RESHAPE_KNOBS
};

struct reshape_knobs {
	const char *node;
	int fds[RESHAPE_KNOBS];
};

#define NO_RESHAPE_KNOBS ((struct reshape_knobs){ .fds = { -1, -1, -1, -1 } })

/* The node must outlive them. With may_be_absent, an array that lacks one is no error. */
int reshape_knobs_open(struct reshape_knobs *knobs, const char *node, bool may_be_absent, struct error *err);
void reshape_knobs_close(struct reshape_knobs *knobs);

/* Both set *is_stopped if the array has stopped. A value that cannot be read is empty. */
struct strbuf reshape_knob_get(const struct reshape_knobs *knobs, enum reshape_knob knob, bool *is_stopped);
int reshape_knob_set(const struct reshape_knobs *knobs, enum reshape_knob knob, uint64_t number,
		     bool *is_stopped, struct error *err);
