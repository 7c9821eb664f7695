#include "predict/sys_meter.h"

#include "os/clock.h"

struct meter *meter_of(meter_list *meters, dev_t number)
{
	struct meter *meter = list_find(each, meters, each->number == number) ?: list_add(meters);

	meter->number = number;
	return meter;
}

/* A disk under several volumes, or an array that is a member, is asked for more than once in a round. */
static void advance(struct meter *meter, dev_t base)
{
	if (meter->is_current)
		return;

	const uint64_t now_ms = clock_ms();
	const struct io_counts own = io_counts(meter->number);
	const struct io_counts beneath = base == meter->number ? own : io_counts(base);

	if (meter->read_ms) {
		meter->window_ms = now_ms - meter->read_ms;
		meter->own_window = io_between(&meter->own, &own);
		meter->base_window = io_between(&meter->base, &beneath);
	}
	meter->own = own;
	meter->base = beneath;
	meter->read_ms = now_ms;
	meter->is_current = true;
}

struct io_window meter_read(meter_list *meters, dev_t number)
{
	struct meter *meter = meter_of(meters, number);

	advance(meter, number);
	return meter->own_window;
}

member_load_list meters_read_members(meter_list *meters, const struct array *array)
{
	member_load_list loads = { 0 };

	list_each (member, &array->members) {
		const struct disk *disk = &member->disk;
		struct meter *meter = meter_of(meters, disk->number);

		advance(meter, disk_base_count(disk) == 1 ? disk_base(disk, 0) : disk->number);
		*list_add(&loads) = (struct member_load){ member, meter->own_window, meter->base_window };
	}
	return loads;
}

void member_loads_free(member_load_list *loads)
{
	list_clear(loads);
}

void meters_sweep(meter_list *meters)
{
	for (size_t i = meters->count; i-- > 0;)
		if (!TAKE(meters->items[i].is_current))
			list_remove(meters, i);
}

void meters_free(meter_list *meters)
{
	list_clear(meters);
}
