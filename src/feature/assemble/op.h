#pragma once

#include "assemble/plan.h"
#include "assemble/plan_update.h"
#include "engine/context.h"

struct assemble_request {
	/* What to call it; also which array is meant, if neither the rest nor the devices tell. Or NULL. */
	const char *target;
	string_list devices; /* empty to scan */

	struct uuid uuid; /* each of these, where set, must match */
	const char *name;
	bool has_minor;
	uint32_t minor; /* a 0.90 superblock's preferred minor */
	bool has_version;
	enum super_version version;
	const char *format; /* "imsm" or "ddf" */

	bool target_is_only_a_name; /* as in mdadm: the given devices need not be of an array of that name */
	struct assemble_options options;
};

static inline bool request_has_identity(const struct assemble_request *request)
{
	return !uuid_is_null(&request->uuid) || request->name || request->has_minor;
}

/* Error codes: those of plan_assemble(), "no-members" and "ambiguous". */
int op_assemble(struct context *context, const struct assemble_request *request, struct error *err);
/* Gives the refusal that op_assemble() would, and shows and does nothing. */
int op_assemble_check(struct context *context, const struct assemble_request *request, struct error *err);

/* The devices that the request names or, if it names none, all that may be members. */
int gather_for_assembly(struct context *context, const struct assemble_request *request, device_list *devices,
			struct error *err);
/* For a target that two arrays of arrays are both called. Code "ambiguous". */
int refuse_ambiguous_target(const char *target, const struct uuid *one, const struct uuid *other,
			    struct error *err);

struct assemble_tally {
	size_t started;
	size_t running; /* already */
	size_t failed;  /* each is reported through the UI */
};

/*
 * Every array on mdadm.conf's ARRAY lines, arrays of arrays too. With unlisted_too, or if there is no such
 * line, also the others that AUTO allows; those of other hosts start read-auto. The request gives the
 * options, and may narrow the choice by its identity; its target is NULL. Fails, as the last failure did, if
 * any did.
 */
int op_assemble_all(struct context *context, const struct assemble_request *request, bool unlisted_too,
		    struct assemble_tally *tally, struct error *err);

/* Error code "busy" names what has it in use. */
int op_stop(struct context *context, const char *word, struct error *err);
/* A container with its volumes, or a volume; the last volume takes its container with it. */
int op_stop_firmware(struct context *context, const struct array *named, struct error *err);
/* Upper arrays first. Each failure is reported through the UI, and the result is the last. */
int op_stop_all(struct context *context, struct error *err);

/* These take a RAID50 or RAID60 as one array, and so a container with its volumes. */
/* No group is started unless all can be. */
int op_assemble_nested(struct context *context, const struct assemble_request *request, struct error *err);
int op_stop_nested(struct context *context, const char *word, struct error *err);

/*
 * Edits the superblocks of the array that the request means. The request is then one for that array as it has
 * become: it has the UUID, the version and, in its own list, the devices. A null new UUID is a random one.
 */
int op_update(struct context *context, const struct update *update, struct assemble_request *request,
	      struct error *err);

/* plan_assemble() and context_run() for an array that may be in mid-reshape. */
/* Finds and checks the backup, if one is needed. Refusal codes: also those of restart_prepare(). */
int resume_plan(const struct assemble_options *options, const struct assemble_facts *facts, struct plan *plan,
		struct error *err);
/* Restores from the backup first, and afterwards hands what is left of a grow to a helper. */
int resume_run(struct context *context, const struct plan *plan, struct error *err);
/* The last part alone, for a plan without a restart that was carried out elsewhere. */
void resume_conclude(struct context *context, const struct plan *plan);
/* The helper gets a moment to take its lock, or a status just after would call the reshape stalled. */
int grow_helper_start(const struct uuid *uuid, uint64_t timeout_ms, struct error *err);
