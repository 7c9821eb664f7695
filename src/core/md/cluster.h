/* Corosync and DLM, as far as clustered md needs them. */
#pragma once

#include "model/array.h"

/* Fills the sharing of a running array from DLM's lockspace for it. It reads only /sys. */
void cluster_read_nodes(struct array *array);
/* Corosync's name for the cluster. */
int cluster_name(char *name, size_t size, struct error *err);
/* The kernel would wait without end to join a cluster that is not there. */
int cluster_check_running(struct error *err);

/* The lock by which mdadm and mdkeep keep admins on different nodes apart. A zeroed one is not held. */
struct cluster_lock {
	void *lockspace;
	uint32_t id;
	struct strbuf name;
};

int cluster_lock_take(struct cluster_lock *lock, struct error *err);
void cluster_lock_release(struct cluster_lock *lock);
