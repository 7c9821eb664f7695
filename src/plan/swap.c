#include "plan/swap.h"

#include "base/units.h"
#include "plan/members.h"

#include <ctype.h>

/* "sda1" is of "sda", "nvme0n1p1" of "nvme0n1", and "ata-X-part1" of "ata-X". */
static bool is_partition_name(const char *name, const char *disk)
{
	const char *rest = *disk ? after_prefix(name, disk) : NULL;
	uint32_t number;

	if (!rest)
		return false;
	if (after_prefix(rest, "-part"))
		rest += strlen("-part");
	else if (isdigit((uint8_t)rest[-1]))
		rest = after_prefix(rest, "p");
	return rest && parse_u32(rest, &number);
}

bool names_disk_of(const char *word, const struct disk *partition)
{
	return is_partition_name(partition->name, word) || is_partition_name(partition->path, word) ||
	       is_partition_name(partition->stable_path, word) ||
	       (*word && partition->start_sector && streq(word, partition->serial));
}

static int check_seat(const struct swap_seat *seat, struct error *err)
{
	const struct array *array = seat->array;
	const struct phrase name = printable(array->name);

	TRY(array_check_changeable(array, err));
	if (array->broken || array_redundancy(array, NULL) < 0 || array->state == ARRAY_READ_ONLY)
		return with_hint(error_refuse(err, code_name(CODE_ARRAY_FAILED),
					      "%s is %s, and can take no new member", name.text,
					      array->state == ARRAY_READ_ONLY ? "read-only" : "failed"),
				 err, "Look at it first: mdkeep status %s", array_word(array).text);
	if (!seat->leaving || !member_carries_data(seat->leaving))
		return 0;
	if (array->reshaping)
		return with_hint(error_busy(err, "%s is being reshaped", name.text), err,
				 "Wait for it: mdkeep wait %s", array_word(array).text);
	/* After a restart, the survivor often has the name that the dead disk had. */
	if (array_empty_slots(array))
		return with_hint(
			error_refuse(err, code_name(CODE_DEGRADED), "%s works, and %s lacks another disk",
				     disk_label(&seat->leaving->disk).text, name.text),
			err, "Replace the absent one first: mdkeep replace %s slot:N NEW-DISK --whole-disk",
			array_word(array).text);
	return 0;
}

static void describe_partition(const struct swap_facts *facts, const struct partition *partition,
			       struct plan *plan)
{
	const struct phrase start = size_text(partition->start_bytes);

	list_each (seat, &facts->seats) {
		if (seat->start_bytes != partition->start_bytes)
			continue;
		finding_add(&plan->notes, "partition", NULL, "The partition at %s then joins %s.", start.text,
			    printable(seat->array->name).text);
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
	const struct phrase label = disk_label(&facts->device->disk);
	struct device device = *facts->device;

	list_each (seat, &facts->seats)
		TRY(check_seat(seat, err));
	TRY(contents_check(&device, 1, rules, NULL, err));
	TRY(plan_wipe(&(device_list){ &device, 1, 1 }, &(struct wipe_request){ .everything = true }, plan,
		      err));
	plan_begin(plan, "replace", "Partition %s like %s", label.text, disk_label(facts->model).text);
	list_each (piece, &facts->table.pieces) {
		struct step *step =
			plan_write(plan, &device, piece->offset_bytes, piece->bytes, piece->length);

		if (piece == facts->table.pieces.items)
			step_describe(step, "Write the partition table to %s, with new identifiers",
				      label.text);
	}
	list_each (partition, &facts->table.partitions)
		describe_partition(facts, partition, plan);
	return 0;
}
