/* This host's lease on a shared array. It lies in /run, and any user may read it. */
#pragma once

#include "model/array.h"

#include <sys/types.h>

#define HEARTBEAT_MS 1000
/* How long a heartbeat must stand still before another host takes the array. */
#define TAKEOVER_MS 20000

struct lease {
	uint64_t epoch;
	string_list disks; /* the kernel's names of the members at the claim */
	pid_t heartbeat;   /* 0 until it has started */
	uint64_t beat_ms;  /* when it last reached a member */
	bool is_displaced;
	char owner[HOST_NAME_BYTES];
};

bool lease_read(const struct uuid *array, struct lease *lease);
int lease_store(const struct uuid *array, const struct lease *lease, struct error *err);
void lease_remove(const struct uuid *array);
void lease_free(struct lease *lease);
bool lease_has_process(const struct lease *lease);
/* Fills the array's sharing. */
void lease_recall(struct array *array);

/* Whoever is about to start the array holds this lock shared; the heartbeat takes it whole to end. Gives
 * -errno. */
int lease_lock(const struct uuid *array, int operation);
/* By which this host knows its own writes, until it restarts. */
int host_token(uint64_t *token, struct error *err);
struct strbuf host_name(void);
