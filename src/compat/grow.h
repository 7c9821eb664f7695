#pragma once

#include "compat/session.h"
#include "ops/assemble.h"

/* --assemble --update=revert-reshape. */
int compat_assemble_reverted(struct session *session, const struct assemble_request *request,
			     struct error *err);
