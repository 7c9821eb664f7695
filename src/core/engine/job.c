#include "engine/job.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "os/systemd.h"
#include "state/document.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BACKUPS "reshape"
#define TAKE_OVER_TIMEOUT_MS 120000
#define ASK_EVERY_MS 1000

static const char *const lock_folders[] = {
	[JOB_GROW] = "growing", [JOB_SCRUB] = "scrubbing", [JOB_HEARTBEAT] = "beating"
};

struct strbuf job_key(const struct uuid *array)
{
	struct strbuf key = { 0 };

	for (size_t i = 0; i < sizeof(array->bytes); i++)
		snprintf(key.text + 2 * i, 3, "%02x", array->bytes[i]);
	return key;
}

string_list job_keys(void)
{
	AUTO_FREE char *locks = state_dir_path(STATE_RUNTIME, lock_folders[JOB_GROW]);
	string_list keys = { 0 };

	state_list(GROW_RECORDS, &keys, IGNORED);
	directory_list(locks, &keys, IGNORED);
	return keys;
}

static char *lock_path(enum job_kind kind, const struct uuid *array, const char *suffix)
{
	return state_dir_path(STATE_RUNTIME,
			      strbuf("%s/%s%s", lock_folders[kind], job_key(array).text, suffix).text);
}

/* It holds the holder's process ID on one line, and then the problem. */
struct job_lock job_lock_read(const struct uuid *array)
{
	AUTO_FREE char *path = lock_path(JOB_GROW, array, "");
	AUTO_FREE char *link = lock_path(JOB_GROW, array, ".backup");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock range = { .l_type = F_WRLCK };
	struct job_lock lock = { .exists = fd >= 0 };
	struct strbuf content = { 0 };
	char *rest;

	if (fd < 0 || read(fd, content.text, sizeof(content.text) - 1) < 0)
		return lock;
	lock.is_held = fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
	lock.holder = (pid_t)strtol(content.text, &rest, 10);
	lock.problem = strbuf("%s", string_trim(rest));
	if (readlink(link, lock.backup_path.text, sizeof(lock.backup_path.text) - 1) < 0)
		lock.backup_path.text[0] = '\0';
	return lock;
}

static int open_lock(enum job_kind kind, const struct uuid *array, struct error *err)
{
	AUTO_FREE char *path = lock_path(kind, array, "");

	TRY(state_dir_make(STATE_RUNTIME, lock_folders[kind], err));

	const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd < 0 ? error_errno(err, errno, "cannot open %s", path) : fd;
}

void job_lock_note_problem(int lock, const char *problem)
{
	const struct strbuf content = strbuf("%d\n%s", (int)getpid(), problem);

	if (write_at(lock, content.text, strlen(content.text), 0) == 0 &&
	    ftruncate(lock, (off_t)strlen(content.text)) < 0)
		return;
}

int job_lock_take(enum job_kind kind, const struct uuid *array, uint64_t timeout_ms, struct error *err)
{
	struct backoff backoff = backoff_for(timeout_ms);

	do {
		AUTO_CLOSE int fd = open_lock(kind, array, err);
		const struct flock range = { .l_type = F_WRLCK };
		struct stat status;

		TRY(fd);
		/* The last holder may have removed the file between our open and our lock. */
		if (fcntl(fd, F_OFD_SETLK, &range) == 0 && fstat(fd, &status) == 0 && status.st_nlink) {
			job_lock_note_problem(fd, "");
			return take_fd(&fd);
		}
	} while (backoff_wait(&backoff));
	return error_busy(err, "another process is at work on this array");
}

int job_lock_note_backup(const struct uuid *array, const char *path, struct error *err)
{
	AUTO_FREE char *link = lock_path(JOB_GROW, array, ".backup");
	AUTO_CLOSE int fd = open_lock(JOB_GROW, array, err);

	TRY(fd);
	if (!path[0])
		return 0;
	unlink(link);
	return symlink(path, link) < 0 ? error_errno(err, errno, "cannot make %s", link) : 0;
}

void job_lock_remove(enum job_kind kind, const struct uuid *array)
{
	AUTO_FREE char *path = lock_path(kind, array, "");
	AUTO_FREE char *link = lock_path(kind, array, ".backup");

	unlink(link);
	unlink(path);
}

struct strbuf job_usual_backup(const struct uuid *array)
{
	AUTO_FREE char *path =
		state_dir_path(STATE_PERSISTENT, strbuf(BACKUPS "/%s.backup", job_key(array).text).text);

	return strbuf("%s", path);
}

struct strbuf job_recorded_backup(const struct uuid *array)
{
	AUTO(json_free) json_object *record = NULL;

	document_read(GROW_RECORDS, job_key(array).text, GROW_RECORD_VERSION, &record, IGNORED);
	return strbuf("%s", json_text_at(record, "backup_path"));
}

bool job_has_record(const struct uuid *array)
{
	AUTO(json_free) json_object *record = NULL;

	return document_read(GROW_RECORDS, job_key(array).text, GROW_RECORD_VERSION, &record, IGNORED) == 0;
}

struct strbuf job_backup_path(const struct uuid *array, const char *recorded)
{
	const struct job_lock lock = job_lock_read(array);

	if (lock.backup_path.text[0])
		return lock.backup_path;
	return recorded[0] ? strbuf("%s", recorded) : job_usual_backup(array);
}

static bool start_unit(const char *verb, const struct uuid *array)
{
	return !getenv("MDKEEP_STATE_ROOT") &&
	       systemd_queue("restart", strbuf("mdkeep-%s@%s.service", verb, job_key(array).text).text);
}

int job_start(enum job_kind kind, const struct uuid *array, struct error *err)
{
	const struct strbuf key = job_key(array);

	if (kind == JOB_SCRUB)
		return process_detach((const char *[]){ "mdkeep", "scrub", "follow", key.text, NULL }, err);
	if (start_unit(kind == JOB_GROW ? "grow" : "heartbeat", array))
		return 0;
	if (kind == JOB_GROW)
		return process_detach((const char *[]){ "mdkeep", "grow", key.text, "--foreground", NULL },
				      err);
	return process_detach((const char *[]){ "mdkeep", "heartbeat", key.text, NULL }, err);
}

enum job_state job_state_of(const struct array *array, const string_list *keys, struct strbuf *problem)
{
	if (array->state == ARRAY_INACTIVE || uuid_is_null(&array->uuid))
		return JOB_NONE;

	const struct job_lock lock = job_lock_read(&array->uuid);

	if (problem)
		*problem = lock.problem;
	if (lock.is_held)
		return JOB_RUNNING;
	if (lock.problem.text[0])
		return JOB_BLOCKED;
	if (lock.exists)
		return JOB_ORPHANED;

	AUTO(strings_free) string_list own_keys = keys ? (string_list){ 0 } : job_keys();

	return strings_contain(keys ?: &own_keys, job_key(&array->uuid).text) ? JOB_ORPHANED : JOB_NONE;
}

void job_resume(const struct array *array)
{
	if (job_state_of(array, NULL, NULL) >= JOB_ORPHANED)
		job_start(JOB_GROW, &array->uuid, IGNORED);
}

void job_ask_to_end(const struct uuid *array)
{
	const struct job_lock lock = job_lock_read(array);

	if (lock.is_held && lock.holder > 1)
		kill(lock.holder, SIGTERM);
}

int job_take_over(const struct uuid *array, struct error *err)
{
	struct backoff backoff = backoff_for(TAKE_OVER_TIMEOUT_MS);
	int result;

	do {
		job_ask_to_end(array);
		result = job_lock_take(JOB_GROW, array, ASK_EVERY_MS, err);
	} while (result == -EBUSY && backoff_wait(&backoff));
	return result;
}
