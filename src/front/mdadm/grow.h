#pragma once

#include "assemble/op.h"
#include "mdadm/session.h"

/* --assemble --update=revert-reshape. */
int compat_assemble_reverted(struct session *session, const struct assemble_request *request,
			     struct error *err);
