/* What a grow remembers: the end that it is making for, which lasts, and who is carrying it, which does not.
 */
#pragma once

#include "grow/plan.h"
#include "state/paths.h"

struct grow_job {
	struct uuid array;
	struct goal goal;
	struct goal origin; /* for turning round */
	/* Of the stage that was begun last. An array that is neither has been changed by someone else. */
	struct shape before;
	struct shape after;
	enum cut_rule cut_rule;
	bool accepts_loss;
	bool resize_fs;
	struct strbuf backup_path; /* empty for none */
	string_list set_aside;     /* members that had to leave, and are to come back as spares */
};

int grow_job_store(const struct grow_job *job, struct stored *where, struct error *err);
/* -ENOENT if the array has none. */
int grow_job_read(const struct uuid *array, struct grow_job *job, struct error *err);
int grow_job_remove(const struct uuid *array, struct error *err);
bool grow_job_exists(const struct uuid *array);
void grow_job_free(struct grow_job *job);
/* The arrays that have a job or a post, as grow_key() names them. */
string_list grow_keys(void);
/* The UUID as 32 digits, for the names of files and units. */
struct strbuf grow_key(const struct uuid *array);

/* The post is a file in /run, locked by the process that carries an array's grow. */
struct job_lock {
	bool exists; /* the reshape is ours to pace */
	bool is_held;
	pid_t holder;
	struct strbuf problem;     /* that stopped the last holder */
	struct strbuf backup_path; /* as found at assembly */
};

struct job_lock job_lock_read(const struct uuid *array);
/* Gives a descriptor that holds it, and forgets the last problem. Error code "busy". */
int job_lock_take(const struct uuid *array, uint64_t timeout_ms, struct error *err);
void job_lock_note_problem(int lock, const char *problem);
/* Makes the post, if need be. The path may be empty. */
int job_lock_note_backup(const struct uuid *array, const char *path, struct error *err);
/* For its holder, when nothing is left to do. */
void job_lock_remove(const struct uuid *array);

/* Where the backup of a reshape goes unless the admin names a file. */
struct strbuf grow_usual_backup(const struct uuid *array);
