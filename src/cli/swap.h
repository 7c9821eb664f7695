#pragma once

#include "cli/verb.h"
#include "plan/members.h"

/* Whether replace was given whole disks, or --whole-disk. */
bool call_means_swap(const struct call *call);
int call_swap(struct call *call, const struct add_options *options, struct error *err);
