/* The operations of grow/op.h for a firmware RAID container or volume. */
#pragma once

#include "container/op.h"
#include "grow/op_run.h"
#include "grow/plan_volume.h"

int volume_grow(struct context *context, const struct array *named, const struct grow_request *request,
		enum grow_outcome *outcome, struct error *err);
/* Gives up a reshape that has moved nothing yet. */
int volume_grow_cancel(struct context *context, const struct array *named, struct error *err);
/* The caller holds the volume's job lock. Gives 1 if work remains. */
int volume_grow_run(struct context *context, const struct uuid *uuid, struct error *err);
/* The nodes of the running volumes that a grow of this container or volume may concern, in order. */
string_list volume_grow_nodes(const struct array *named);

/* Gathers an array that can be grown. For a container that is the volume whose grow is under way. */
int grow_gather_subject(const char *word, struct array *array, struct error *err);

/* A running volume, and its container's metadata. */
struct volume_snapshot {
	array_list arrays;
	struct container_job job;
	const struct array *array;
	const struct volume *volume; /* until the job's set is changed */
};

/* With changes, the metadata monitor is paused until the snapshot is freed. */
int volume_snapshot_take(struct context *context, const struct uuid *uuid, bool changes,
			 struct volume_snapshot *snapshot, struct error *err);
void volume_snapshot_free(struct volume_snapshot *snapshot);
/* Records the change, and has the kernel make it unless it is a reshape. */
int volume_change_run(struct context *context, const struct uuid *uuid, const struct volume_change *change,
		      struct error *err);
/* Unless it has moved all, or with goes_back nothing, this refuses. */
int volume_reshape_end(struct context *context, const struct uuid *uuid, bool goes_back, struct error *err);
