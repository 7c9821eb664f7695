#include "mdmon/sys_async.h"

#include "engine/mdmon_protocol.h"
#include "md/external.h"
#include "md/md.h"
#include "md/quirk.h"
#include "mdmon/sys_log.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/worker.h"

#include <fcntl.h>
#include <unistd.h>

#define FIRST_RETRY_MS UINT64_C(50)
#define MOST_DOUBLINGS 10U

struct async_work {
	char node[DISK_NAME_BYTES];
	string_list attributes;
	string_list values;
	bool places;
	bool thaws;
	struct disk disk;
	struct placement placement;
	int result;
};

/* It tells the next monitor that the volume was frozen by this one, and not by a person. */
static struct strbuf freeze_mark(const char *node)
{
	return mdmon_path(node, "frozen");
}

/* Unless it is frozen, the kernel may start to rebuild a new disk before it has been told where. */
static int place(const struct async_work *work)
{
	AUTO_CLOSE int mark =
		open(freeze_mark(work->node).text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	TRY(md_write(work->node, "sync_action", "frozen"));
	return md_place(work->node, &work->disk, &work->placement);
}

static int thaw(const char *node)
{
	struct strbuf action;

	if (md_get(node, "sync_action", &action) == 0 && streq(action.text, "frozen"))
		TRY(md_write(node, "sync_action", "recover"));
	unlink(freeze_mark(node).text);
	return 0;
}

static void perform(void *argument)
{
	struct async_work *work = argument;

	for (size_t i = 0; i < work->attributes.count; i++) {
		const int result = md_write(work->node, work->attributes.items[i], work->values.items[i]);

		work->result = work->result ?: result;
	}
	if (work->thaws && work->result < 0)
		return;
	if (work->places)
		work->result = place(work);
	if (work->result < 0 && work->places)
		mdmon_log(LOG_ERR, work->node, "the kernel will not take %s: %s", work->disk.name,
			  errno_text(work->result));
	if (work->thaws) {
		const int result = thaw(work->node);

		work->result = work->result ?: result;
	}
}

static void work_free(void *argument)
{
	struct async_work *work = argument;

	strings_free(&work->attributes);
	strings_free(&work->values);
	placement_free(&work->placement);
	free(work);
}

void async_free(struct async_writer *writer)
{
	worker_release(&writer->worker, work_free);
	writer->work = NULL;
}

bool async_collect(struct async_writer *writer)
{
	if (!writer->worker || !worker_wait(writer->worker, 0))
		return false;
	writer->retry_ms = writer->work->result < 0
				   ? clock_ms() + (FIRST_RETRY_MS << MIN(writer->failures, MOST_DOUBLINGS))
				   : 0;
	writer->failures = writer->work->result < 0 ? writer->failures + 1 : 0;
	async_free(writer);
	return true;
}

bool async_is_free(const struct async_writer *writer)
{
	return !writer->worker && (!writer->retry_ms || clock_ms() >= writer->retry_ms);
}

static struct async_work *work_of(struct async_writer *writer)
{
	if (!writer->work)
		writer->work = NEW(struct async_work);
	return writer->work;
}

void async_add(struct async_writer *writer, const char *attribute, const char *value)
{
	strings_add(&work_of(writer)->attributes, attribute);
	strings_add(&work_of(writer)->values, value);
}

void async_add_action(struct async_writer *writer, const struct seen_member *member,
		      enum member_action action)
{
	const struct strbuf state = strbuf("dev-%s/state", member->name);

	if (action == ACTION_FAIL || action == ACTION_REMOVE)
		async_add(writer, state.text, action == ACTION_FAIL ? "faulty" : "remove");
	if (action == ACTION_DROP_LOG)
		async_add(writer, state.text, "-external_bbl");
	list_each (bad, &member->new_bad_blocks)
		if (action == ACTION_UNBLOCK && !member->is_faulty)
			async_add(writer, strbuf("dev-%s/bad_blocks", member->name).text,
				  strbuf("%" PRIu64 " %" PRIu64, bad->start, bad->length).text);
	/* The kernel does not fail the last member of a mirror, which would stay blocked. */
	if (action == ACTION_UNBLOCK || action == ACTION_DROP_LOG ||
	    (action == ACTION_FAIL && member->is_blocked))
		async_add(writer, state.text, "-blocked");
}

void async_add_rebuild(struct async_writer *writer, const struct disk *disk,
		       const struct placement *placement)
{
	struct async_work *work = work_of(writer);

	work->places = work->thaws = true;
	work->disk = *disk;
	work->placement = *placement;
}

bool async_add_cleanup(struct async_writer *writer, const struct seen_volume *seen)
{
	if (access(freeze_mark(seen->node).text, F_OK) < 0)
		return false;
	list_each (member, &seen->members)
		if (member->slot == NO_SLOT && !member->is_faulty)
			async_add_action(writer, member, ACTION_REMOVE);
	work_of(writer)->thaws = true;
	return true;
}

void async_start(struct async_writer *writer, const char *node, int event)
{
	if (!writer->work || writer->worker)
		return;
	STRING_SET(writer->work->node, node);
	writer->worker = worker_start(perform, writer->work, event);
}
