#include "scrub/op_follow.h"

#include "engine/gather.h"
#include "engine/hung.h"
#include "heal/op_inspect.h"
#include "os/clock.h"
#include "scrub/state.h"
#include "scrub/sys_check.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel announces most changes; this is for the rest. */
#define SNAPSHOT_LIFE_MS 2000
#define IDLE_INTERVAL_MS 1000

static const int ending_signals[] = { SIGINT, SIGHUP, SIGTERM };
static volatile sig_atomic_t caught;

struct following {
	struct context *context;
	scrub_status_list *statuses;
	bool tidies; /* stays until sync_min is cleared, which takes as long as a rebuild */
	scrub_progress *progress;
	void *argument;
	array_list arrays;
	uint64_t gathered_ms;
};

static void on_signal(int number)
{
	caught = number;
}

static void mask_signals(int how)
{
	sigset_t signals;

	sigemptyset(&signals);
	array_each (number, ending_signals)
		sigaddset(&signals, *number);
	sigprocmask(how, &signals, NULL);
}

void scrub_hold_signals(void)
{
	mask_signals(SIG_BLOCK);
}

static bool needs_following(const struct scrub_status *status, bool tidies)
{
	return scrub_is_under_way(status) || (tidies && status->scrub.left_sync_min);
}

static void abandon(struct scrub_status *status)
{
	status->blocker = (struct blocker){ BLOCKER_UNFIT, strbuf("it has stopped") };
	status->scrub.pass.run.active = status->scrub.left_sync_min = false;
}

static int step_one(struct following *following, struct scrub_status *status, struct error *err)
{
	struct scrub_request request = { .command = scrub_is_under_way(status) ? SCRUB_FOLLOW : SCRUB_WATCH };
	AUTO(scrub_status_free) struct scrub_status next = { 0 };
	const struct array *array = NULL;
	struct check_snapshot snapshot;

	list_each (other, &following->arrays)
		if (uuid_equal(&other->uuid, &status->array.uuid) && scrub_applies_to(other))
			array = other;
	/* A person is waiting. In the background the check keeps its follower. */
	if (array && following->progress)
		TRY(hung_check(array, err));
	if (caught == SIGTERM)
		request.command = SCRUB_YIELD;

	const int result =
		array ? scrub_step(following->context, array, &following->arrays, &request, &next, err)
		      : -ENOENT;

	if (result < 0 && (!array || check_snapshot(array, &snapshot) < 0)) {
		abandon(status);
		return 0;
	}
	if (result < 0)
		return err->kind == ERROR_BUSY ? 0 : result;
	/* A pass that gave way to a rebuild is for the schedule or the admin to take up. */
	if (request.command == SCRUB_WATCH && !next.scrub.pass.run.active)
		next.blocker = status->blocker;
	scrub_status_free(status);
	*status = TAKE(next);
	if (following->progress && status->scrub.pass.run.active)
		following->progress(following->argument, status);
	return 0;
}

/* How long to sleep; 0 if there is nothing left to follow. */
static uint64_t next_interval_ms(const struct following *following)
{
	uint64_t interval = UINT64_MAX;

	list_each (status, following->statuses)
		if (needs_following(status, following->tidies))
			interval = MIN(interval, status->scrub.pass.run.active
							 ? scrub_interval_ms(&status->scrub)
							 : IDLE_INTERVAL_MS);
	return interval == UINT64_MAX ? 0 : interval;
}

static int keep_stepping(struct following *following, struct error *err)
{
	int ending = 0;

	for (uint64_t interval; !ending && (interval = next_interval_ms(following));) {
		if (caught || check_await(interval) ||
		    clock_ms() - following->gathered_ms >= SNAPSHOT_LIFE_MS) {
			arrays_free(&following->arrays);
			TRY(gather_arrays(&following->arrays, err));
			following->gathered_ms = clock_ms();
		}
		ending = caught;
		list_each (status, following->statuses)
			if (needs_following(status, following->tidies))
				TRY(step_one(following, status, err));
	}
	return ending;
}

static int follow(struct following following, struct error *err)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct sigaction before[ARRAY_SIZE(ending_signals)];

	caught = 0;
	for (size_t i = 0; i < ARRAY_SIZE(before); i++)
		if (sigaction(ending_signals[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
			sigaction(ending_signals[i], &action, NULL);
	mask_signals(SIG_UNBLOCK);

	const int result = keep_stepping(&following, err);

	for (size_t i = 0; i < ARRAY_SIZE(before); i++)
		sigaction(ending_signals[i], &before[i], NULL);
	arrays_free(&following.arrays);
	return result;
}

int scrub_follow(struct context *context, scrub_status_list *statuses, scrub_progress *progress,
		 void *argument, struct error *err)
{
	return follow((struct following){ .context = context,
					  .statuses = statuses,
					  .progress = progress,
					  .argument = argument },
		      err);
}

void scrub_inspect_each(struct context *context, scrub_status_list *statuses,
			const struct locate_request *request)
{
	list_each (status, statuses) {
		AUTO(scrub_status_free) struct scrub_status after = { 0 };
		const struct array *array = &status->array;
		struct error err = { 0 };
		int result;

		if (!scrub_wants_inspection(status))
			continue;
		/* The monitor may be at it, for as long as the scrub took. */
		do
			result = scrub_inspect(context, uuid_text(&array->uuid).text, request, &err);
		while (result == -EBUSY);
		if (result < 0)
			context_notice(context, "not-located",
				       strbuf("mdkeep scrub locate %s", array_word(array).text).text,
				       "The mismatches were not located: %s.", err.message);
		if (scrub_peek(array, &(array_list){ 0 }, &after, &err) < 0)
			continue;
		after.blocker = status->blocker;
		scrub_status_free(status);
		*status = TAKE(after);
	}
}

static _Noreturn void follow_detached(scrub_status_list *statuses)
{
	const int null = open("/dev/null", O_RDWR);
	struct context context = { .ui = &(struct ui){ 0 } };
	struct error err;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
	/* The working directory would keep its filesystem busy. */
	if (chdir("/") < 0)
		_exit(EXIT_FAILURE);
	list_each (status, statuses)
		if (needs_following(status, true) && scrub_claim_following(&status->array.uuid) < 0)
			abandon(status);

	const int result =
		follow((struct following){ .context = &context, .statuses = statuses, .tidies = true }, &err);

	/* The next scrub needs a follower of its own, however long this takes. */
	closefrom(STDERR_FILENO + 1);
	if (result == 0)
		scrub_inspect_each(&context, statuses, &(struct locate_request){ 0 });
	_exit(result < 0);
}

int scrub_follow_in_background(scrub_status_list *statuses, struct error *err)
{
	if (!next_interval_ms(&(struct following){ .statuses = statuses, .tidies = true }))
		return 0;

	const pid_t child = fork();

	if (child < 0)
		return with_hint(
			error_errno(err, errno, "cannot start a process to follow the scrub"), err,
			"The kernel's check goes on. To keep its place: mdkeep scrub resume ARRAY --wait");
	if (child == 0) {
		setsid();
		if (fork() == 0)
			follow_detached(statuses);
		_exit(EXIT_SUCCESS);
	}
	waitpid(child, NULL, 0);
	return 0;
}
