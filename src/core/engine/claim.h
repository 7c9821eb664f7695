/* Agreeing with other hosts, through the members alone, on who has a shared array. The method is in
 * docs/internals/formats.md. */
#pragma once

#include "block/disk.h"
#include "engine/context.h"
#include "format/ownership.h"

/* The latest record on the disks; false if none has one. It takes a few beats to tell that an owner is
 * silent. */
bool claim_peek(const disk_list *disks, struct ownership *latest, bool *is_silent);
/* Starts the clock on their owners, so that one wait serves for all the groups or tiers of a dead host. */
void claim_observe(const disk_list *disks);
/* Refuses, with the code "owned-elsewhere", while another host lives that has them. It writes nothing. */
int claim_check(struct context *context, const disk_list *disks, struct error *err);
/* The same, and then takes them. Gives this host's record, and the one that it follows. */
int claim_make(struct context *context, const disk_list *disks, struct ownership *own,
	       struct ownership *former, struct error *err);
