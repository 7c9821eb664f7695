#include "pool/op.h"

#include "block/disk.h"
#include "block/stack.h"
#include "model/nested.h"

/* From sysfs alone, so that no disk is woken. */
static struct sliced_disk measure(const struct disk *whole)
{
	AUTO(layers_free) layer_list partitions = stack_above(whole->name, STACK_NEXT);
	uint64_t end = 0, start, size;

	list_each (partition, &partitions)
		if (parse_u64(stack_attribute(partition->name, "start").text, &start) &&
		    parse_u64(stack_attribute(partition->name, "size").text, &size))
			end = MAX(end, start + size);
	return sliced_disk(BYTES(whole->sectors), BYTES(end ?: whole->sectors));
}

static uint64_t room_to_grow(const struct report *report, const struct array *pool)
{
	AUTO(slicing_free) struct slicing slicing = { .redundancy = pool_redundancy(&pool->uuid) };
	AUTO(disk_list_free) disk_list disks = { 0 };
	struct disk whole;

	list_each (tier, &report->arrays) {
		list_each (member, &tier->array.members) {
			if (!array_is_group_of(&tier->array, pool) || !member_carries_data(member))
				continue;
			if (!list_any(disk, &disks, disk->number == member->disk.whole) &&
			    disk_by_number(member->disk.whole, &whole)) {
				*list_add(&disks) = whole;
				*list_add(&slicing.disks) = measure(&whole);
			}
			list_each (disk, &disks)
				if (disk->number == member->disk.whole)
					slicing.disks.items[disk - disks.items].has |=
						TIER_BIT(pool_tier(&tier->array.uuid));
			slicing.slice_bytes[pool_tier(&tier->array.uuid)] =
				BYTES(disk_bare(&member->disk).sectors);
		}
	}

	const uint64_t now = slicing_capacity(&slicing);

	slicing_extend(&slicing);
	return slicing_capacity(&slicing) - now;
}

void pool_add_to_report(struct report *report)
{
	report_add_pools(report, tier_is_held, job_has_record);
	list_each (entry, &report->arrays) {
		const struct array *pool = &entry->array;
		struct strbuf problem;

		if (!uuid_is_pool(&pool->uuid))
			continue;

		const enum job_state state = job_state_of(pool, NULL, &problem);
		const struct strbuf resume = strbuf("mdkeep grow %s --continue", array_word(pool).text);
		const uint64_t room = state == JOB_NONE && entry->verdict.health == HEALTH_OK
					      ? room_to_grow(report, pool)
					      : 0;

		if (state == JOB_BLOCKED)
			finding_add(&entry->verdict.notices, "grow-blocked", resume.text,
				    "Its grow has stalled: %s.", printable(problem.text).text);
		else if (state != JOB_NONE && job_has_record(&pool->uuid))
			finding_add(&entry->verdict.notices,
				    state == JOB_RUNNING ? "grow-pending" : "grow-stalled",
				    state == JOB_RUNNING ? NULL : resume.text, "%s",
				    state == JOB_RUNNING ? "It is growing, one tier at a time."
							 : "Its grow has stalled, as no helper is running.");
		if (room)
			finding_add(&entry->verdict.notices, "could-grow",
				    strbuf("mdkeep grow %s --size max", array_word(pool).text).text,
				    "Its disks have room for about %s more.", size_text(room).text);
	}
}
