#include "tune/model.h"

#include "base/units.h"

const char *knob_name(enum knob knob)
{
	static const char *const names[KNOBS] = {
		[KNOB_SYNC_MIN] = "sync_speed_min",        [KNOB_SYNC_MAX] = "sync_speed_max",
		[KNOB_STRIPE_CACHE] = "stripe_cache_size", [KNOB_GROUP_THREADS] = "group_thread_cnt",
		[KNOB_READ_AHEAD] = "read_ahead_kb",
	};

	return names[knob];
}

const char *knob_attribute(enum knob knob)
{
	return knob == KNOB_READ_AHEAD ? "../queue/read_ahead_kb" : knob_name(knob);
}

struct strbuf knob_text(enum knob knob, uint64_t value)
{
	if (knob_is_speed(knob))
		return strbuf("%s/s", size_text(value * KIB).text);
	if (knob == KNOB_READ_AHEAD)
		return size_text(value * KIB);
	return strbuf("%" PRIu64 " %s%s", value, knob == KNOB_STRIPE_CACHE ? "stripe" : "thread",
		      plural(value));
}
