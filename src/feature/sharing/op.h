/* Arrays that several hosts see: marking them, and telling who has those that do not run here. */
#pragma once

#include "engine/context.h"

/* Of a running array, or of every group or tier that the word stands for. */
int op_share(struct context *context, const char *word, bool is_shared, struct error *err);
/* Starts or restarts the heartbeat if the running array has the mark. It reads a member. */
int op_guard(struct context *context, const struct array *array, struct error *err);

/*
 * Fills in the number of nodes, if it is 0, and the cluster's name: the given one, mdadm.conf's or
 * Corosync's.
 */
int cluster_complete_request(struct context *context, const char *given_name, struct bitmap_request *request,
			     struct error *err);
/* Answers another node's add. The word is NUMBER:DEVICE, NUMBER:UUID=DEVICE-UUID or NUMBER:missing. */
int op_cluster_confirm(struct context *context, const struct array *array, const char *word,
		       struct error *err);

/* Notes that the array is left to the cluster, so that its absence is no fault. */
void standby_note(const struct super *super);
/*
 * Does so, and refuses, for a disk that udev offers, unless this host is the owner. The superblock may be
 * NULL.
 */
int standby_check_arrival(struct context *context, const struct disk *disk, const struct super *super,
			  struct error *err);
/* Does so for all such arrays on the disks, if mdadm.conf lists one that is absent. */
void standby_discover(struct context *context);
/* Tells who has each, or the one that the word names. It reads the disks only if there may be one. */
void standby_report(struct context *context, const char *word, finding_list *notes);
