/* The [scrub] section of mdkeep.conf. */
#pragma once

#include "config/settings.h"
#include "scrub/plan_schedule.h"

/* With no period given, it is never where mdadm has a schedule of its own; its checks are adopted. */
struct scrub_policy scrub_policy_for(const struct settings *settings, const struct array *array);
