/* Stripe caches: each grows while writes fill it, within one budget, and shrinks when they stop. */
#include "base/units.h"
#include "tune/plan_tuner_parts.h"

#define GROWTH 4
#define GROWING_LOOK_MS 250
#define WRITING_LOOK_MS 1000
#define ENLARGED_LOOK_MS 2000
#define WRITING_LINGER_MS 3000
/* When the budget is short, a cache that has not been full for this long gives way. */
#define CONTESTED_QUIET_MS 10000
#define MOST_IN_FLIGHT_MS 125
#define TRIM_EVERY_MS 500
#define LEAST_QUIET_MS 60000
#define MOST_QUIET_MS 3600000

/* Between the two marks nothing changes, so that what we free does not itself end the pressure. */
#define PRESSED_AVAILABLE_PERCENT 10
#define EASY_AVAILABLE_PERCENT 20
#define PRESSED_STALL_PERCENT 10
#define PRESSURE_LINGER_MS 30000

static void watch_memory(struct tuner *tuner, const struct host_load *host)
{
	const uint64_t available = host->available_bytes * 100 / MAX(host->memory_bytes, 1);

	if (available < PRESSED_AVAILABLE_PERCENT || host->stalled_percent >= PRESSED_STALL_PERCENT)
		tuner->pressed_ms = host->now_ms;
	else if (available >= EASY_AVAILABLE_PERCENT &&
		 host->now_ms - tuner->pressed_ms >= PRESSURE_LINGER_MS)
		tuner->pressed_ms = 0;
}

static uint64_t cache_size(const struct tune_input *input)
{
	return input->load.knobs[KNOB_STRIPE_CACHE].value;
}

static bool is_ours_to_size(const struct tuning *tuning)
{
	const struct array *array = tuning->input->array;

	/* Resizing marks the array as written to, and a frozen array is being prepared for something. */
	return tuning_may_set(tuning, KNOB_STRIPE_CACHE) && !array->frozen && !array->broken;
}

static void start_calm(struct cache_control *cache, uint64_t now)
{
	cache->calm_ms = now;
	cache->peak = 0;
}

static void want_more(struct cache_control *cache, uint64_t size, uint64_t now)
{
	/* A cache that was soon needed again is kept for longer the next time. */
	if (cache->shrunk_ms && now - TAKE(cache->shrunk_ms) < GROWTH * cache->quiet_ms)
		cache->quiet_ms = MIN(GROWTH * cache->quiet_ms, MOST_QUIET_MS);
	cache->wanted = MAX(cache->wanted, GROWTH * size);
	cache->saturated_ms = now;
	start_calm(cache, now);
}

static void watch_demand(const struct tuning *tuning)
{
	const struct array_load *load = &tuning->input->load;
	struct cache_control *cache = &tuning->state->cache;
	const uint64_t now = tuning->host->now_ms;
	const uint64_t size = cache_size(tuning->input);
	const bool writing = tuning->state->seen_ms && load->writes != tuning->state->writes;
	/* A sync that runs freely fills any cache, and gains nothing from a larger one. */
	const bool syncing = sync_is_running(&tuning->input->array->sync) && load->stripes_active > 0 &&
			     !tuning->state->sync.limit;
	const uint64_t active = writing && !syncing ? load->stripes_active : 0;

	cache->quiet_ms = cache->quiet_ms ?: LEAST_QUIET_MS;
	if (writing || load->stripes_active)
		cache->written_ms = now;
	cache->peak = MAX(cache->peak, active);
	if (active >= size / 2) {
		want_more(cache, size, now);
	} else if (cache->peak > size / (2 * GROWTH)) {
		start_calm(cache, now);
	} else if (cache->wanted > DEFAULT_STRIPES && now - cache->calm_ms >= cache->quiet_ms) {
		cache->wanted = round_up(GROWTH * cache->peak, DEFAULT_STRIPES);
		cache->shrunk_ms = now;
		start_calm(cache, now);
	}
}

static struct cache_claim claim_of(const struct tuning *tuning, bool pressed)
{
	const struct tune_input *input = tuning->input;
	struct cache_control *cache = &tuning->state->cache;
	const uint64_t size = cache_size(input);
	struct cache_claim claim = { stripe_bytes(input->array, tuning->host), size, size, 0 };

	if (!is_ours_to_size(tuning))
		return claim;
	watch_demand(tuning);
	cache->wanted =
		pressed || input->policy.off ? 0 : MIN(cache->wanted, stripes_most(input, tuning->host));
	claim.least = stripes_least(input->array, tuning->host);
	claim.wanted = MAX(cache->wanted, claim.least);
	return claim;
}

static struct strbuf resizing_reason(const struct tuning *tuning, const struct cache_claim *claim,
				     bool pressed)
{
	const struct tune_input *input = tuning->input;

	if (claim->granted > cache_size(input))
		return strbuf("writes fill the cache, which now takes %s",
			      size_text(claim->granted * claim->entry_bytes).text);
	if (input->policy.off)
		return strbuf("tuning has ended");
	if (pressed)
		return strbuf("memory is short");
	if (claim->granted < claim->wanted || cache_size(input) > stripes_most(input, tuning->host))
		return strbuf("the budget has no room for more");
	return strbuf("writes no longer need it");
}

static void resize(const struct tuning *tuning, const struct cache_claim *claim, bool pressed)
{
	const struct strbuf why = resizing_reason(tuning, claim, pressed);

	if (claim->granted == DEFAULT_STRIPES)
		tuning_restore(tuning, KNOB_STRIPE_CACHE, why.text);
	else
		tuning_set(tuning, KNOB_STRIPE_CACHE, claim->granted, why.text);
}

/* The kernel keeps enlarging the cache of a long sync, and applications wait behind all of it. */
static void trim(const struct tuning *tuning)
{
	const struct sync_control *sync = &tuning->state->sync;
	struct cache_control *cache = &tuning->state->cache;
	const uint64_t most = sync->disk_speed * KIB * MOST_IN_FLIGHT_MS / 1000 / tuning->host->page_bytes;

	if (sync->action == SYNC_IDLE || sync->limit || !most || tuning->input->array->reshaping ||
	    !is_ours_to_size(tuning) || tuning->host->now_ms - cache->trimmed_ms < TRIM_EVERY_MS ||
	    tuning->input->load.stripes_active <= MAX(most, cache_size(tuning->input) * 3 / 2))
		return;
	cache->trimmed_ms = tuning->host->now_ms;
	tuning_trim(tuning);
}

static void plan_next_look(const struct tuning *tuning, const struct cache_claim *claim)
{
	const struct cache_control *cache = &tuning->state->cache;

	if (!is_ours_to_size(tuning) || tuning->input->policy.off)
		return;
	if (claim->granted > cache_size(tuning->input))
		decision_look_within(tuning->decision, GROWING_LOOK_MS);
	else if (cache->written_ms && tuning->host->now_ms - cache->written_ms < WRITING_LINGER_MS)
		decision_look_within(tuning->decision, WRITING_LOOK_MS);
	else if (claim->granted > claim->least)
		decision_look_within(tuning->decision, ENLARGED_LOOK_MS);
	else
		tuning->decision->awaits_writes = true;
}

/* The budget, less what would leave the machine short. */
static uint64_t room_for_caches(const struct tune_scene *scene, const struct cache_claim *claims)
{
	const struct host_load *host = &scene->host;
	const uint64_t reserve = host->memory_bytes / 100 * EASY_AVAILABLE_PERCENT;
	uint64_t room = host->available_bytes - MIN(reserve, host->available_bytes);

	for (size_t i = 0; i < scene->arrays.count; i++)
		room += cache_size(&scene->arrays.items[i]) * claims[i].entry_bytes;
	return MIN(room, budget_bytes(&scene->cache_budget, host));
}

static void settle_contest(struct tuner *tuner, struct cache_claim *claims, uint64_t room, uint64_t now)
{
	bool contested = false;

	cache_share(claims, tuner->arrays.count, room);
	for (size_t i = 0; i < tuner->arrays.count; i++)
		contested |= claims[i].granted < claims[i].wanted &&
			     tuner->arrays.items[i].cache.saturated_ms == now;
	for (size_t i = 0; i < tuner->arrays.count && contested; i++) {
		struct cache_control *cache = &tuner->arrays.items[i].cache;

		if (now - MAX(cache->saturated_ms, cache->written_ms) >= CONTESTED_QUIET_MS) {
			cache->wanted = 0;
			claims[i].wanted = claims[i].least;
		}
	}
	if (contested)
		cache_share(claims, tuner->arrays.count, room);
}

void tune_caches(struct tuner *tuner, const struct tune_scene *scene, struct tune_decision *decision)
{
	const size_t count = scene->arrays.count;
	AUTO_FREE struct tuning *tunings = xalloc(count, sizeof(*tunings));
	AUTO_FREE struct cache_claim *claims = xalloc(count, sizeof(*claims));

	watch_memory(tuner, &scene->host);
	for (size_t i = 0; i < count; i++) {
		tunings[i] = (struct tuning){ &scene->host, &scene->arrays.items[i], &tuner->arrays.items[i],
					      decision };
		claims[i] = claim_of(&tunings[i], tuner->pressed_ms);
	}
	settle_contest(tuner, claims, room_for_caches(scene, claims), scene->host.now_ms);
	/* Shrinking comes first, so that the sum never passes the budget. */
	for (size_t i = 0; i < count; i++)
		if (claims[i].granted < cache_size(tunings[i].input))
			resize(&tunings[i], &claims[i], tuner->pressed_ms);
	for (size_t i = 0; i < count; i++) {
		const uint64_t size = cache_size(tunings[i].input);

		/* Free memory is never quite steady, and small steps are not worth following it. */
		if (claims[i].granted > size && claims[i].granted < MIN(claims[i].wanted, size + size / 4))
			claims[i].granted = size;
		if (claims[i].granted > size && tunings[i].state->cache.wanted)
			resize(&tunings[i], &claims[i], tuner->pressed_ms);
		else
			claims[i].granted = MIN(claims[i].granted, size);
		if (claims[i].granted == size)
			trim(&tunings[i]);
		plan_next_look(&tunings[i], &claims[i]);
	}
}
