/* What the files of the rescue planner share. */
#pragma once

#include "rescue/plan.h"

/* In structures found: less than this could be chance. */
#define CLEAR_LEAD 3

/* A roll call of claims. Its devices are stand-ins, in the order of the claims. */
struct hearing {
	device_list devices;
	struct roll roll;
};

struct hearing hearing_open(const struct rescue_facts *facts, const claim_list *claims);
void hearing_close(struct hearing *hearing);

static inline size_t hearing_index(const struct hearing *hearing, const struct candidate *candidate)
{
	return (size_t)(candidate->device - hearing->devices.items);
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

/* rescue_claims.c. Every claim that superblocks and records make, of whatever array. */
claim_list claims_collect(const struct rescue_facts *facts);
/* The best claim of each device on one array, the freshest first, with their standings. */
claim_list claims_on(const struct rescue_facts *facts, const claim_list *all, const struct super *array);
bool supers_share_array(const struct super *a, const struct super *b);

/* rescue_story.c. */
void story_tell(const struct rescue_facts *facts, struct rescue_case *rescue);

/* rescue_ways.c. Adds the way in which these claims can run, if there is one. */
struct way *ways_add(const struct rescue_facts *facts, const claim_list *claims, way_list *ways);
void ways_find(const struct rescue_facts *facts, struct rescue_case *rescue);
bool way_rests_on_guess(const struct way *way);
void ways_drop_last(way_list *ways);
/* Makes one the first. */
void ways_promote(way_list *ways, size_t index);
/* Anything less than high confidence needs a choice. */
void way_doubt(struct way *way, enum confidence confidence);

/* rescue_age.c. Adds the way without the members that the data shows to be stale, if there are any. */
struct way *ways_add_without_stale(const struct rescue_facts *facts, const struct way *way, way_list *ways);
/* Puts the way whose data is newest first, and says so of those that are older. */
void ways_rank_by_age(const struct rescue_facts *facts, way_list *ways);
/* For the sides of a split, each of which is ahead in something. */
void ways_rank_by_time(way_list *ways);

/* rescue_evidence.c. */
struct age_gap way_compare_age(const struct rescue_facts *facts, const struct way *way,
			       const struct way *rival);
void way_weigh(const struct rescue_facts *facts, struct way *way);
/* Gives devices that have no slot the vacant ones that their data fits. False if none does. */
bool claims_place_strays(const struct rescue_facts *facts, claim_list *claims);
/* Doubles the last way if it is a RAID0 whose layout matters and is not recorded. */
void ways_settle_raid0_layout(const struct rescue_facts *facts, way_list *ways);

/* rescue_infer.c. */
struct rescue_case case_infer(const struct rescue_facts *facts);
