/*
 * What a command asks of a container's metadata monitor, which may be ours or mdadm's mdmon. A container is
 * named by its kernel node, such as "md127".
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* What ours calls itself in /proc, under whichever name it was started. */
#define MDMON_PROCESS_NAME "mdkeep-mdmon"

enum mdmon_owner {
	MDMON_NONE,
	MDMON_OURS,
	MDMON_FOREIGN, /* mdadm's */
	MDMON_UNKNOWN, /* only root can read mdadm's pid file */
};

/* It never waits. The pid may be NULL. */
enum mdmon_owner mdmon_find(const char *container, pid_t *pid);
/* Whether the array is a volume of the container that runs and has redundancy. The index may be NULL. */
bool mdmon_serves(const char *node, const char *container, uint32_t *index);
/* Whether a volume of the container runs that has redundancy, and so cannot be written without a monitor. */
bool mdmon_is_needed(const char *container);

/*
 * Returns when the monitor has read /proc/mdstat, and has recorded and answered all that the kernel shows.
 * -ESRCH, with the code "no-mdmon", if none runs.
 */
int mdmon_ping(const char *container, struct error *err);
/*
 * Call it once a volume with redundancy has been started as "readonly". Starts ours unless some monitor runs,
 * and pings it, after which the volume is writable unless it is held. MDADM_NO_MDMON=1 starts none, and
 * MDADM_NO_SYSTEMCTL=1 starts it without systemd. It ends by itself after the last such volume has stopped.
 */
int mdmon_start(const char *container, struct error *err);
/* The same, but it also replaces mdadm's. */
int mdmon_take_over(const char *container, struct error *err);

struct mdmon_launch {
	bool is_direct;  /* without systemd */
	bool is_offroot; /* systemd spares it when it kills all processes */
};

/* Starts ours in place of whichever runs, and pings it. */
int mdmon_launch(const char *container, struct mdmon_launch how, struct error *err);

/*
 * The one way to change the metadata of an assembled container, whether or not volumes run:
 *
 *     AUTO(mdmon_resume) struct mdmon_pause pause = { 0 };
 *     TRY(mdmon_pause(&pause, node, err));
 *     ... only now read the disks; plan; write ...
 *
 * Ours, which first replaces mdadm's, marks each writable volume dirty and then leaves the disks alone, so
 * the volumes take writes meanwhile. Keep those marks, and ask the kernel, not the metadata, whether a
 * running volume owes a resync. When the pause ends, also by the caller's death, it reads the metadata anew.
 * If a member fails meanwhile, writers wait, and after some seconds the monitor kills the caller: fail none
 * during a pause.
 *
 * mdmon_ping() and mdmon_start() end the caller's pause, so that one plan can write metadata and then start a
 * volume. A process has one pause at a time; another for the same container nests.
 */
struct mdmon_pause {
	bool is_taken;
};

int mdmon_pause(struct mdmon_pause *pause, const char *container, struct error *err);
void mdmon_resume(struct mdmon_pause *pause);
