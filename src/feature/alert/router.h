/*
 * Decides what is sent, when and to whom: it keeps the open faults, holds back what flaps, and fills the
 * spool. It does no I/O and reads no clock. Each function that is given an event takes it over.
 */
#pragma once

#include "alert/monitor_config.h"
#include "alert/spool.h"

#define NEVER UINT64_MAX
/* As the time at which a fault was told, it brings a reminder at once. */
#define TOLD_LONG_AGO 1

/* Something that stays wrong until it is mended. */
struct fault {
	char *key;           /* "TOPIC/ARRAY", where the array is its key or empty */
	json_object *event;  /* how it would be told now */
	json_object *causes; /* {"list": [...]}: what has been sent about it, in brief */
	int64_t told;        /* when, or 0 if not yet */
	bool is_acknowledged;
	uint64_t due_ms; /* until it is told: when that will be */
	bool is_current; /* within desk_review() */
	char *leader; /* the key of the fault, about the same disk, as a part of which it is told; or NULL */
	uint64_t news_ms; /* when it was last told, other than by a reminder; 0 if before this run */
};

/* How often one thing has happened lately. */
struct repetition {
	uint64_t key;
	uint32_t count;
	uint64_t last_ms;
};

struct held {
	uint64_t key;
	json_object *event;
	uint64_t release_ms;
};

struct desk {
	struct setup *setup;
	char host[256];
	bool like_mdadm; /* no faults are followed up, and nothing is held back */
	uint64_t now_ms; /* the caller keeps both clocks current */
	int64_t now;

	uint64_t seed;     /* random, and stored */
	uint64_t boot;     /* differs from boot to boot */
	uint64_t sequence; /* of ids */
	struct spool spool;
	LIST(struct fault) faults;
	LIST(struct repetition) repetitions;
	LIST(struct held) held;
};

/* Holds the setup. What waits for a destination that is gone goes to those that are new. */
void desk_configure(struct desk *desk, struct setup *setup);
void desk_free(struct desk *desk);

/* Its JSON. It has its id already if it can be told from all others by what it is. */
json_object *desk_identify(const struct desk *desk, const struct event *event);
void desk_raise(struct desk *desk, json_object *event);
/* Spools it whether or not it flaps. One that has no id or time is given them. */
void desk_post(struct desk *desk, json_object *event);
/* Spools an event for the given lanes. */
void desk_spool(struct desk *desk, json_object *event, string_list to, bool is_stored);
/* Sends what was held back, if its time has come or with all. Gives the time of the next. */
uint64_t desk_release(struct desk *desk, bool all);
/* Tells of alerts that the lanes have dropped. */
void desk_tell_of_drops(struct desk *desk);

struct review {
	const observation_list *observations;
	const event_list *events;
	const condition_list *conditions;
	uint64_t grace_ms; /* how long a fault that no event explains must last before it is told */
	bool is_booting;   /* an array that is not running may yet come */
};

/* Takes in one look. Gives the time at which another is needed to confirm a fault. */
uint64_t desk_review(struct desk *desk, const struct review *review);
/* The key of a fault that is not from a review; the array may be NULL. */
NEVER_NULL char *fault_key(const char *name, const struct array *array);
/* Tells of the fault unless it is open already. */
void desk_open_fault(struct desk *desk, const char *key, json_object *event);
/* Sends a recovery notice if the fault is open; without a message, one that names the fault. */
void desk_mend_fault(struct desk *desk, const char *key, const char *message);
struct fault *desk_find_fault(const struct desk *desk, const char *key);
/* Sends the reminders that are due. Gives the time of the next. */
uint64_t desk_remind(struct desk *desk);
void fault_free(struct fault *fault);

/* The key by which its alerts name it. */
const char *fault_label(const struct fault *fault);
/* The fault, perhaps the given one, whose alerts have already told of the loss in the event; or NULL. */
struct fault *desk_find_leader(const struct desk *desk, const struct fault *fault, json_object *event);
/* A fault that lasts, and that has been told only as a part of the given one; or NULL. */
struct fault *desk_find_follower(const struct desk *desk, const struct fault *leader);

/* The desk as lines of JSON, and back. Loading takes any line, and passes over those that are not its own. */
void desk_save(const struct desk *desk, struct text *out);
void desk_load_line(struct desk *desk, json_object *line);
