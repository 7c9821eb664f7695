#include "member/op_swap_gather.h"

#include "base/units.h"
#include "block/block.h"
#include "block/disk.h"
#include "block/partitions.h"
#include "block/probe.h"
#include "engine/gather.h"
#include "model/drive.h"

void swap_free(struct swap *swap)
{
	arrays_free(&swap->arrays);
	device_free(&swap->device);
	partition_table_free(&swap->facts.table);
	list_clear(&swap->facts.placements);
}

/* A member that was failed and removed is still known by its superblock. */
static bool held_member(const struct disk *disk, const struct array *array, struct disk *partition)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };

	block_list_partitions(disk->name, &paths);
	(void)gather_devices(&paths, PROBE_SUPERS, &devices, IGNORED);
	list_each (device, &devices)
		if (device_super(device, &array->uuid)) {
			*partition = device->disk;
			return true;
		}
	return false;
}

/* The partition of the old disk that the word leads to, if the word names that whole disk. */
static bool names_old_disk(const struct array *array, const char *word, struct disk *partition)
{
	const struct disk *named = partition_named(array, word);
	struct disk disk;

	/* The name of a disk that has gone may be another's now. */
	if ((!named || named->gone) && strchr(word, '/') && disk_by_path(word, &disk, IGNORED) == 0 &&
	    held_member(&disk, array, partition))
		return true;
	if (named)
		*partition = *named;
	return named;
}

static const struct disk *vacancy_named(const struct array *array, const char *word)
{
	uint32_t slot = UINT32_MAX;

	(void)parse_u32(after_prefix(word, "slot:") ?: word, &slot);
	list_each (vacancy, &array->vacancies)
		if (vacancy->last_disk.path[0] &&
		    (vacancy->slot == (int)slot || streq(word, vacancy->last_disk.path) ||
		     streq(word, vacancy->last_disk.name) || streq(word, vacancy->last_disk.stable_path) ||
		     streq(word, vacancy->last_disk.serial)))
			return &vacancy->last_disk;
	return NULL;
}

/* The purpose may point into the storage. */
static int find_purpose(const struct array *array, const struct swap_request *request, struct disk *storage,
			struct swap_purpose *purpose, struct error *err)
{
	AUTO(losses_free) loss_list losses = array_losses(array);
	const bool names_disk = request->old && names_old_disk(array, request->old, storage);

	*purpose = (struct swap_purpose){ .array = array };
	if (names_disk) {
		purpose->lost = storage;
	} else if (request->old) {
		TRY(gather_member(array, request->old, &purpose->leaving, err));
		purpose->lost =
			purpose->leaving ? &purpose->leaving->disk : vacancy_named(array, request->old);
	} else if (losses.count) {
		purpose->lost = losses.items[0];
	}
	if ((names_disk || request->whole_disk) && purpose->lost && !purpose->lost->gone)
		purpose->emptied = purpose->lost->whole;
	return 0;
}

bool swap_is_meant(const struct swap_request *request)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(device_free) struct device device = { 0 };
	struct swap_purpose purpose;
	struct disk storage, partition;

	if (request->whole_disk)
		return true;
	if (request->options->mode == ADD_JOURNAL || disk_by_path(request->path, &device.disk, IGNORED) < 0 ||
	    !disk_can_be_partitioned(&device.disk) || gather_array(request->array, &array, IGNORED) < 0 ||
	    array.metadata == METADATA_EXTERNAL || !level_is_redundant(array.shape.level) ||
	    array_member_on(&array, &device.disk) ||
	    find_purpose(&array, request, &storage, &purpose, IGNORED) < 0)
		return false;
	if (held_member(&device.disk, &array, &partition))
		return true;
	if (purpose.leaving && purpose.leaving->last_slot == NO_SLOT &&
	    array.consistency == CONSISTENCY_JOURNAL)
		return false;
	if (request->options->mode == ADD_RE_ADD ||
	    (!purpose.emptied && !array_is_of_partitions(&array, purpose.lost)))
		return false;
	/* A former member goes back as it is. */
	probe_supers(&device, 1);
	return !device_super(&device, &array.uuid);
}

static int copy_from(const struct disk *model, struct swap *swap, struct error *err)
{
	const struct disk *target = &swap->device.disk;
	const struct table_change change = { .origin = TABLE_COPY, .disk_bytes = BYTES(target->sectors) };

	if (model->block_bytes != target->block_bytes)
		return error_refuse(err, code_name(CODE_MIXED_BLOCKS),
				    "%s has %" PRIu32 "-byte blocks, and %s has %" PRIu32,
				    disk_label(target).text, target->block_bytes, disk_label(model).text,
				    model->block_bytes);
	swap->model = *model;
	partition_table_free(&swap->facts.table);
	if (table_edit(model, &change, &swap->facts.table, err) < 0)
		return error_prefix(err, "%s cannot be the model for %s", disk_label(model).text,
				    disk_label(target).text);
	return 0;
}

static const struct array *array_of(const array_list *arrays, const struct disk *partition)
{
	AUTO(device_free) struct device device = { .disk = *partition };

	list_each (array, arrays)
		if (array_member_on(array, partition))
			return array;
	probe_supers(&device, 1);
	return list_find(array, arrays, device_super(&device, &array->uuid));
}

static void find_placements(struct swap *swap)
{
	list_clear(&swap->facts.placements);
	list_each (partition, &swap->facts.table.partitions) {
		struct disk disk;
		const struct array *array = partition_at(&swap->model, partition->start_bytes, &disk)
						    ? array_of(&swap->arrays, &disk)
						    : NULL;

		if (array)
			swap_offer(&swap->facts.purpose, array, partition->start_bytes,
				   &swap->facts.placements);
	}
}

/* A disk that works is its own best model. One that has failed may not answer, so it comes last. */
static disk_list list_models(const struct swap *swap)
{
	const struct swap_purpose *purpose = &swap->facts.purpose;
	const bool old_is_first = purpose->emptied || (purpose->leaving && !member_is_out(purpose->leaving));
	const struct member *old = purpose->lost ? array_member_on(purpose->array, purpose->lost) : NULL;
	const bool old_answers = swap->old.number && !(old && old->hung);
	disk_list models = { 0 };
	struct disk twin;

	if (old_answers && old_is_first)
		*list_add(&models) = swap->old;
	list_each (member, &purpose->array->members)
		if (member_carries_data(member) && !member->hung && disk_is_partition(&member->disk) &&
		    member->disk.whole != swap->old.number && disk_by_number(member->disk.whole, &twin))
			*list_add(&models) = twin;
	if (old_answers && !old_is_first)
		*list_add(&models) = swap->old;
	return models;
}

/* Takes the table that fits the new disk and serves the most arrays. */
static int choose_table(struct swap *swap, struct error *err)
{
	AUTO(disk_list_free) disk_list models = list_models(swap);
	const struct disk *best = NULL;
	size_t claims = 0, most = 0;

	list_each (array, &swap->arrays)
		claims += swap_concerns(&swap->facts.purpose, array);
	error_set(err, ERROR_REFUSED, code_name(CODE_NO_TABLE),
		  "no member of %s lies on a partitioned disk that works",
		  printable(swap->facts.purpose.array->name).text);
	list_each (model, &models) {
		struct error trouble = { 0 };

		if (copy_from(model, swap, &trouble) < 0) {
			if (code_is(err->code, CODE_NO_TABLE))
				*err = trouble;
			/* Another table would leave behind what else lies on the old disk. */
			if (model->number == swap->facts.purpose.emptied &&
			    !code_is(trouble.code, CODE_NO_TABLE))
				break;
			continue;
		}
		find_placements(swap);
		if (swap->facts.placements.count > most) {
			most = swap->facts.placements.count;
			best = model;
		}
		if (most >= claims)
			break;
	}
	if (!best) {
		error_set_hint(
			err,
			"Partition the new disk yourself, and name the partition. To use all of the disk "
			"as one member, add --no-partition.");
		return -EPERM;
	}
	*err = (struct error){ 0 };
	if (swap->model.number != best->number || swap->facts.placements.count != most) {
		TRY(copy_from(best, swap, err));
		find_placements(swap);
	}
	return 0;
}

/* A disk that has come back, or that an earlier run has partitioned, says itself which partition is whose. */
static void find_own_placements(struct swap *swap)
{
	AUTO(strings_free) string_list paths = { 0 };
	struct disk partition;

	block_list_partitions(swap->device.disk.name, &paths);
	/* Of two partitions of one array, the one that is not back yet comes first. */
	for (int pass = 0; pass < 2; pass++) {
		list_each (path, &paths) {
			const struct array *array = disk_by_path(*path, &partition, IGNORED) == 0
							    ? array_of(&swap->arrays, &partition)
							    : NULL;

			if (array && (pass || !array_member_on(array, &partition)))
				swap_offer(&swap->facts.purpose, array, BYTES(partition.start_sector),
					   &swap->facts.placements);
		}
	}
}

static bool has_layout_of_model(const struct swap *swap)
{
	AUTO(strings_free) string_list paths = { 0 };
	struct disk ours, theirs;

	block_list_partitions(swap->device.disk.name, &paths);
	list_each (partition, &swap->facts.table.partitions)
		if (!partition_at(&swap->device.disk, partition->start_bytes, &ours) ||
		    !partition_at(&swap->model, partition->start_bytes, &theirs) ||
		    ours.sectors != theirs.sectors)
			return false;
	return paths.count == swap->facts.table.partitions.count;
}

/* The partitions that hold a member keep it; the others are matched with the model's. */
static int find_layout(const struct swap_request *request, struct swap *swap, struct error *err)
{
	struct disk partition;
	const bool has_own = held_member(&swap->device.disk, swap->facts.purpose.array, &partition);
	const int result = choose_table(swap, err);
	const bool is_alike = result == 0 && has_layout_of_model(swap);
	placement_list alike = TAKE(swap->facts.placements);

	swap->is_ready =
		has_own || (is_alike && (swap->device.holder.text[0] || !request->options->overwrite.wipe));
	if (swap->is_ready)
		find_own_placements(swap);
	list_each (placement, &alike)
		if (is_alike || !swap->is_ready)
			swap_offer(&swap->facts.purpose, placement->array, placement->start_bytes,
				   &swap->facts.placements);
	list_clear(&alike);
	if (!has_own)
		return result;
	*err = (struct error){ 0 };
	return 0;
}

int gather_swap(const struct swap_request *request, struct swap *swap, struct error *err)
{
	AUTO(array_free) struct array named = { 0 };
	const struct disk *target = &swap->device.disk;
	struct swap_purpose *purpose = &swap->facts.purpose;

	TRY(gather_array(request->array, &named, err));
	TRY(array_check_changeable(&named, err));
	TRY(gather_arrays(&swap->arrays, err));
	TRY(gather_device(request->path, PROBE_SAMPLES, &swap->device, err));
	if (!disk_can_be_partitioned(target))
		return error_refuse(err, "not-a-disk", "%s is not a whole disk that the kernel can partition",
				    disk_label(target).text);
	list_each (array, &swap->arrays)
		if (streq(array->node, named.node))
			TRY(find_purpose(array, request, &swap->lost, purpose, err));
	if (!purpose->array)
		return error_fail(err, "stopped", "%s was stopped meanwhile", named.device);
	if (purpose->lost && !purpose->lost->gone && !disk_by_number(purpose->lost->whole, &swap->old))
		swap->old = (struct disk){ 0 };
	swap->facts.arrays = &swap->arrays;
	swap->facts.model = &swap->model;
	swap->facts.device = &swap->device;
	return find_layout(request, swap, err);
}
