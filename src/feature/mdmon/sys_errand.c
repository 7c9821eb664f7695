#include "mdmon/sys_errand.h"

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

struct errand_work {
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
static int place(const struct errand_work *work)
{
	UNUSED AUTO_CLOSE int mark =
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
	struct errand_work *work = argument;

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
	struct errand_work *work = argument;

	strings_free(&work->attributes);
	strings_free(&work->values);
	placement_free(&work->placement);
	free(work);
}

void errand_free(struct errand *errand)
{
	worker_release(&errand->worker, work_free);
	errand->work = NULL;
}

bool errand_collect(struct errand *errand)
{
	if (!errand->worker || !worker_wait(errand->worker, 0))
		return false;
	errand->retry_ms = errand->work->result < 0
				   ? clock_ms() + (FIRST_RETRY_MS << MIN(errand->failures, MOST_DOUBLINGS))
				   : 0;
	errand->failures = errand->work->result < 0 ? errand->failures + 1 : 0;
	errand_free(errand);
	return true;
}

bool errand_is_free(const struct errand *errand)
{
	return !errand->worker && (!errand->retry_ms || clock_ms() >= errand->retry_ms);
}

static struct errand_work *work_of(struct errand *errand)
{
	if (!errand->work)
		errand->work = NEW(struct errand_work);
	return errand->work;
}

void errand_add(struct errand *errand, const char *attribute, const char *value)
{
	strings_add(&work_of(errand)->attributes, attribute);
	strings_add(&work_of(errand)->values, value);
}

void errand_add_duty(struct errand *errand, const struct seen_member *member, enum member_duty duty)
{
	const struct strbuf state = strbuf("dev-%s/state", member->name);

	if (duty == DUTY_FAIL || duty == DUTY_REMOVE)
		errand_add(errand, state.text, duty == DUTY_FAIL ? "faulty" : "remove");
	if (duty == DUTY_DROP_LOG)
		errand_add(errand, state.text, "-external_bbl");
	list_each (bad, &member->new_bad_blocks)
		if (duty == DUTY_UNBLOCK && !member->is_faulty)
			errand_add(errand, strbuf("dev-%s/bad_blocks", member->name).text,
				   strbuf("%" PRIu64 " %" PRIu64, bad->start, bad->length).text);
	/* The kernel does not fail the last member of a mirror, which would stay blocked. */
	if (duty == DUTY_UNBLOCK || duty == DUTY_DROP_LOG || (duty == DUTY_FAIL && member->is_blocked))
		errand_add(errand, state.text, "-blocked");
}

void errand_add_rebuild(struct errand *errand, const struct disk *disk, const struct placement *placement)
{
	struct errand_work *work = work_of(errand);

	work->places = work->thaws = true;
	work->disk = *disk;
	work->placement = *placement;
}

bool errand_add_cleanup(struct errand *errand, const struct seen_volume *seen)
{
	if (access(freeze_mark(seen->node).text, F_OK) < 0)
		return false;
	list_each (member, &seen->members)
		if (member->slot == NO_SLOT && !member->is_faulty)
			errand_add_duty(errand, member, DUTY_REMOVE);
	work_of(errand)->thaws = true;
	return true;
}

void errand_start(struct errand *errand, const char *node, int event)
{
	if (!errand->work || errand->worker)
		return;
	STRING_SET(errand->work->node, node);
	errand->worker = worker_start(perform, errand->work, event);
}
