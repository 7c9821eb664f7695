/* The [scrub] section of mdkeep.conf. */
#pragma once

#include "config/settings.h"
#include "plan/schedule.h"

struct scrub_policy scrub_policy_for(const struct settings *settings, const struct array *array);
