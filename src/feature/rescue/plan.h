/* Rescue: what happened to an array, and the ways to recover it, best first. Nothing here writes. */
#pragma once

#include "infer/model.h"
#include "model/member_set.h"
#include "plan/plan.h"

/* Where a superblock comes from. The values are stored. */
enum origin {
	ORIGIN_DISK = 0,
	ORIGIN_REPAIRED = 1, /* on the disk, but not as this kernel can take it */
	ORIGIN_UNDO = 2,
	ORIGIN_COPY = 3,   /* the monitor's */
	ORIGIN_PLACED = 4, /* made from a peer's, for the slot that the device's data fits */
	ORIGIN_INFERRED = 5,
	ORIGIN_VOLUME = 6, /* made from a container's metadata, for a trial alone */
};

/* A device's claim to be a member. */
struct claim {
	size_t source; /* its index in the devices */
	enum origin origin;
	struct super super;
	struct strbuf remark; /* on its origin; safe to print */
	bool is_doubtful;
	bool is_guess; /* a record of a superblock that was never known to be right */
	enum freshness freshness;
	uint64_t events_behind; /* if it is taken back though stale */
};

typedef LIST(struct claim) claim_list;

struct recovery {
	size_t number;    /* counts from 1, over all cases */
	const char *code; /* a stable word for scripts */
	struct strbuf title;
	claim_list members; /* the freshest first, each with the superblock that it is to have */
	finding_list risks;
	enum confidence confidence;
	bool needs_choice;  /* a guess, or one of equals: it is committed only if it was tried or named */
	bool lacks_fresher; /* an absent member outlasted one that it takes back */
	bool is_weighed;
	uint64_t sectors; /* of a volume that is smaller than its members would make it; else 0 */
	struct evidence evidence;
};

typedef LIST(struct recovery) recovery_list;

enum prognosis {
	PROGNOSIS_RUNNING,
	PROGNOSIS_SOUND, /* an ordinary assembly starts it */
	PROGNOSIS_RESCUABLE,
	PROGNOSIS_HOPELESS,
};

/* One array. */
struct rescue_case {
	struct super super; /* the freshest; its level is LEVEL_UNKNOWN if there is none */
	claim_list claims;
	finding_list history;
	recovery_list recoveries;
	enum prognosis outlook;
	struct strbuf verdict;
};

typedef LIST(struct rescue_case) case_list;

struct rescue_facts {
	struct sampler *sampler;   /* it has the devices */
	const claim_list *records; /* from the undo log and the monitor's copies */
	const array_list *arrays;
	const char *word;       /* the array that was asked for, or NULL */
	struct uuid uuid;       /* what the word is known to mean, or null */
	bool devices_are_named; /* else they are all that the machine has */
	bool infers;            /* whatever the superblocks say */
	struct uuid fresh_uuid;
	int64_t now;
	const char *host;
};

/* The likeliest case first. */
case_list rescue_study(const struct rescue_facts *facts);
/* The recovery of that number or, with 0, the best. Error codes "hopeless", "running" and "ambiguous". */
int rescue_choose(const case_list *cases, size_t number, const struct recovery **recovery, struct error *err);

/* Steps that give the devices the recovery's metadata, where they do not have it yet. */
int recovery_plan_writes(const struct recovery *recovery, const device_list *devices, struct plan *plan,
			 struct error *err);
/* Refuses a firmware RAID volume, whose metadata no rescue rewrites. */
int recovery_check_committable(const struct recovery *recovery, struct error *err);
/* For a volume's trial: steps that hide its container on the overlays, and carry its bad blocks over. */
int recovery_plan_conversion(struct recovery *recovery, const struct recovery *original,
			     const device_list *devices, const device_list *overlays, struct plan *plan,
			     struct error *err);
/* Makes it an array of its own, so that nothing takes the trial for the real one. */
void recovery_relabel(struct recovery *recovery, const char *name, const struct uuid *uuid);

/*
 * A guessed superblock carries a mark in its device UUID, which md keeps, so that every copy of it has the
 * mark too. Metadata 0.90 has no device UUID.
 */
void super_mark_guess(struct super *super);
bool super_is_guess(const struct super *super);

const char *origin_name(enum origin origin);
const char *prognosis_name(enum prognosis outlook);
/* The short name, else the UUID; safe to print. */
struct strbuf super_title(const struct super *super);
void claims_free(claim_list *claims);
void recovery_free(struct recovery *recovery);
void cases_free(case_list *cases);

/* The trials are the arrays that run on overlays. They hold the devices, so each plan stops them first. */
void plan_trial_end(const array_list *trials, struct plan *plan);
int plan_trial(const struct recovery *recovery, const device_list *devices, const array_list *arrays,
	       const array_list *trials, struct plan *plan, struct error *err);
int plan_commit(const struct recovery *recovery, const device_list *devices, const array_list *arrays,
		const array_list *trials, struct plan *plan, struct error *err);
