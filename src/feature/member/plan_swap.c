#include "member/plan_swap.h"

#include "base/units.h"
#include "member/plan.h"
#include "model/drive.h"

bool array_is_of_partitions(const struct array *array, const struct disk *lost)
{
	size_t working = 0, partitions = 0;

	list_each (member, &array->members) {
		working += member_carries_data(member);
		partitions += member_carries_data(member) && disk_is_partition(&member->disk);
	}
	return partitions && (lost ? disk_is_partition(lost) : partitions == working);
}

static bool can_rebuild(const struct array *array)
{
	return array->state > ARRAY_READ_ONLY && array->metadata == METADATA_NATIVE && !array->broken &&
	       array_redundancy(array, NULL) >= 0;
}

static bool is_leaving(const struct swap_purpose *purpose, const struct array *array,
		       const struct member *member)
{
	if (member == purpose->leaving || (purpose->emptied && member->disk.whole == purpose->emptied))
		return true;
	if (!member_is_out(member) && !member->disk.gone)
		return false;
	return purpose->lost ? disks_share_drive(&member->disk, purpose->lost)
			     : member->disk.gone && slots_wanting_a_disk(array);
}

/* An empty slot whose disk is not known may have had the same one. */
static bool lost_the_disk(const struct swap_purpose *purpose, const struct array *array)
{
	list_each (vacancy, &array->vacancies)
		if (!purpose->lost || !vacancy->last_disk.path[0] ||
		    disks_share_drive(&vacancy->last_disk, purpose->lost))
			return slots_wanting_a_disk(array) > 0;
	return false;
}

bool swap_concerns(const struct swap_purpose *purpose, const struct array *array)
{
	bool has_leaver = false;

	if (array == purpose->array)
		return true;
	if (array->state == ARRAY_INACTIVE || !level_is_redundant(array->shape.level))
		return false;
	list_each (member, &array->members) {
		/* If it cannot be moved, the old disk is still needed, and that must not go unsaid. */
		if (is_leaving(purpose, array, member) && member_carries_data(member))
			return true;
		has_leaver |= is_leaving(purpose, array, member);
	}
	if (!purpose->lost && !purpose->emptied && !slots_wanting_a_disk(purpose->array))
		return false;
	return can_rebuild(array) && (has_leaver || lost_the_disk(purpose, array));
}

static bool is_placed(const placement_list *placements, const struct array *array,
		      const struct member *leaving)
{
	return list_any(placement, placements,
			placement->array == array && (!leaving || placement->leaving == leaving));
}

void swap_offer(const struct swap_purpose *purpose, const struct array *array, uint64_t start_bytes,
		placement_list *placements)
{
	const struct member *leaving = NULL;

	if (list_any(placement, placements, placement->start_bytes == start_bytes))
		return;
	list_each (member, &array->members)
		if (is_leaving(purpose, array, member) && !is_placed(placements, array, member) &&
		    (!leaving || BYTES(member->disk.start_sector) == start_bytes))
			leaving = member;
	if (swap_concerns(purpose, array) && !is_placed(placements, array, leaving))
		*list_add(placements) = (struct swap_place){ start_bytes, array, leaving };
}

int array_check_rebuildable(const struct array *array, struct error *err)
{
	const struct strbuf name = printable(array->name);

	TRY(array_check_changeable(array, err));
	if (!can_rebuild(array))
		return with_hint(error_refuse(err, code_name(CODE_ARRAY_FAILED),
					      "%s is %s, and can take no new member", name.text,
					      array->state == ARRAY_READ_ONLY ? "read-only" : "failed"),
				 err, "Look at it first: mdkeep status %s", array_word(array).text);
	return 0;
}

static int check_placement(const struct swap_place *placement, struct error *err)
{
	const struct array *array = placement->array;
	const struct strbuf name = printable(array->name);

	TRY(array_check_rebuildable(array, err));
	if (!placement->leaving || !member_carries_data(placement->leaving))
		return 0;
	if (array->reshaping)
		return with_hint(error_busy(err, "%s is being reshaped", name.text), err,
				 "Wait for it: mdkeep wait %s", array_word(array).text);
	/* After a restart, the survivor often has the name that the dead disk had. */
	if (array_empty_slots(array))
		return with_hint(
			error_refuse(err, code_name(CODE_DEGRADED), "%s works, and %s lacks another disk",
				     disk_label(&placement->leaving->disk).text, name.text),
			err, "Replace the absent one first: mdkeep add %s NEW-DISK", array_word(array).text);
	return 0;
}

static void describe_partition(const struct swap_facts *facts, const struct partition *partition,
			       struct plan *plan)
{
	const struct strbuf start = size_text(partition->start_bytes);

	list_each (placement, &facts->placements) {
		if (placement->start_bytes != partition->start_bytes)
			continue;
		finding_add(&plan->notes, "partition", NULL, "The partition at %s then joins %s.", start.text,
			    printable(placement->array->name).text);
		return;
	}
	if (partition->use != PARTITION_CONTAINER)
		finding_add(&plan->notes, "partition-empty", NULL,
			    "The partition at %s stays empty: no running array with redundancy needs it.",
			    start.text);
}

int plan_swap_table(const struct swap_facts *facts, const struct overwrite *rules, struct plan *plan,
		    struct error *err)
{
	const struct strbuf label = disk_label(&facts->device->disk);

	list_each (placement, &facts->placements)
		TRY(check_placement(placement, err));
	TRY(plan_clear_disk(facts->device, rules, plan, err));
	plan_begin(plan, "replace", "Partition %s like %s", label.text, disk_label(facts->model).text);
	step_describe(plan_table(plan, facts->device, &facts->table),
		      "Write the partition table to %s, with new identifiers", label.text);
	list_each (partition, &facts->table.partitions)
		describe_partition(facts, partition, plan);
	list_each (array, facts->arrays)
		if (swap_concerns(&facts->purpose, array) && !is_placed(&facts->placements, array, NULL) &&
		    facts->purpose.lost)
			finding_add(&plan->warnings, "not-served",
				    strbuf("mdkeep add %s NEW-DISK", array_word(array).text).text,
				    "%s gets no partition, as %s has none in it.",
				    printable(array->name).text, disk_label(facts->model).text);
	return 0;
}
