/* What every operation gets from its front end, and the one way from a plan to the disks. */
#pragma once

#include "plan/plan.h"

struct mdadm_conf;

typedef LIST(uint32_t) undo_id_list;

/* How an operation talks to whoever asked for it. Any entry may be NULL. */
struct ui {
	bool interactive; /* confirm() waits for a person */
	/* Every plan is shown, also one with no steps and in a dry run. */
	void (*show_plan)(struct ui *ui, const struct plan *plan);
	/* For a plan with steps and a risk. Negative refuses it. With NULL, every plan is agreed to. */
	int (*confirm)(struct ui *ui, const struct plan *plan, struct error *err);
	/* The plan has run, and left these undo records. */
	void (*done)(struct ui *ui, const struct plan *plan, const undo_id_list *undo_ids);
	/* Something that the person should know, outside any plan. */
	void (*notice)(struct ui *ui, const struct finding *notice);
	/* One of several arrays or devices failed; the operation goes on with the others. */
	void (*failure)(struct ui *ui, const struct error *err);
	/* About once a second while waiting; with NULL when the wait ends. */
	void (*progress)(struct ui *ui, const struct array *array);
};

struct context {
	struct ui *ui; /* never NULL */
	bool dry_run;
	bool accepts_loss;                      /* the override of the loss check */
	const char *config_source;              /* of mdadm.conf; NULL for the usual places */
	const char *homehost;                   /* overrides the configured one; or NULL */
	uint32_t lock_timeout_ms;               /* how long to wait for the lock; 0 for the default */
	void (*watch)(struct context *context); /* called about once a second while waiting; or NULL */

	struct mdadm_conf *conf; /* loaded on first use */
	char host[256];
	unsigned plan_depth;   /* of the plans that are running */
	undo_id_list undo_ids; /* of the outermost plan that runs or ran last */
};

/* mdadm.conf. One that cannot be read is reported through the UI and taken as empty. */
const struct mdadm_conf *context_conf(struct context *context);
/* After it has been written to. */
void context_forget_conf(struct context *context);
const char *context_system_name(struct context *context);
/* The homehost, or NULL if there is none. */
const char *context_host(struct context *context);
void context_notice(struct context *context, const char *code, const char *command, const char *format, ...)
	PRINTF(4, 5);
void context_failure(struct context *context, const struct error *err);
void context_progress(struct context *context, const struct array *array);
void context_free(struct context *context);

/*
 * Keeps other mdkeep and mdadm processes from changing arrays, from before gathering until the variable
 * leaves scope:
 *
 *	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
 *	TRY(lock_scope_begin(context, &scope, err));
 *
 * Scopes nest. A dry run takes no lock, and none is held while a person is asked. The outermost scope ends by
 * waiting for udevd to catch up with the arrays that were started or stopped.
 */
struct lock_scope {
	bool held;
};

int lock_scope_begin(const struct context *context, struct lock_scope *scope, struct error *err);
void lock_scope_end(struct lock_scope *scope);

/*
 * Checks the plan against the risk model, shows it and, unless this is a dry run, asks if need be and runs
 * it. Gives -ESTALE if the array has changed since, as when a rebuild ends, and no person was asked. A plan
 * that runs as part of another is neither shown nor asked about again.
 */
int context_run(struct context *context, const struct plan *plan, struct error *err);

/* Performs an action, or a child plan. Of several stages in a row it gets the first, and runs them all. */
typedef int step_performer(struct context *context, const struct step *step, void *argument,
			   struct error *err);

/* The same for a plan with such steps. If it has no others, the lock is left to the performer. */
int context_run_with(struct context *context, const struct plan *plan, step_performer *perform,
		     void *argument, struct error *err);
/* For a plan that plans_start_together() has run. */
void context_report(struct context *context, const struct plan *plan);

/* Runs the plans of a call as parts of one that has been agreed to, perhaps in another process. */
#define AS_AGREED(context, call)                                                                             \
	({                                                                                                   \
		(context)->plan_depth++;                                                                     \
		const int agreed_ = (call);                                                                  \
		(context)->plan_depth--;                                                                     \
		agreed_;                                                                                     \
	})

/* Repeats a call that gathers, plans and runs, a few times, while it gives -ESTALE. */
#define REPLANNING(call)                                                                                     \
	({                                                                                                   \
		int outcome_ = -ESTALE;                                                                      \
		for (int tries_ = 0; tries_ < 4 && outcome_ == -ESTALE; tries_++)                            \
			outcome_ = (call);                                                                   \
		outcome_;                                                                                    \
	})
