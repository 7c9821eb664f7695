/* What the monitor knows of an array: its last snapshot, and what no single snapshot shows. */
#pragma once

#include "base/index.h"
#include "verdict/event.h"

struct observation {
	char key[40]; /* the UUID; the node if that is unknown or taken */
	struct array array;
	struct index members_by_name; /* or empty, and then the members are searched */
	/* For each member, a number that changes when it is attached anew; or empty. */
	LIST(uint64_t) attachments;
	bool other_boot; /* kernel names have changed their meaning since */
	bool is_young;   /* created within the last day; known only where it matters */

	bool is_filling;          /* slots are empty because they are new, not because a disk was lost */
	enum sync_action working; /* the sync that was announced and has not ended */
	bool is_ending;           /* it seemed to have ended badly at the last look */
	uint32_t percent_told;
	uint64_t moved_ms; /* when its position last changed */
};

typedef LIST(struct observation) observation_list;

/* What mdadm.conf, or mdadm's command line, says of an array. */
struct expectation {
	char name[ARRAY_NAME_BYTES];
	char path[DISK_PATH_BYTES];
	struct uuid uuid; /* or null */
	uint32_t spares;
	char spare_group[64];
	bool needs_redundancy; /* mdadm takes a RAID0 that it is told to watch as gone */
};

typedef LIST(struct expectation) expectation_list;

enum event_set {
	EVENTS_NATIVE,
	EVENTS_MDADM, /* only its events, and at the times at which it sends them */
};

struct outlook {
	const expectation_list *expected;
	uint64_t now_ms;
	uint64_t stall_ms;     /* 0 never takes a sync as stalled */
	uint32_t percent_step; /* between RebuildNN events */
	bool is_first;         /* the earlier observations, if any, were stored by an earlier run */
	enum event_set event_set;
};

/* By UUID, else by name. NULL if it is not expected. */
const struct expectation *expectation_of(const expectation_list *expected, const struct array *array);
bool expectation_is_met(const struct expectation *expectation, const observation_list *observations);
/* The expectations, without those for an array that a person has stopped and that has not run since. */
expectation_list expectations_in_force(const expectation_list *expected, const array_list *stopped,
				       const observation_list *observations);
void expectations_free(expectation_list *expected);
/* An inactive array without members, to stand for one that the kernel does not have. */
struct array expectation_array(const struct expectation *expectation);

/* The key of an array by itself. */
struct strbuf observation_key(const struct array *array);
/* Takes the array over. Add running arrays first: of two with one UUID, the first gets it as its key. */
struct observation *observations_add(observation_list *observations, struct array array);
struct observation *observations_find(const observation_list *observations, const char *key);
/* For an observation whose members were filled in by other means. */
void observation_index_members(struct observation *observation);
/* The same disk in an earlier or later observation, or NULL. */
const struct member *observation_member(const struct observation *observation, const struct member *member,
					bool other_boot);
/* Fills in what the kernel has forgotten: the names of unplugged disks and the slots of failed ones. */
void observation_inherit(struct observation *now, const struct observation *before);
struct observation observation_copy(const struct observation *observation);
/* Tells one attachment of a member from another, within a boot; 0 if unknown. */
uint64_t observation_attachment(const struct observation *observation, const struct member *member);
void observation_free(struct observation *observation);
void observations_free(observation_list *observations);

/* "/dev/sda (model M, serial S, /dev/disk/by-id/X)", safe to print. */
NEVER_NULL char *disk_description(const struct disk *disk);
/* Changes with the array's fingerprint, and with any member's state. */
uint64_t members_fingerprint(const struct array *array);
/* Critical if no redundancy is left; else a warning. */
enum severity loss_severity(const struct array *array);

/* If the event is about the loss of a disk that other arrays use too, names them in its message. */
void event_name_neighbours(struct event *event, const observation_list *observations);

/* Appends what happened between two looks, and brings what the later one remembers up to date. */
void observations_compare(const observation_list *before, observation_list *now,
			  const struct outlook *outlook, event_list *events);

/* Something that is wrong for as long as it lasts. */
struct condition {
	const char *topic; /* such as "health" or "spares": an array has one of each at most */
	char key[DISK_PATH_BYTES];
	struct event event;
};

typedef LIST(struct condition) condition_list;

condition_list observations_conditions(const observation_list *observations, const struct outlook *outlook);
void conditions_free(condition_list *conditions);
