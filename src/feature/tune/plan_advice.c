#include "tune/plan_advice.h"

#include "base/units.h"

#define USEFUL_STRIPES 8192
#define USEFUL_CHUNKS 16
#define RESHAPE_CHUNKS 4
#define STRIPE_STEP 64

#define MOST_THREADS 8
#define WIDE_ARRAY_DISKS 8

#define KERNEL_READ_AHEAD_BYTES (128 * KIB)
#define DISK_READ_AHEAD_BYTES MIB
#define MOST_READ_AHEAD_BYTES (32 * MIB)

void tune_scene_free(struct tune_scene *scene)
{
	list_each (input, &scene->arrays)
		list_clear(&input->load.disks);
	list_clear(&scene->arrays);
}

struct speed_bounds speed_bounds(const struct host_load *host, const struct tune_policy *policy)
{
	struct speed_bounds bounds = {
		.least = policy->sync_min
				 ?: host->sync_min != DEFAULT_SYNC_MIN ? host->sync_min
								       : 0,
		.most = policy->sync_max
				?: host->sync_max != DEFAULT_SYNC_MAX ? host->sync_max
								      : UNLIMITED_SYNC,
	};

	/* As in the kernel the minimum wins, unless the maximum is the policy's own. */
	bounds.most = MAX(policy->sync_max ?: MAX(bounds.most, bounds.least), 1);
	bounds.least = MIN(bounds.least, bounds.most);
	return bounds;
}

uint64_t budget_bytes(const struct budget *budget, const struct host_load *host)
{
	return budget->bytes ?: host->memory_bytes / 1000 * budget->per_mille;
}

uint64_t stripe_bytes(const struct array *array, const struct host_load *host)
{
	return MAX(array_slots(array), 1) * host->page_bytes;
}

static uint64_t stripes_per_chunk(const struct array *array, const struct host_load *host)
{
	return BYTES(MAX(array->shape.chunk_sectors, array->new_shape.chunk_sectors)) / host->page_bytes;
}

uint64_t stripes_least(const struct array *array, const struct host_load *host)
{
	const uint64_t needed = array->reshaping ? RESHAPE_CHUNKS * stripes_per_chunk(array, host) : 0;

	return MIN(MAX(needed, DEFAULT_STRIPES), KERNEL_MOST_STRIPES);
}

uint64_t stripes_most(const struct tune_input *input, const struct host_load *host)
{
	const uint64_t useful = MAX(USEFUL_STRIPES, USEFUL_CHUNKS * stripes_per_chunk(input->array, host));
	const uint64_t allowed =
		budget_bytes(&input->policy.cache_budget, host) / stripe_bytes(input->array, host);
	const uint64_t most = round_down(MIN(MIN(useful, allowed), KERNEL_MOST_STRIPES), STRIPE_STEP);

	return MAX(most, stripes_least(input->array, host));
}

static uint64_t grant_at(const struct cache_claim *claim, uint64_t share_bytes)
{
	const uint64_t share = round_down(share_bytes / claim->entry_bytes, STRIPE_STEP);

	return MAX(claim->least, MIN(claim->wanted, share));
}

void cache_share(struct cache_claim *claims, size_t count, uint64_t budget_bytes)
{
	uint64_t fits = 0;

	for (uint64_t too_much = budget_bytes + 1; too_much - fits > 1;) {
		const uint64_t share = fits + (too_much - fits) / 2;
		uint64_t sum = 0;

		for (size_t i = 0; i < count; i++)
			sum += grant_at(&claims[i], share) * claims[i].entry_bytes;
		if (sum <= budget_bytes)
			fits = share;
		else
			too_much = share;
	}
	for (size_t i = 0; i < count; i++)
		claims[i].granted = grant_at(&claims[i], fits);
}

static bool has_spinning_disk(const struct array *array)
{
	return list_any(member, &array->members,
			member->disk.rotational && member->slot != NO_SLOT && !member->write_mostly);
}

struct advice advise_threads(const struct array *array, const struct host_load *host)
{
	if (host->cpus < 2)
		return (struct advice){ 0, strbuf("with one processor, more threads gain nothing") };
	if (!has_spinning_disk(array))
		return (struct advice){ MIN(MAX(host->cpus / 2, 2), MOST_THREADS),
					strbuf("solid-state disks outrun one thread, and there are %" PRIu32
					       " processors",
					       host->cpus) };
	if (array->shape.disks >= WIDE_ARRAY_DISKS && host->cpus >= 4)
		return (struct advice){ 2, strbuf("%" PRIu32 " spinning disks together can outrun one thread",
						  array->shape.disks) };
	return (struct advice){ 0,
				strbuf("one thread keeps up with these disks, and keeps writes in order") };
}

struct advice advise_read_ahead(const struct array *array)
{
	const struct shape *shape = &array->shape;
	const bool striped = level_is_striped(shape->level) && shape->chunk_sectors;
	const uint64_t disks = striped ? MAX(shape_data_disks(shape), 1) : 1;
	const uint64_t stripe = striped ? disks * BYTES(shape->chunk_sectors) : KERNEL_READ_AHEAD_BYTES;

	if (!has_spinning_disk(array))
		return (struct advice){ 0, strbuf("solid-state disks need no more than the kernel gives") };
	return (struct advice){ MIN(round_up(disks * DISK_READ_AHEAD_BYTES, stripe), MOST_READ_AHEAD_BYTES) /
					KIB,
				strbuf("a spinning disk should read at least %s for each seek",
				       size_text(DISK_READ_AHEAD_BYTES).text) };
}

static void advise_speeds(const struct tune_input *input, const struct host_load *host,
			  struct advice advice[KNOBS])
{
	const struct tune_policy *policy = &input->policy;
	const struct speed_bounds bounds = speed_bounds(host, policy);

	advice[KNOB_SYNC_MIN].value = bounds.least ?: MIN(DEFAULT_SYNC_MIN, bounds.most);
	advice[KNOB_SYNC_MIN].why =
		strbuf("%s", policy->sync_min ? "set in mdkeep.conf"
			     : bounds.least   ? "set by the sysctl dev.raid.speed_limit_min"
					      : "a sync never yields below it, so keep it low");
	advice[KNOB_SYNC_MAX].value = bounds.most;
	advice[KNOB_SYNC_MAX].why =
		strbuf("%s", policy->sync_max                ? "set in mdkeep.conf"
			     : bounds.most != UNLIMITED_SYNC ? "set by the sysctl dev.raid.speed_limit_max"
							     : "the disks should limit an idle array's sync");
}

struct advice (*advise_all(const struct tune_scene *scene))[KNOBS]
{
	const struct host_load *host = &scene->host;
	const uint64_t budget = budget_bytes(&scene->cache_budget, host);
	struct advice(*all)[KNOBS] = xalloc(scene->arrays.count, sizeof(*all));
	AUTO_FREE struct cache_claim *claims = xalloc(scene->arrays.count, sizeof(*claims));

	for (size_t i = 0; i < scene->arrays.count; i++) {
		const struct tune_input *input = &scene->arrays.items[i];

		claims[i].entry_bytes = stripe_bytes(input->array, host);
		if (input->load.knobs[KNOB_STRIPE_CACHE].exists) {
			claims[i].least = stripes_least(input->array, host);
			claims[i].wanted = stripes_most(input, host);
		}
	}
	cache_share(claims, scene->arrays.count, budget);
	for (size_t i = 0; i < scene->arrays.count; i++) {
		const struct tune_input *input = &scene->arrays.items[i];
		struct advice *read_ahead = &all[i][KNOB_READ_AHEAD];

		advise_speeds(input, host, all[i]);
		all[i][KNOB_STRIPE_CACHE] = (struct advice){
			claims[i].granted,
			strbuf("more writes fill whole stripes; takes %s of the %s for all arrays",
			       size_text(claims[i].granted * claims[i].entry_bytes).text,
			       size_text(budget).text),
		};
		all[i][KNOB_GROUP_THREADS] = advise_threads(input->array, host);
		*read_ahead = advise_read_ahead(input->array);
		read_ahead->value = MAX(read_ahead->value, input->load.knobs[KNOB_READ_AHEAD].value);
	}
	return all;
}
