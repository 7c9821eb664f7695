#include "scrub/plan_schedule.h"

/* After its time ran out or someone stopped it, a pass is left alone for this long. */
#define REST_SECONDS (12 * HOUR)
/* By then a window has come and gone. */
#define LATE_SECONDS ((int64_t)(26 * HOUR))

static bool is_always(const struct window *window)
{
	return window->opens == window->closes;
}

bool window_is_open(const struct window *window, const struct timestamp *now)
{
	const uint32_t minute = now->second_of_day / 60;

	if (window->opens < window->closes)
		return minute >= window->opens && minute < window->closes;
	return minute >= window->opens || minute < window->closes;
}

struct strbuf window_text(const struct window *window)
{
	if (is_always(window))
		return strbuf("always");
	return strbuf("%02" PRIu32 ":%02" PRIu32 "-%02" PRIu32 ":%02" PRIu32, window->opens / 60,
		      window->opens % 60, window->closes / 60, window->closes % 60);
}

/* A time well ahead of the clock was taken from a wrong one, and must not put off scrubs until it comes. */
static bool is_believable(int64_t time, int64_t every, int64_t now)
{
	return time <= now + MIN(every, (int64_t)DAY);
}

bool schedule_is_overdue(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct past_pass *last = scrub_last_full_pass(scrub);
	const int64_t since = last ? last->ended : scrub->known_since;
	const int64_t every = (int64_t)(policy->left_to_mdadm ? USUAL_SCRUB_SECONDS : policy->every_seconds);

	return every && since && now - since > every + every / 2;
}

/* Once mdadm's scheduler has failed, the schedule is ours until a check of its own is seen again. */
static int64_t period_of(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct past_pass *last = scrub_last_full_pass(scrub);
	const bool takes_over = policy->left_to_mdadm && (schedule_is_overdue(scrub, policy, now) ||
							  (last && last->origin == PASS_SCHEDULED));

	return (int64_t)(takes_over ? USUAL_SCRUB_SECONDS : policy->every_seconds);
}

int64_t schedule_next(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct past_pass *last = scrub_last_pass(scrub);
	const int64_t every = period_of(scrub, policy, now);
	/* Without this, each pass would start a little later in the night than the one before. */
	const int64_t early = is_always(&policy->window) ? 0 : MIN(every / 8, 12 * (int64_t)HOUR);

	if (!every)
		return 0;
	if (!last || last->outcome == PASS_SUPERSEDED || !is_believable(last->ended, every, now))
		return now;
	return MAX(MIN(last->started, last->ended) + every - early, last->ended + every / 5);
}

static double open_share(const struct window *window)
{
	return is_always(window)
		       ? 1
		       : (double)((window->closes + DAY_MINUTES - window->opens) % DAY_MINUTES) / DAY_MINUTES;
}

/* The part of the time in which the pass has run, or may be expected to. */
static double running_share(const struct pass *pass, int64_t now)
{
	const double offered = open_share(&pass->window);

	if (now - pass->started < LATE_SECONDS)
		return offered;
	return MIN(offered, (double)pass->busy_ms / 1000 / (double)(now - pass->started));
}

/* It leaves a margin for days on which the machine is off, or the array busy with other work. */
static int64_t deadline_of(const struct scrub *scrub, int64_t every)
{
	const struct past_pass *last = scrub_last_full_pass(scrub);

	return MIN(scrub->pass.started + every * 3 / 4,
		   (last ? last->ended : scrub->known_since) + every * 7 / 5);
}

static bool is_late(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct pass *pass = &scrub->pass;
	const int64_t every = period_of(scrub, policy, now), next = schedule_next(scrub, policy, now);

	if (!every || schedule_is_overdue(scrub, policy, now))
		return every;
	if (pass->state == PASS_NONE)
		return scrub->known_since &&
		       now - (scrub_last_pass(scrub) ? next : scrub->known_since) > LATE_SECONDS;
	if (pass->origin != PASS_SCHEDULED || is_always(&pass->window))
		return pass->origin == PASS_SCHEDULED;

	/* A third of its time is gone, or most of its windows, with too little done. */
	const double spent =
		(double)(now - pass->started) / (double)MAX(deadline_of(scrub, every) - pass->started, 1);

	return running_share(pass, now) < open_share(&pass->window) / 2 ||
	       spent - (double)pass->position / (double)pass->total > 1.0 / 3;
}

struct window schedule_window(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	return !policy->window_is_chosen && is_late(scrub, policy, now) ? (struct window){ 0 }
									: policy->window;
}

struct scrub_pace schedule_pace(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct pass *pass = &scrub->pass;

	if (pass->state == PASS_NONE)
		return (struct scrub_pace){ 0 };

	const int64_t every = (int64_t)(policy->every_seconds ?: USUAL_SCRUB_SECONDS);
	const int64_t left = deadline_of(scrub, every) - now;
	const double seconds = (double)MAX(left, every / 30 + 1) * MAX(running_share(pass, now), 1.0 / 24);

	return (struct scrub_pace){ (uint64_t)((double)BYTES(pass->total - pass->position) / KIB / seconds),
				    left <= 0 };
}

static bool has_rested(const struct pass *pass, int64_t every, int64_t now)
{
	return now >= pass->rested + MIN((int64_t)REST_SECONDS, every) ||
	       !is_believable(pass->rested, every, now);
}

bool schedule_apply(struct scrub *scrub, const struct array *array, const struct scrub_policy *policy,
		    const struct timestamp *now)
{
	struct pass *pass = &scrub->pass;
	const int64_t every = period_of(scrub, policy, now->seconds);
	const struct window window = schedule_window(scrub, policy, now->seconds);

	if (pass->state == PASS_WANTED && pass->origin == PASS_SCHEDULED) {
		pass->window = window;
		if (!every)
			scrub_rest(scrub, 0);
	}
	if (!every || !window_is_open(&window, now) || array->sync.action == SYNC_CHECK ||
	    scrub_own_blocker(array).kind != BLOCKER_NONE)
		return false;
	if (pass->state == PASS_NONE && schedule_next(scrub, policy, now->seconds) <= now->seconds)
		scrub_begin_pass(scrub, array, PASS_SCHEDULED, now->seconds);
	else if (pass->state != PASS_RESTING || !has_rested(pass, every, now->seconds))
		return false;
	pass->state = PASS_WANTED;
	pass->origin = PASS_SCHEDULED;
	pass->window = window;
	pass->misfires = 0;
	return true;
}

static bool arrays_share_a_disk(const struct array *a, const struct array *b)
{
	list_each (ours, &a->members)
		list_each (theirs, &b->members)
			if (ours->slot != NO_SLOT && theirs->slot != NO_SLOT && ours->disk.whole &&
			    ours->disk.whole == theirs->disk.whole)
				return true;
	return false;
}

static struct blocker blocked(enum blocker_kind kind, const char *why)
{
	return (struct blocker){ kind, strbuf("%s", why) };
}

/* The kernel starts a replacement only once a check has ended. */
static bool awaits_replacement(const struct array *array)
{
	return list_any(member, &array->members,
			member->wants_replacement && array_count(array, MEMBER_SPARE));
}

static bool rebuilds(const struct array *array)
{
	return array->sync.action != SYNC_IDLE && array->sync.action != SYNC_CHECK &&
	       array->sync.action != SYNC_REPAIR;
}

struct blocker scrub_own_blocker(const struct array *array)
{
	if (array_is_container(array))
		return blocked(BLOCKER_UNFIT, "it is a container, and no volume with redundancy runs in it");
	if (array->state == ARRAY_INACTIVE)
		return blocked(BLOCKER_UNFIT, "it is not running");
	if (!level_is_redundant(array->shape.level) || array->shape.disks < 2)
		return blocked(BLOCKER_UNFIT, "it has no redundancy to compare");
	if (array->metadata == METADATA_NONE || uuid_is_null(&array->uuid))
		return blocked(BLOCKER_UNFIT, "it has no md superblock");
	if (array->state == ARRAY_READ_ONLY)
		return blocked(BLOCKER_UNFIT, "it is read-only");
	if (array->external.mdmon == PRESENCE_ABSENT || array->external.writers_wait)
		return blocked(BLOCKER_UNFIT, "its metadata monitor does not run");
	if (array->reshaping)
		return blocked(BLOCKER_SYNC, "it is being reshaped");
	if (array_missing_slots(array) || array->broken)
		return blocked(BLOCKER_DEGRADED, "it is degraded");
	if (array_awaits_sync(array))
		return blocked(BLOCKER_SYNC, "it is not yet resynced after its creation or an unclean stop");
	if (array->frozen)
		return blocked(BLOCKER_SYNC, "its sync is frozen");
	if (awaits_replacement(array) || array_count(array, MEMBER_REBUILDING))
		return blocked(BLOCKER_SYNC, "a member is being replaced");
	if (array->sync.action != SYNC_IDLE && array->sync.action != SYNC_CHECK)
		return (struct blocker){ BLOCKER_SYNC,
					 strbuf("the kernel is busy with its %s", array_sync_noun(array)) };
	return (struct blocker){ 0 };
}

struct blocker scrub_blocker(const struct scrub *scrub, const struct array *array, const array_list *arrays,
			     const struct timestamp *now)
{
	struct blocker found = scrub_own_blocker(array);

	if (found.kind != BLOCKER_NONE)
		return found;
	if (!window_is_open(&scrub->pass.window, now))
		return (struct blocker){ BLOCKER_WINDOW,
					 strbuf("its window is %s", window_text(&scrub->pass.window).text) };
	list_each (other, arrays) {
		if (other->sync.action == SYNC_IDLE || other->sync.phase == SYNC_PENDING ||
		    streq(other->node, array->node) || !arrays_share_a_disk(array, other))
			continue;
		found = (struct blocker){
			rebuilds(other) ? BLOCKER_NEIGHBOUR_REBUILD : BLOCKER_NEIGHBOUR_CHECK,
			strbuf("%s shares a disk with it, and is busy with its %s",
			       printable(other->name).text, sync_noun(other->sync.action)),
		};
		if (rebuilds(other))
			break;
	}
	return found;
}

enum scrub_move scrub_next_move(struct scrub *scrub, const struct array *array, enum blocker_kind kind,
				const struct timestamp *now)
{
	struct pass *pass = &scrub->pass;

	if (pass->state == PASS_WANTED && pass->stop_ms &&
	    (now->ms >= pass->stop_ms || !streq(pass->stop_boot, now->boot)))
		scrub_rest(scrub, now->seconds);
	if (pass->run.active && pass->run.foreign)
		return SCRUB_STAY;
	if (pass->run.active)
		return pass->state == PASS_WANTED && (kind == BLOCKER_NONE || kind == BLOCKER_NEIGHBOUR_CHECK)
			       ? SCRUB_STAY
			       : SCRUB_STOP_CHECK;
	return pass->state == PASS_WANTED && kind == BLOCKER_NONE && array->sync.action == SYNC_IDLE
		       ? SCRUB_START_CHECK
		       : SCRUB_STAY;
}
