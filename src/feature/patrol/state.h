/* The record of the patrol reads. Only the monitor writes it, and any user can read it. */
#pragma once

#include "base/error.h"
#include "patrol/model.h"

patrol_list patrols_load(bool may_wait);
int patrols_store(const patrol_list *patrols, struct error *err);
