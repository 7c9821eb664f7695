/* The [tune] section of mdkeep.conf. */
#pragma once

#include "config/settings.h"
#include "tune/plan_advice.h"

/* The arrays that can be tuned, each with its policy and no load yet. The scene points to the arrays. */
struct tune_scene tune_scene_for(const struct settings *settings, const array_list *arrays);
