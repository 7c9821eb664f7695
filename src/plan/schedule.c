#include "plan/schedule.h"

#include "base/units.h"

/* After its time ran out or someone stopped it, a pass is left alone for this long. */
#define REST_SECONDS (12 * HOUR)

bool window_is_open(const struct window *window, const struct moment *now)
{
	const uint32_t minute = now->second_of_day / 60;

	if (window->opens < window->closes)
		return minute >= window->opens && minute < window->closes;
	return minute >= window->opens || minute < window->closes;
}

struct phrase window_text(const struct window *window)
{
	if (window->opens == window->closes)
		return phrase("always");
	return phrase("%02" PRIu32 ":%02" PRIu32 "-%02" PRIu32 ":%02" PRIu32, window->opens / 60,
		      window->opens % 60, window->closes / 60, window->closes % 60);
}

/* A time well ahead of the clock was taken from a wrong one, and must not put off scrubs until it comes. */
static bool is_believable(int64_t time, const struct scrub_policy *policy, int64_t now)
{
	return time <= now + (int64_t)MIN(policy->every_seconds, DAY);
}

int64_t schedule_next(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct past_pass *last = scrub_last_pass(scrub);
	const int64_t every = (int64_t)policy->every_seconds;
	/* Without this, each pass would start a little later in the night than the one before. */
	const int64_t early =
		policy->window.opens == policy->window.closes ? 0 : MIN(every / 8, 12 * (int64_t)HOUR);

	if (!every)
		return 0;
	if (!last || last->outcome == PASS_SUPERSEDED || !is_believable(last->ended, policy, now))
		return now;
	return MAX(MIN(last->started, last->ended) + every - early, last->ended + every / 4);
}

bool schedule_is_overdue(const struct scrub *scrub, const struct scrub_policy *policy, int64_t now)
{
	const struct past_pass *last = scrub_last_full_pass(scrub);
	const int64_t since = last ? last->ended : scrub->known_since;
	const int64_t every = (int64_t)policy->every_seconds;

	return every && since && now - since > every + every / 2;
}

static bool has_rested(const struct pass *pass, const struct scrub_policy *policy, int64_t now)
{
	return now >= pass->rested + (int64_t)MIN(REST_SECONDS, policy->every_seconds) ||
	       !is_believable(pass->rested, policy, now);
}

bool schedule_apply(struct scrub *scrub, const struct array *array, const struct scrub_policy *policy,
		    const struct moment *now)
{
	struct pass *pass = &scrub->pass;

	if (pass->state == PASS_WANTED && pass->origin == PASS_SCHEDULED) {
		pass->window = policy->window;
		if (!policy->every_seconds)
			scrub_rest(scrub, 0);
	}
	if (!policy->every_seconds || !window_is_open(&policy->window, now) ||
	    array->sync.action == SYNC_CHECK || scrub_own_hindrance(array).obstacle != OBSTACLE_NONE)
		return false;
	if (pass->state == PASS_NONE && schedule_next(scrub, policy, now->seconds) <= now->seconds)
		scrub_begin_pass(scrub, array, PASS_SCHEDULED, now->seconds);
	else if (pass->state != PASS_RESTING || !has_rested(pass, policy, now->seconds))
		return false;
	pass->state = PASS_WANTED;
	pass->origin = PASS_SCHEDULED;
	pass->window = policy->window;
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

static struct hindrance hindered(enum obstacle obstacle, const char *why)
{
	return (struct hindrance){ obstacle, phrase("%s", why) };
}

/* The kernel starts a replacement only once a check has ended. */
static bool awaits_replacement(const struct array *array)
{
	list_each (member, &array->members)
		if (member->wants_replacement && array_count(array, MEMBER_SPARE))
			return true;
	return false;
}

static bool rebuilds(const struct array *array)
{
	return array->sync.action != SYNC_IDLE && array->sync.action != SYNC_CHECK &&
	       array->sync.action != SYNC_REPAIR;
}

struct hindrance scrub_own_hindrance(const struct array *array)
{
	if (array->state == ARRAY_INACTIVE)
		return hindered(OBSTACLE_UNFIT, "it is not running");
	if (!level_is_redundant(array->shape.level) || array->shape.disks < 2)
		return hindered(OBSTACLE_UNFIT, "it has no redundancy to compare");
	if (array->metadata != METADATA_NATIVE || uuid_is_null(&array->uuid))
		return hindered(OBSTACLE_UNFIT, "it has no md superblock");
	if (array->state == ARRAY_READ_ONLY)
		return hindered(OBSTACLE_UNFIT, "it is read-only");
	if (array->reshaping)
		return hindered(OBSTACLE_SYNC, "it is being reshaped");
	if (array_missing_slots(array) || array->broken)
		return hindered(OBSTACLE_DEGRADED, "it is degraded");
	if (array->needs_resync)
		return hindered(OBSTACLE_SYNC,
				"it is not yet resynced after its creation or an unclean stop");
	if (array->frozen)
		return hindered(OBSTACLE_SYNC, "its sync is frozen");
	if (awaits_replacement(array) || array_count(array, MEMBER_REBUILDING))
		return hindered(OBSTACLE_SYNC, "a member is being replaced");
	if (array->sync.action != SYNC_IDLE && array->sync.action != SYNC_CHECK)
		return (struct hindrance){ OBSTACLE_SYNC, phrase("the kernel is busy with its %s",
								 sync_action_name(array->sync.action)) };
	return (struct hindrance){ 0 };
}

struct hindrance scrub_hindrance(const struct scrub *scrub, const struct array *array,
				 const array_list *arrays, const struct moment *now)
{
	struct hindrance found = scrub_own_hindrance(array);

	if (found.obstacle != OBSTACLE_NONE)
		return found;
	if (!window_is_open(&scrub->pass.window, now))
		return (struct hindrance){ OBSTACLE_WINDOW, phrase("its window is %s",
								   window_text(&scrub->pass.window).text) };
	list_each (other, arrays) {
		if (other->sync.action == SYNC_IDLE || other->sync.phase == SYNC_PENDING ||
		    streq(other->node, array->node) || !arrays_share_a_disk(array, other))
			continue;
		found = (struct hindrance){
			rebuilds(other) ? OBSTACLE_NEIGHBOUR_REBUILD : OBSTACLE_NEIGHBOUR_CHECK,
			phrase("%s shares a disk with it, and is busy with its %s",
			       printable(other->name).text, sync_action_name(other->sync.action)),
		};
		if (rebuilds(other))
			break;
	}
	return found;
}

enum scrub_move scrub_next_move(struct scrub *scrub, const struct array *array, enum obstacle obstacle,
				const struct moment *now)
{
	struct pass *pass = &scrub->pass;

	if (pass->state == PASS_WANTED && pass->stop_ms &&
	    (now->ms >= pass->stop_ms || !streq(pass->stop_boot, now->boot)))
		scrub_rest(scrub, now->seconds);
	if (pass->run.active && pass->run.foreign)
		return SCRUB_STAY;
	if (pass->run.active)
		return pass->state == PASS_WANTED &&
				       (obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_NEIGHBOUR_CHECK)
			       ? SCRUB_STAY
			       : SCRUB_STOP_CHECK;
	return pass->state == PASS_WANTED && obstacle == OBSTACLE_NONE && array->sync.action == SYNC_IDLE
		       ? SCRUB_START_CHECK
		       : SCRUB_STAY;
}
