#include "predict/model_slow.h"

#include "base/units.h"

/* Below this nobody waits, whatever the peers do. */
#define LEAST_LATENCY_US 2000
/* No sound spinning disk takes longer over a seek. */
#define SEEK_US 20000
/* Nor does sound flash over a small request. */
#define FLASH_US 3000
/* Nor does any sound disk transfer more slowly. */
#define SECTOR_US 10

/* The evidence that makes a member slow, at a weight of 1. */
#define ALARM_MS 540000
/* The first window after a quiet time is long, and the load may have come at its end. */
#define SHORTEST_CREDIT_MS 5000
#define LONGEST_CREDIT_MS 30000
#define FORGET_MS 60000
/* A window with this much writing may set off a stall of that length. */
#define LEAST_WRITING_MS 1000
#define HOUSEKEEPING_MS 120000
#define RECOVERY_MS UINT64_C(60000)
#define MOST_DOUBLINGS 10
/* A window in which it may only seem to keep up counts this much less. */
#define DOUBT 16

static uint64_t latency_us(const struct io_window *window, enum direction direction)
{
	/* The counter is cut to whole milliseconds. */
	return MAX((1000 * window->ms[direction] + 500) / window->requests[direction], 1);
}

/*
 * Without the time in the queue, all of which gathers at the slowest disk of a stripe, however close that is.
 */
static uint64_t service_us(const struct io_window *window, enum direction direction)
{
	const uint64_t busy_us = MAX(1000 * window->busy_ms / window_requests(window), 1);

	return MIN(latency_us(window, direction), busy_us);
}

static uint64_t request_sectors(const struct io_window *window)
{
	return MAX(window_sectors(window) / window_requests(window), 1);
}

static bool are_alike(uint64_t a, uint64_t b)
{
	return 2 * MAX(a, b) <= 3 * MIN(a, b);
}

static bool have_like_work(const struct io_window *a, const struct io_window *b)
{
	return are_alike(a->requests[READS], b->requests[READS]) &&
	       are_alike(a->requests[WRITES], b->requests[WRITES]) &&
	       are_alike(window_sectors(a), window_sectors(b));
}

/* Virtual disks claim to spin, but name no model. */
static bool seeks(const struct disk *disk)
{
	return disk->rotational && disk->model[0];
}

/* The longest that a sound disk of its kind takes over such a request. */
static uint64_t sound_us(const struct member_load *load)
{
	return (seeks(&load->member->disk) ? SEEK_US : FLASH_US) + SECTOR_US * request_sectors(&load->own);
}

static uint64_t work_of_others(uint64_t base, uint64_t own)
{
	return base - MIN(base, own);
}

/* Whether its disk does much more for others than the peer's does, as for a busy partition beside it. */
static bool is_crowded(const struct member_load *load, const struct member_load *peer)
{
	const struct io_window *own = &load->own, *base = &load->base;

	return work_of_others(window_requests(base), window_requests(own)) >
		       2 * work_of_others(window_requests(&peer->base), window_requests(&peer->own)) +
			       window_requests(own) / 4 ||
	       work_of_others(window_sectors(base), window_sectors(own)) >
		       2 * work_of_others(window_sectors(&peer->base), window_sectors(&peer->own)) +
			       window_sectors(own) / 4;
}

static bool is_peer(const struct member *member, const struct member *other)
{
	return other != member && member_carries_data(other) && !other->slowness.is_slow &&
	       other->disk.rotational == member->disk.rotational &&
	       member_is_write_mostly_by_choice(other) == member_is_write_mostly_by_choice(member);
}

/* Small reads say little of how fast a peer would stream. A virtual disk's rate may have any cap. */
static bool is_slow_stream(const struct member_load *load, const struct member_load *peer)
{
	const struct disk *disk = &load->member->disk;
	const uint64_t service = service_us(&load->own, READS);

	return disk->model[0] && request_sectors(&load->own) >= 8 * request_sectors(&peer->own) &&
	       service >= (seeks(disk) ? 1 : 2) * sound_us(load) &&
	       service >= 2 * service_us(&peer->own, READS);
}

static enum pace pace_beside(const struct member_load *load, const struct member_load *peer,
			     enum direction direction)
{
	const struct io_window *own = &load->own, *other = &peer->own;
	const uint64_t sectors = request_sectors(own), service = service_us(own, direction);
	const uint64_t latency_ratio = latency_us(own, direction) / latency_us(other, direction);
	const uint64_t service_ratio =
		service * MIN(request_sectors(other), sectors) / (service_us(other, direction) * sectors);

	if (latency_us(own, direction) < LEAST_LATENCY_US)
		return PACE_USUAL;
	/* A mirror gives a stream to one leg, and may leave all the seeks to the other. */
	if (seeks(&load->member->disk) && !have_like_work(own, other) &&
	    service < SEEK_US + SECTOR_US * sectors)
		return PACE_USUAL;
	if (direction == READS && is_slow_stream(load, peer))
		return PACE_VERY_SLOW;
	/* Another model may be a slower one. */
	if (!streq(load->member->disk.model, peer->member->disk.model))
		return latency_ratio >= 16 && service_ratio >= 16 &&
				       service >= LEAST_LATENCY_US + SECTOR_US * sectors
			       ? PACE_VERY_SLOW
			       : PACE_USUAL;
	if (latency_ratio >= 12 && service_ratio >= 3)
		return PACE_VERY_SLOW;
	return latency_ratio >= 4 && service_ratio >= 2 ? PACE_SLOW : PACE_USUAL;
}

struct comparison slow_compare(const struct array *array, const member_load_list *loads,
			       const struct member_load *load, enum direction direction)
{
	struct comparison comparison = { PACE_UNKNOWN, 0, 0 };
	size_t counts[PACE_VERY_SLOW + 1] = { 0 }, peers = 0;

	if (array_is_syncing(array) || !member_carries_data(load->member) ||
	    load->own.requests[direction] < FEWEST_REQUESTS)
		return comparison;
	list_each (peer, loads) {
		if (!is_peer(load->member, peer->member) || peer->own.requests[direction] < FEWEST_REQUESTS ||
		    is_crowded(load, peer))
			continue;
		counts[pace_beside(load, peer, direction)]++;
		comparison.peers_latency_us += latency_us(&peer->own, direction);
		peers++;
	}
	if (!peers)
		return comparison;
	comparison.latency_us = latency_us(&load->own, direction);
	comparison.peers_latency_us /= peers;
	comparison.pace = 2 * counts[PACE_VERY_SLOW] >= peers ? PACE_VERY_SLOW
			  : 2 * counts[PACE_USUAL] <= peers   ? PACE_SLOW
							      : PACE_USUAL;
	return comparison;
}

/* By its own figures, as no peer may have any. */
static bool looks_slow(const struct member_load *load, enum direction direction)
{
	return load->own.requests[direction] && service_us(&load->own, direction) >= sound_us(load);
}

bool slow_wants_reads(const struct array *array, const member_load_list *loads,
		      const struct member_load *load)
{
	const struct member *member = load->member;

	if (level_has_parity(array->shape.level) || !level_is_redundant(array->shape.level) ||
	    array_is_syncing(array) || !member_carries_data(member) || member->hung ||
	    load->own.requests[READS] > 2 * FEWEST_REQUESTS)
		return false;

	/* md prefers the leg with the shorter queue, so a slow one may get almost no reads. */
	const bool is_suspect = looks_slow(load, READS) || looks_slow(load, WRITES);

	return list_any(
		other, loads,
		other->own.requests[READS] > 2 * FEWEST_REQUESTS &&
			(member->slowness.is_slow || other->member->slowness.is_slow ||
			 (is_peer(other->member, member) && (is_suspect || looks_slow(other, READS)))));
}

static bool is_writing_much(const struct array *array, const member_load_list *loads)
{
	uint64_t reads = 0, writes = 0;

	list_each (load, loads) {
		reads += load->own.sectors[READS];
		writes += load->own.sectors[WRITES];
	}
	return 3 * writes / MAX(shape_copies(&array->shape), 1) >= 2 * reads;
}

/* Under heavy writes, a disk's own housekeeping holds up all requests for a minute or two. */
static uint64_t weight(enum pace pace, bool may_be_housekeeping)
{
	return pace == PACE_SLOW ? 1 : may_be_housekeeping ? 2 : 14;
}

static void weigh(struct slow_track *track, struct comparison comparison, enum direction direction,
		  bool may_be_housekeeping, uint64_t credit_ms)
{
	uint64_t *evidence = &track->evidence_ms[direction];

	if (comparison.pace == PACE_USUAL)
		*evidence -= MIN(*evidence, 2 * weight(PACE_VERY_SLOW, false) * credit_ms);
	else
		*evidence += weight(comparison.pace, may_be_housekeeping) * credit_ms;
	if (*evidence >= ALARM_MS)
		*track = (struct slow_track){ .is_slow = true,
					      .direction = direction,
					      .found = comparison,
					      .recoveries = track->recoveries };
}

/* A steered member's few reads wait in no queue, so they can seem as quick as those of a busy peer. */
static bool only_seems_usual(struct slow_track *track, const member_load_list *loads,
			     const struct member_load *load)
{
	const enum direction direction = track->direction;
	const uint64_t service = service_us(&load->own, direction);

	track->worst_us = MAX(track->worst_us, service);
	return service >= LEAST_LATENCY_US && 2 * service > track->worst_us &&
	       list_any(peer, loads,
			is_peer(load->member, peer->member) &&
				peer->own.requests[direction] >= FEWEST_REQUESTS &&
				service >= 2 * service_us(&peer->own, direction));
}

/* A disk that keeps up only while it is spared the reads must do so for longer each time. */
static void await_recovery(struct slow_track *track, enum pace pace, uint64_t credit_ms)
{
	track->usual_ms = pace == PACE_USUAL ? track->usual_ms + credit_ms : 0;
	if (track->usual_ms >= RECOVERY_MS << MIN(track->recoveries, MOST_DOUBLINGS))
		*track = (struct slow_track){ .recoveries = track->recoveries + 1 };
}

void slow_track_add(struct slow_track *track, const struct array *array, const member_load_list *loads,
		    const struct member_load *load, uint64_t window_ms)
{
	const uint64_t busy_ms = MIN(MAX(load->own.busy_ms, SHORTEST_CREDIT_MS), LONGEST_CREDIT_MS);
	const uint64_t credit_ms = MIN(window_ms, busy_ms);
	const uint64_t unjudged_ms = TAKE(track->unjudged_ms);
	const bool is_writing = load->own.requests[WRITES] && is_writing_much(array, loads);

	track->stall_ms = is_writing && load->own.busy_ms >= LEAST_WRITING_MS
				  ? HOUSEKEEPING_MS
				  : track->stall_ms - MIN(track->stall_ms, window_ms);
	track->unknown_ms += window_ms - credit_ms;
	if (track->unknown_ms >= FORGET_MS)
		memset(track->evidence_ms, 0, sizeof(track->evidence_ms));
	track->unknown_ms += credit_ms;
	for (enum direction direction = READS; direction < DIRECTIONS; direction++) {
		const struct comparison comparison = slow_compare(array, loads, load, direction);

		/* Our own reads will tell in the next window whether this one counts. */
		if (comparison.pace == PACE_UNKNOWN && direction == READS && !array_is_syncing(array) &&
		    looks_slow(load, READS))
			track->unjudged_ms = credit_ms;
		if (comparison.pace == PACE_UNKNOWN)
			continue;
		track->unknown_ms = 0;
		if (!track->is_slow)
			weigh(track, comparison, direction,
			      direction == WRITES || is_writing ||
				      (track->stall_ms && looks_slow(load, WRITES)),
			      credit_ms + (direction == READS ? unjudged_ms : 0));
		else if (direction == track->direction)
			await_recovery(track, comparison.pace,
				       credit_ms / (only_seems_usual(track, loads, load) ? DOUBT : 1));
	}
}
