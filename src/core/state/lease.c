#include "state/lease.h"

#include "base/hash.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/document.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FOLDER "lease"
#define LOCKS "lease-lock"
#define TOKEN "token"
#define VERSION 1

bool lease_read(const struct uuid *array, struct lease *lease)
{
	AUTO(json_free)
	json_object *record = document_read_shared(FOLDER, uuid_text(array).text, VERSION, false);

	*lease = (struct lease){ 0 };
	if (!record)
		return false;
	lease->epoch = json_count_at(record, "epoch");
	lease->heartbeat = (pid_t)json_count_at(record, "pid");
	lease->beat_ms = json_count_at(record, "beat_ms");
	lease->is_displaced = json_flag_at(record, "displaced");
	STRING_SET(lease->owner, json_text_at(record, "owner"));
	json_each (disk, json_at(record, "disks"))
		strings_add(&lease->disks, json_text_at(disk, "name"));
	return true;
}

int lease_store(const struct uuid *array, const struct lease *lease, struct error *err)
{
	AUTO(json_free) json_object *record = document_new(VERSION);

	json_set_u64(record, "epoch", lease->epoch);
	json_set_i64(record, "pid", lease->heartbeat);
	json_set_u64(record, "beat_ms", lease->beat_ms);
	json_set_bool(record, "displaced", lease->is_displaced);
	json_set_raw(record, "owner", lease->owner);
	list_each (name, &lease->disks)
		json_set_raw(json_add_item(record, "disks"), "name", *name);
	return state_share(FOLDER, uuid_text(array).text, json_line(record), COPY_RUNTIME, NULL, err);
}

void lease_remove(const struct uuid *array)
{
	AUTO_FREE char *path =
		state_dir_path(STATE_RUNTIME, strbuf(FOLDER "/%s", uuid_text(array).text).text);

	unlink(path);
}

void lease_free(struct lease *lease)
{
	strings_free(&lease->disks);
}

bool lease_has_process(const struct lease *lease)
{
	AUTO(text_free) struct text words = { 0 };

	if (lease->heartbeat <= 1)
		return false;
	/* /proc may hide root's processes from a user. */
	if (file_read(strbuf("/proc/%d/cmdline", (int)lease->heartbeat).text, 4 * KIB, &words, IGNORED) < 0)
		return kill(lease->heartbeat, 0) < 0 && errno == EPERM;
	return memmem(text_string(&words), words.length, "heartbeat", strlen("heartbeat"));
}

void lease_recall(struct array *array)
{
	AUTO(lease_free) struct lease lease = { 0 };

	if (array->version != SUPER_1_2 || !lease_read(&array->uuid, &lease))
		return;
	STRING_SET(array->sharing.owner, lease.owner);
	if (lease.is_displaced)
		array->sharing.kind = SHARING_DISPLACED;
	else if ((lease.heartbeat && !lease_has_process(&lease)) ||
		 clock_ms() > lease.beat_ms + TAKEOVER_MS / 2)
		array->sharing.kind = SHARING_UNGUARDED;
	else
		array->sharing.kind = SHARING_OWNED;
}

int lease_lock(const struct uuid *array, int operation)
{
	AUTO_FREE char *path = state_dir_path(STATE_RUNTIME, strbuf(LOCKS "/%s", uuid_text(array).text).text);

	TRY(state_dir_make(STATE_RUNTIME, LOCKS, IGNORED));

	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd < 0 || flock(fd, operation) < 0 ? negative_errno(errno) : take_fd(&fd);
}

struct strbuf host_name(void)
{
	struct utsname names;

	return strbuf("%s", uname(&names) == 0 ? names.nodename : "");
}

int host_token(uint64_t *token, struct error *err)
{
	AUTO(json_free) json_object *record = document_read_shared(FOLDER, TOKEN, VERSION, false);

	if (record) {
		*token = json_count_at(record, "token");
		return 0;
	}
	TRY(random_fill(token, sizeof(*token), err));

	/* Virtual machines that are cloned from one snapshot draw the same random numbers. */
	const struct strbuf own = strbuf("%s %" PRIu64 " %d", host_name().text, clock_ms(), (int)getpid());

	*token = (*token ^ hash_string(own.text)) >> 1;
	record = document_new(VERSION);
	json_set_u64(record, "token", *token);
	return state_share(FOLDER, TOKEN, json_line(record), COPY_RUNTIME, NULL, err);
}
