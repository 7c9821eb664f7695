/*
 * Decides what is sent, when and to whom: it keeps the open faults, holds back what flaps, and fills the
 * spool. It does no I/O and reads no clock. Each function that is given an event takes it over.
 */
#pragma once

#include "alert/monitor_config.h"
#include "alert/spool.h"
#include "state/mutes.h"

#define NEVER UINT64_MAX
/* As the time at which a fault was told, it brings a reminder at once. */
#define TOLD_LONG_AGO 1

/* Something that stays wrong until it is fixed. */
struct fault {
	char *key;           /* "TOPIC/ARRAY", where the array is its key or empty */
	json_object *event;  /* how it would be told now */
	json_object *causes; /* {"list": [...]}: what has been sent about it, in brief */
	int64_t told;        /* when, or 0 if not yet */
	bool is_acknowledged;
	uint64_t due_ms; /* until it is told: when that will be */
	bool is_current; /* within router_review() */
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

struct router {
	struct monitor_config *config;
	char host[256];
	bool is_stateless; /* no faults are followed up, and nothing is held back or stored */
	uint64_t now_ms;   /* the caller keeps both clocks current */
	int64_t now;

	uint64_t seed;     /* random, and stored */
	uint64_t boot;     /* differs from boot to boot */
	uint64_t sequence; /* of ids */
	int64_t cluster_quarter;
	LIST(uint64_t) cluster_keys; /* of the events of clustered arrays in that quarter of an hour */
	mute_list mutes;             /* the caller keeps these current too */
	struct spool spool;
	LIST(struct fault) faults;
	struct index faults_by_key;
	LIST(struct repetition) repetitions;
	struct index repetitions_by_key;
	uint64_t forgotten_ms; /* when the repetitions that had ended were last dropped */
	LIST(struct held) held;
};

/* Holds the configuration. What waits for a destination that is gone goes to those that are new. */
void router_configure(struct router *router, struct monitor_config *config);
void router_free(struct router *router);

/* The event as JSON. It has an id already if its content tells it from all others. */
json_object *router_identify(const struct router *router, const struct event *event);
bool events_share_array(json_object *a, json_object *b);
void router_raise(struct router *router, json_object *event);
/* Spools it whether or not it flaps. One that has no id or time is given them. */
void router_route(struct router *router, json_object *event);
/* That of the event's array, whether or not it holds; or NULL. */
const struct mute *router_mute_of(const struct router *router, json_object *event);
/* Whether the event is to go only to the log and the history. */
bool router_mutes(const struct router *router, json_object *event);
/* Spools an event for the given queues. */
void router_spool(struct router *router, json_object *event, string_list to, bool is_stored);
/* Sends what was held back, if its time has come or with all. Gives the time of the next. */
uint64_t router_release(struct router *router, bool all);
/* Tells of alerts that the queues have dropped. */
void router_tell_of_drops(struct router *router);

struct review {
	const observation_list *observations;
	const event_list *events;
	const condition_list *conditions;
	uint64_t grace_ms; /* how long a fault that no event explains must last before it is told */
	bool is_booting;   /* an array that is not running may yet come */
};

/* Takes in one look. Gives the time at which another is needed to confirm a fault. */
uint64_t router_review(struct router *router, const struct review *review);
/* The key of a fault that is not from a review; the array may be NULL. */
NEVER_NULL char *fault_key(const char *name, const struct array *array);
/* Tells of the fault unless it is open already. */
void router_open_fault(struct router *router, const char *key, json_object *event);
/* Sends a recovery notice if the fault is open; without a message, one that names the fault. */
void router_resolve_fault(struct router *router, const char *key, const char *message);
struct fault *router_find_fault(const struct router *router, const char *key);
/* Appends a fault that has not been told, which moves the others. */
struct fault *router_add_fault(struct router *router, const char *key);
/* Sends the reminders that are due. Gives the time of the next. */
uint64_t router_remind(struct router *router);
void fault_free(struct fault *fault);

/* The key by which its alerts name it. */
const char *fault_label(const struct fault *fault);
/* The fault, perhaps the given one, whose alerts have already told of the loss in the event; or NULL. */
struct fault *router_find_leader(const struct router *router, const struct fault *fault, json_object *event);
/* A fault that lasts, and that has been told only as a part of the given one; or NULL. */
struct fault *router_find_follower(const struct router *router, const struct fault *leader);

/* The router as lines of JSON, and back. Loading takes any line, and skips those not its own. */
void router_save(const struct router *router, struct text *out);
void router_load_line(struct router *router, json_object *line);
void router_post_drop_notice(struct router *router, const char *queue, struct event event);
