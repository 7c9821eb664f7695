/* What a grow would do, worked out before anything is changed. */
#pragma once

#include "grow/model_contents.h"
#include "grow/op_run.h"

struct proposal {
	const struct grow_request *request;
	struct grow_snapshot snapshot;
	struct device journal;
	struct route route;
	struct array_contents contents;
	struct smart *smarts;
	struct grow_job job;
	struct error backup_trouble;
	struct plan plan;
};

/* Fills in the rest, given the request, the look's array and the job's UUID. */
int grow_propose(struct context *context, struct proposal *proposal, struct error *err);
void proposal_free(struct proposal *proposal);
/* Whether the request is one that would lead to this goal. */
bool grow_asks_for(const struct grow_request *request, const struct goal *goal);
