#include "status/op_top.h"

#include "base/units.h"
#include "md/md.h"
#include "os/clock.h"
#include "status/op.h"

static void forget_sample(struct top *top)
{
	list_each (each, &top->arrays)
		list_clear(&each->members);
	list_clear(&top->arrays);
	report_free(&top->report);
}

/* The earlier sample gives the history, and this one keeps it. */
static struct activity activity_of(struct top *top, const struct top *earlier, dev_t number)
{
	const struct rate_history *old = list_find(each, &earlier->histories, each->number == number);
	struct activity activity = { .window = meter_read(&top->meters, number) };
	struct rate_history *history = list_add(&top->histories);

	activity.window_ms = meter_of(&top->meters, number)->window_ms;
	if (old)
		memcpy(activity.history, old->rates + 1, (TOP_HISTORY - 1) * sizeof(*old->rates));
	activity.history[TOP_HISTORY - 1] =
		1000 * BYTES(window_sectors(&activity.window)) / (activity.window_ms ?: 1);
	history->number = number;
	memcpy(history->rates, activity.history, sizeof(history->rates));
	return activity;
}

static void sample_array(struct top *top, const struct top *earlier, const struct array_report *entry)
{
	const struct array *array = &entry->array;
	AUTO(member_loads_free) member_load_list loads = meters_read_members(&top->meters, array);
	struct top_array *each = list_add(&top->arrays);

	each->entry = entry;
	each->activity = activity_of(top, earlier, array->number);
	list_each (load, &loads) {
		struct activity *activity = list_add(&each->members);

		*activity = activity_of(top, earlier, load->member->disk.number);
		activity->is_outlier = load->member->slowness.is_slow ||
				       slow_compare(array, &loads, load, READS).pace > PACE_USUAL ||
				       slow_compare(array, &loads, load, WRITES).pace > PACE_USUAL;
	}
	if (level_has_parity(array->shape.level) && array->state != ARRAY_INACTIVE) {
		md_get_u64(array->node, "stripe_cache_size", &each->stripes);
		md_get_u64(array->node, "stripe_cache_active", &each->stripes_active);
	}
}

int op_top_sample(struct context *context, const char *word, struct top *top, struct error *err)
{
	struct top earlier = { .histories = TAKE(top->histories) };

	forget_sample(top);

	const int result = op_status_once(context, word, &top->report, err);

	top->time = clock_seconds();
	/* A container and a pool do no I/O of their own. */
	list_each (entry, &top->report.arrays)
		if (result == 0 && !array_is_container(&entry->array) &&
		    (entry->array.number || entry->verdict.health == HEALTH_INACTIVE))
			sample_array(top, &earlier, entry);
	meters_sweep(&top->meters);
	list_clear(&earlier.histories);
	return result;
}

void top_free(struct top *top)
{
	forget_sample(top);
	meters_free(&top->meters);
	list_clear(&top->histories);
}
