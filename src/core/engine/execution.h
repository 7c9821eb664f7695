/* A plan that is being run, and its single steps. Only the executor's own files include this. */
#pragma once

#include "engine/execute.h"
#include "engine/writer.h"

struct execution {
	struct context *context;
	const struct plan *plan;
	struct performer performer;
	const char *node;
	struct writer writer;
	int array_fd;
	int log_fd;
	bool is_prepared;  /* we made the array, and it has not started */
	bool is_committed; /* the kernel may have acted on what we wrote */
	bool changes_members;
};

void execution_end(struct execution *execution);

int execution_run_step(struct execution *execution, const struct step *step, struct error *err);
/* Hands a child plan, a stage or an action to the performer. */
int step_delegate(struct context *context, const struct plan *plan, const struct step *step,
		  struct performer performer, struct error *err);
/* After the last step: brings the records up to date, and tells of members that the kernel left out. */
void execution_record_members(struct execution *execution);

/* The parts of steps, for a recovery and for arrays that start together. */
int execution_make_node(struct execution *execution, struct error *err);
void execution_record_names(struct context *context, const struct array_ref *refs, size_t count);
int execution_attach(struct execution *execution, const struct step *step, struct error *err);
/* The part of a start that any thread may do. */
int execution_start_in_kernel(struct execution *execution, const struct step *step, struct error *err);
int execution_stop(struct execution *execution, const char *node, struct error *err);
