/* What the files of the rescue planner share. */
#pragma once

#include "rescue/plan.h"

/* In structures found: less than this could be chance. */
#define CLEAR_LEAD 3

/* A member set of claims. Its devices are stand-ins, in the order of the claims. */
struct claim_set {
	device_list devices;
	struct member_set member_set;
};

struct claim_set claim_set_open(const struct rescue_facts *facts, const claim_list *claims);
void claim_set_close(struct claim_set *claim_set);

static inline size_t claim_set_index(const struct claim_set *claim_set, const struct candidate *candidate)
{
	return (size_t)(candidate->device - claim_set->devices.items);
}

static inline const struct disk *claim_disk(const struct rescue_facts *facts, const struct claim *claim)
{
	return &facts->sampler->devices->items[claim->source].disk;
}

static inline bool claim_is_record(const struct claim *claim)
{
	return claim->origin == ORIGIN_UNDO || claim->origin == ORIGIN_COPY;
}

static inline claim_list claims_copy(const claim_list *claims)
{
	claim_list copy = *claims;

	list_detach(&copy);
	return copy;
}

static inline void claims_remove_source(claim_list *claims, size_t source)
{
	for (size_t i = claims->count; i--;)
		if (claims->items[i].source == source)
			list_remove(claims, i);
}

/* plan_claims.c. Every claim that superblocks and records make, of whatever array. */
claim_list claims_collect(const struct rescue_facts *facts);
/* The best claim of each device on one array, the freshest first, with their standings. */
claim_list claims_on(const struct rescue_facts *facts, const claim_list *all, const struct super *array);
bool supers_share_array(const struct super *a, const struct super *b);

/* plan_history.c. */
void history_tell(const struct rescue_facts *facts, struct rescue_case *rescue);

/* plan_recoveries.c. Adds the recovery in which these claims can run, if there is one. */
struct recovery *recoveries_add(const struct rescue_facts *facts, const claim_list *claims,
				recovery_list *recoveries);
void recoveries_find(const struct rescue_facts *facts, struct rescue_case *rescue);
bool recovery_rests_on_guess(const struct recovery *recovery);
void recovery_name(struct recovery *recovery, const char *code, const char *title);
uint64_t recovery_greatest_lag(const struct recovery *recovery);
bool recovery_is_confirmed(const struct recovery *recovery);
bool recovery_has_origin(const struct recovery *recovery, enum origin origin);
void recoveries_drop_last(recovery_list *recoveries);
/* Makes one the first. */
void recoveries_promote(recovery_list *recoveries, size_t index);
/* Anything less than high confidence needs a choice. */
void recovery_doubt(struct recovery *recovery, enum confidence confidence);

/* plan_age.c. Adds the recovery without the members that the data shows to be stale, if there are any. */
struct recovery *recoveries_add_without_stale(const struct rescue_facts *facts,
					      const struct recovery *recovery, recovery_list *recoveries);
/* Puts the recovery whose data is newest first, and says so of those that are older. */
void recoveries_rank_by_age(const struct rescue_facts *facts, recovery_list *recoveries);
/* For the sides of a split, each of which is ahead in something. */
void recoveries_rank_by_time(recovery_list *recoveries);

/* plan_evidence.c. */
struct age_gap recovery_compare_age(const struct rescue_facts *facts, const struct recovery *recovery,
				    const struct recovery *rival);
void recovery_weigh(const struct rescue_facts *facts, struct recovery *recovery);
/* Gives devices that have no slot the vacant ones that their data fits. False if none does. */
bool claims_place_strays(const struct rescue_facts *facts, claim_list *claims);
/* Doubles the last recovery if it is a RAID0 whose layout matters and is not recorded. */
void recoveries_settle_raid0_layout(const struct rescue_facts *facts, recovery_list *recoveries);

/* plan_volumes.c. Adds a case for each firmware RAID volume, and gives their number. */
size_t volumes_study(const struct rescue_facts *facts, case_list *cases);

/* plan_infer.c. */
struct rescue_case case_infer(const struct rescue_facts *facts);
