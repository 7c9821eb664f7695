/* The metadata monitor at work. */
#pragma once

#include "mdmon/sys_async.h"
#include "mdmon/sys_clients.h"
#include "mdmon/sys_disks.h"

struct served {
	struct volume_watch watch;
	struct async_writer answers;
	struct async_writer changes; /* these suspend the volume, and so may have to wait for an answer */
	uint64_t failing_since_ms;   /* a member that the kernel is yet to fail */
	bool is_loaded;              /* the metadata has been read since it started */
	bool may_be_frozen;          /* by a monitor that was killed */
};

struct mdmon {
	struct held_container held;
	LIST(struct served) volumes;
	struct clients clients;
	int locks;
	int mdstat;
	int signals;
	int async_done;
	poll_list polled;
	bool must_scan;
	bool has_scan_failed;
	bool must_load;
	bool must_store;
	bool must_repeat;
	bool is_paused;
	bool is_outdated; /* a command may have changed the metadata since it was read */
	uint64_t scanned_ms;
	uint64_t stored_ms;
	uint64_t rebuild_retry_ms;
	uint64_t waiting_since_ms; /* writers, for the end of a pause */
	uint64_t ending_since_ms;
};

int mdmon_open(struct mdmon *mdmon, const char *container, struct error *err);
void mdmon_close(struct mdmon *mdmon);
/* Reads the volumes and the metadata, and refuses unless it could serve them all. It writes nothing. */
int mdmon_survey(struct mdmon *mdmon, struct error *err);
/* Reads all, records it, and only then answers the kernel. */
int mdmon_pass(struct mdmon *mdmon, struct error *err);
/* For a successor that may have read the metadata at any time since then. */
void mdmon_hand_over(struct mdmon *mdmon, uint64_t since_ms);
bool mdmon_has_pending_writes(const struct mdmon *mdmon);
/* Whether each volume has stopped or is clean, and the metadata says all that there is to say. */
bool mdmon_is_at_rest(const struct mdmon *mdmon);
/* Sleeps until there may be something to do. */
void mdmon_sleep(struct mdmon *mdmon);
