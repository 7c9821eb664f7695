/* The whole of a grow, checked and put into words before its first stage. */
#pragma once

#include "grow/model_contents.h"
#include "grow/plan_enlarge.h"
#include "grow/plan_goal.h"
#include "grow/plan_headroom.h"
#include "model/partitions.h"
#include "model/smart.h"

struct route {
	LIST(struct stage) stages;
	struct grow_point end;
	uint64_t least_sectors; /* the smallest that the array is on the way */
	uint64_t end_sectors;
	int least_redundancy;
	uint32_t reshapes;
	uint64_t backup_sectors; /* the largest window of any of them */
};

int route_trace(const struct grow_point *start, const struct goal *goal, struct route *route,
		struct error *err);
void route_free(struct route *route);

struct grow_facts {
	const struct member_facts *members;
	const struct grow_point *point;
	const struct goal *goal;
	const struct route *route;
	const struct array_contents *contents; /* needed if the array shrinks, or its contents are to grow */
	const struct smart *smarts;            /* one for each member, or NULL */
	const struct bitmap_header *bitmap;    /* of the members' peer */
	const member_room_list *rooms;         /* or NULL */
	const string_list *resize_steps;       /* for --resize-fs; or NULL */
	const char *backup_path;
	uint64_t speed_limit; /* bytes a second for each member; 0 for none */
	bool holds_root;      /* or /usr: the initramfs has to start it */
	bool holds_boot;
	bool mdadm_assembles;    /* after a restart */
	bool config_fixes_shape; /* its ARRAY line gives a level or count that a stage leaves */
};

/*
 * Each step is a stage, which plan_stage() plans when it is reached. Refusal codes: those of route_next() and
 * check_fits(), "member-faults", "root-array", "cannot-resize-fs".
 */
int plan_grow(const struct grow_request *request, const struct grow_facts *facts, struct plan *plan,
	      struct error *err);
void plan_grow_cancel(const struct array *array, bool has_job, struct plan *plan);
void plan_grow_revert(const struct array *array, const struct goal *goal, struct plan *plan);
void plan_refit_gpt(const struct device *array, uint64_t sectors, const struct partition_table *table,
		    struct plan *plan);
void plan_array_size(const struct array *array, uint64_t sectors, struct plan *plan);

enum cut_rule {
	CUT_NOTHING,
	CUT_UNRECOGNISED, /* compatibility mode */
	CUT_UNMEASURED,
};

enum cut_rule cut_rule_of(const struct grow_request *request);
/* Whether so small a size cuts sectors off for good, counting those that an array_size only hides. */
bool is_shrink(const struct array *array, uint64_t sectors);
/*
 * Whether the array may become so small. Refusal codes: "cuts-data", "cuts-user", "damaged-gpt",
 * "unknown-contents".
 */
int check_fits(const struct array_contents *contents, const struct array *array, uint64_t sectors,
	       enum cut_rule rule, struct error *err);
/* For an array that holds / or /usr, with the reason why its initramfs could not start it. */
int refuse_root_reshape(const struct array *array, const char *reason, struct error *err);
/* Words to follow "it holds". */
struct strbuf array_contents_text(const struct array_contents *contents);
/* Whether --resize-fs knows how to grow it. */
bool array_contents_can_grow(const struct array_contents *contents);
struct strbuf stage_text(const struct stage *stage);

/* Holds all the stages of a grow against the risk model, before the first begins. */
int loss_check_route(const struct array *array, const struct grow_point *start, const struct route *route,
		     bool accepts_loss, struct plan *plan, struct error *err);
/* Once more as a stage begins, since a scrub that the grow waited for may have found something. */
int loss_check_stage(const struct array *array, const struct grow_point *point, const struct stage *stage,
		     bool accepts_loss, struct error *err);
