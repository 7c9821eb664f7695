/*
 * Work on an array that a process of its own does after the command has returned. That process holds the
 * job's lock, a file in /run. A grow also has a record that lasts.
 */
#pragma once

#include "model/array.h"

enum job_kind {
	JOB_GROW,
	JOB_SCRUB,
	JOB_HEARTBEAT,
};

/* Has a systemd unit, or else a detached process, run the job. It does not wait. */
int job_start(enum job_kind kind, const struct uuid *array, struct error *err);
/* Gives a descriptor that holds the lock, and forgets the last problem. Error code "busy". */
int job_lock_take(enum job_kind kind, const struct uuid *array, uint64_t timeout_ms, struct error *err);
void job_lock_note_problem(int lock, const char *problem);
/* For its holder, when nothing is left to do. */
void job_lock_remove(enum job_kind kind, const struct uuid *array);

/* The rest is about grows, for all that has to stop, start or wait for one. */

#define GROW_RECORDS "grow"
#define GROW_RECORD_VERSION 1

struct job_lock {
	bool exists; /* the reshape is ours to pace */
	bool is_held;
	pid_t holder;
	struct strbuf problem;     /* that stopped the last holder */
	struct strbuf backup_path; /* as found at assembly */
};

struct job_lock job_lock_read(const struct uuid *array);
/* Makes the lock's file, if need be. The path may be empty. */
int job_lock_note_backup(const struct uuid *array, const char *path, struct error *err);

/* The UUID as 32 digits, for the names of files and units. */
struct strbuf job_key(const struct uuid *array);
/* The keys of the arrays that have a record or a lock. */
string_list job_keys(void);
bool job_has_record(const struct uuid *array);

/* The backup file that the record names; empty if it names none. */
struct strbuf job_recorded_backup(const struct uuid *array);
/* Where the backup goes unless the admin names a file. */
struct strbuf job_usual_backup(const struct uuid *array);
/* The file that a reshape uses if it needs one, given what the record names. */
struct strbuf job_backup_path(const struct uuid *array, const char *recorded);

enum job_state {
	JOB_NONE,
	JOB_RUNNING,
	JOB_ORPHANED, /* there is work, and nobody to do it */
	JOB_BLOCKED,  /* the last one to try met a problem */
};

/* The keys are those of job_keys(), or NULL to look them up. The problem may be NULL. */
enum job_state job_state_of(const struct array *array, const string_list *keys, struct strbuf *problem);
/* Starts the job if there is work and nobody to do it. */
void job_resume(const struct array *array);
void job_ask_to_end(const struct uuid *array);
/* Asks any holder to end, waits for that, and gives the lock. */
int job_take_over(const struct uuid *array, struct error *err);
