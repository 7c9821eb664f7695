#pragma once

#include "base/macros.h"

/* Whether a sendmail is installed. */
bool mailer_exists(void);
