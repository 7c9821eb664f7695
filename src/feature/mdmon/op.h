/* The metadata monitor, which writes a container's metadata while its volumes run. */
#pragma once

#include "base/text.h"
#include "engine/mdmon.h"

/* The kernel's node of a container, from that or from a path. */
int mdmon_resolve(const char *word, struct strbuf *container, struct error *err);
/* The nodes of all containers that need a monitor. */
string_list mdmon_containers(void);

/*
 * Becomes the container's monitor, and returns when no volume needs one, or after SIGTERM. Without
 * takes_over, the error is "busy" if there is one already.
 */
int op_mdmon_run(const char *container, bool takes_over, struct error *err);
/* The same in a process of its own. It returns when that is at work. */
int op_mdmon_detach(const char *container, bool takes_over, struct mdmon_launch how, struct error *err);
