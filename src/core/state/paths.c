#include "state/paths.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FOLDER_MODE 0700
#define FILE_MODE 0600
/* Others may pass through a place to what is meant for them, such as the map file. */
#define STATE_DIR_MODE 0755
#define SHARED_MODE 0644

/* The wait for /var/lib/mdkeep: enough for a busy disk, and a second more for each MiB written. */
#define TIMEOUT_MS 10000
/* After it failed to answer, it is not asked again for this long. */
#define SHUN_MS 60000

struct request {
	enum state_dir dir;
	const char *folder;
	const char *name;
	const void *data;
	size_t length; /* of the data, or the most to read */
	bool is_shared;
};

static char *rooted(const char *path)
{
	return xasprintf("%s%s", secure_getenv("MDKEEP_STATE_ROOT") ?: "", path);
}

char *state_dir_path(enum state_dir dir, const char *relative)
{
	static const char *const dirs[] = {
		[STATE_PERSISTENT] = "/var/lib/mdkeep",
		[STATE_RUNTIME] = "/run/mdkeep",
		[STATE_MDADM] = "/run/mdadm",
	};
	AUTO_FREE char *root = rooted(dirs[dir]);

	return relative ? xasprintf("%s/%s", root, relative) : TAKE(root);
}

int state_dir_make(enum state_dir dir, const char *folder, struct error *err)
{
	AUTO_FREE char *root = state_dir_path(dir, NULL);
	AUTO_FREE char *path = state_dir_path(dir, folder);

	TRY(directory_make(root, STATE_DIR_MODE, err));
	return directory_make(path, FOLDER_MODE, err);
}

bool in_initramfs(void)
{
	AUTO_FREE char *systemd_mark = rooted("/etc/initrd-release");
	AUTO_FREE char *debian_mark = rooted("/conf/initramfs.conf");
	AUTO_FREE char *init = rooted("/init");
	struct statfs status;

	if (access(systemd_mark, F_OK) == 0 || access(debian_mark, F_OK) == 0)
		return true;
	return statfs(init, &status) == 0 &&
	       (status.f_type == TMPFS_MAGIC || (uint32_t)status.f_type == RAMFS_MAGIC);
}

static char *request_path(const struct request *request)
{
	AUTO_FREE char *folder = state_dir_path(request->dir, request->folder);

	return xasprintf("%s/%s", folder, request->name);
}

static int check_part(const char *part, struct error *err)
{
	if (!*part || *part == '.' || strchr(part, '/'))
		return error_usage(err, "'%s' cannot name a stored file", printable(part).text);
	return 0;
}

static int check_request(const struct request *request, struct error *err)
{
	TRY(check_part(request->folder, err));
	return check_part(request->name, err);
}

static void describe(const struct request *request, const char *why, struct stored *where)
{
	AUTO_FREE char *path = request_path(request);

	if (where)
		*where = (struct stored){ .dir = request->dir,
					  .path = strbuf("%s", path),
					  .why = strbuf("%s", why) };
}

static void grant(const char *path, mode_t mode)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fstat(fd, &status) == 0 && (status.st_mode & mode) != mode)
		fchmod(fd, (status.st_mode & ALLPERMS) | mode);
}

/* A umask, or a release that kept the file for root, may have closed the way to it. */
static void open_to_all(const struct request *request)
{
	AUTO_FREE char *root = state_dir_path(request->dir, ".");
	AUTO_FREE char *folder = state_dir_path(request->dir, request->folder);
	AUTO_FREE char *path = request_path(request);

	grant(root, STATE_DIR_MODE);
	grant(folder, STATE_DIR_MODE);
	grant(path, SHARED_MODE);
}

static int do_store(const void *argument, UNUSED struct text *reply, struct error *err)
{
	const struct request *request = argument;
	AUTO_FREE char *path = request_path(request);

	TRY(state_dir_make(request->dir, request->folder, err));
	if (!request->is_shared)
		return file_replace(path, request->data, request->length, FILE_MODE, err);
	open_to_all(request);
	return file_replace(path, request->data, request->length, SHARED_MODE, err);
}

static int do_read(const void *argument, struct text *reply, struct error *err)
{
	const struct request *request = argument;
	AUTO_FREE char *path = request_path(request);
	const int result = file_read(path, request->length, reply, err);

	if (result == 0 && request->is_shared && geteuid() == 0)
		open_to_all(request);
	return result == -ENOTDIR ? -ENOENT : result;
}

/* Replies with a slash after each name, since no name holds one. */
static int do_list(const void *argument, struct text *reply, struct error *err)
{
	const struct request *request = argument;
	AUTO_FREE char *path = state_dir_path(request->dir, request->folder);
	AUTO(strings_free) string_list names = { 0 };
	const int result = directory_list(path, &names, err);

	list_each (name, &names)
		text_addf(reply, "%s/", *name);
	return result == -ENOENT || result == -ENOTDIR ? 0 : result;
}

static int do_remove(const void *argument, UNUSED struct text *reply, struct error *err)
{
	AUTO_FREE char *path = request_path(argument);

	return file_remove(path, err);
}

static bool reads_directly;

void state_prefer_speed(void)
{
	AUTO_FREE char *path = state_dir_path(STATE_PERSISTENT, NULL);
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV };
	/* The walk stops short of any other filesystem, with EXDEV. */
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	reads_directly = fd >= 0 || errno == ENOENT;
}

/* /var may lie on the very array that is in trouble, so only a child ever touches it. */
static int ask_persistent(process_work *work, struct request request, struct text *reply, struct error *err)
{
	static _Atomic uint64_t shunned_until;
	AUTO_FREE char *root = state_dir_path(STATE_PERSISTENT, NULL);
	const uint64_t backoff = TIMEOUT_MS + (request.data ? request.length / MIB * 1000 : 0);

	if (clock_ms() < shunned_until) {
		error_set(err, ERROR_FAILED, "timeout", "%s does not answer", root);
		return -ETIMEDOUT;
	}
	request.dir = STATE_PERSISTENT;
	if (reads_directly && (work == do_list || work == do_read))
		return work(&request, reply, err);

	const int result = process_call(root, work, &request, backoff, reply, err);

	if (result == -ETIMEDOUT)
		shunned_until = clock_ms() + SHUN_MS;
	return result;
}

static int store_persistent(struct request request, bool keeps_runtime, struct error *err)
{
	if (in_initramfs())
		return error_fail(err, "initramfs", "nothing lasts in an initramfs");
	TRY(ask_persistent(do_store, request, NULL, err));
	/* A copy in /run is read first, so it must go once it is the older one. */
	request.dir = STATE_RUNTIME;
	return keeps_runtime ? 0 : do_remove(&request, NULL, err);
}

static int store(struct request request, enum copies copies, struct stored *where, struct error *err)
{
	struct error persistent = { 0 };

	TRY(check_request(&request, err));
	if (copies != COPY_PERSISTENT)
		TRY(do_store(&request, NULL, err));
	if (copies != COPY_RUNTIME && store_persistent(request, copies == COPY_BOTH, &persistent) == 0) {
		request.dir = STATE_PERSISTENT;
	} else if (copies == COPY_PERSISTENT) {
		const int result = do_store(&request, NULL, err);

		if (result < 0) {
			error_add_line(err, "and before that: %s", persistent.message);
			return result;
		}
	}
	describe(&request, persistent.message, where);
	return 0;
}

int state_store(const char *folder, const char *name, const void *data, size_t length, struct stored *where,
		struct error *err)
{
	return store((struct request){ STATE_RUNTIME, folder, name, data, length, false }, COPY_PERSISTENT,
		     where, err);
}

int state_store_volatile(const char *folder, const char *name, const void *data, size_t length,
			 struct stored *where, struct error *err)
{
	return store((struct request){ STATE_RUNTIME, folder, name, data, length, false }, COPY_RUNTIME,
		     where, err);
}

int state_share(const char *folder, const char *name, const char *text, enum copies copies,
		struct stored *where, struct error *err)
{
	return store((struct request){ STATE_RUNTIME, folder, name, text, strlen(text), true }, copies, where,
		     err);
}

static int fetch(struct request request, bool may_wait, struct text *content, struct stored *where,
		 struct error *err)
{
	TRY(check_request(&request, err));

	int result = do_read(&request, content, err);

	if (result == -ENOENT && may_wait) {
		request.dir = STATE_PERSISTENT;
		result = ask_persistent(do_read, request, content, err);
	}
	describe(&request, "", where);
	return result;
}

int state_read(const char *folder, const char *name, size_t limit, struct text *content, struct stored *where,
	       struct error *err)
{
	return fetch((struct request){ STATE_RUNTIME, folder, name, NULL, limit, false }, true, content,
		     where, err);
}

int state_read_shared(const char *folder, const char *name, size_t limit, bool may_wait, struct text *content,
		      struct stored *where, struct error *err)
{
	return fetch((struct request){ STATE_RUNTIME, folder, name, NULL, limit, true }, may_wait, content,
		     where, err);
}

int state_list(const char *folder, string_list *names, struct error *err)
{
	const struct request request = { .dir = STATE_RUNTIME, .folder = folder };
	AUTO(text_free) struct text runtime = { 0 };
	AUTO(text_free) struct text persistent = { 0 };
	AUTO(strings_free) string_list both = { 0 };

	TRY(check_part(folder, err));
	TRY(do_list(&request, &runtime, err));

	const bool is_partial = ask_persistent(do_list, request, &persistent, err) < 0;

	strings_split(&both, text_string(&runtime), "/");
	strings_split(&both, is_partial ? "" : text_string(&persistent), "/");
	strings_sort(&both);
	list_each (name, &both)
		if (name == both.items || !streq(name[-1], *name))
			strings_add(names, *name);
	return is_partial;
}

int state_remove(const char *folder, const char *name, struct error *err)
{
	const struct request request = { .dir = STATE_RUNTIME, .folder = folder, .name = name };

	TRY(check_request(&request, err));
	TRY(do_remove(&request, NULL, err));
	return ask_persistent(do_remove, request, NULL, err);
}
