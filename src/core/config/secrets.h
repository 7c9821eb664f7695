#pragma once

#include "base/finding.h"
#include "config/settings.h"

/*
 * Closes to other users each file that holds a secret of the settings, and keeps a copy of the settings that
 * they need. Gives a finding for each file that they could read.
 */
finding_list secrets_protect(const struct settings *settings);
