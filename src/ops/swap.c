#include "ops/swap.h"

#include "base/units.h"
#include "ops/gather.h"
#include "plan/swap.h"
#include "sys/block.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/probe.h"

#define PARTITION_PATIENCE_MS 10000

struct swap {
	array_list arrays;
	struct disk old; /* its number is 0 if it is gone */
	struct disk model;
	struct device device;
	struct swap_facts facts;
};

static void swap_free(struct swap *swap)
{
	arrays_free(&swap->arrays);
	device_free(&swap->device);
	table_copy_free(&swap->facts.table);
	list_clear(&swap->facts.seats);
}

/* The array's partition, present or remembered, on the disk that the word names. */
static const struct disk *partition_named(const struct array *array, const char *word)
{
	struct error ignored;
	struct disk disk = { 0 };
	const bool is_present = strchr(word, '/') && disk_by_path(word, &disk, &ignored) == 0;

	list_each (member, &array->members)
		if (!member->disk.gone && member->disk.number != member->disk.whole &&
		    (is_present ? member->disk.whole == disk.number : names_disk_of(word, &member->disk)))
			return &member->disk;
	list_each (member, &array->members)
		if (member->disk.gone && names_disk_of(word, &member->disk))
			return &member->disk;
	list_each (vacancy, &array->vacancies)
		if (names_disk_of(word, &vacancy->last_disk))
			return &vacancy->last_disk;
	return NULL;
}

static bool partition_at(const struct disk *disk, uint64_t start_bytes, struct disk *partition)
{
	AUTO(strings_free) string_list paths = { 0 };
	struct error ignored;

	block_list_partitions(disk->name, &paths);
	list_each (path, &paths)
		if (disk_by_path(*path, partition, &ignored) == 0 &&
		    BYTES(partition->start_sector) == start_bytes)
			return true;
	return false;
}

/* A member that was failed and removed is still known by its superblock. */
static bool held_member(const struct disk *disk, const struct array *array)
{
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	struct error ignored;

	block_list_partitions(disk->name, &paths);
	(void)gather_devices(&paths, PROBE_SUPERS, &devices, &ignored);
	list_each (device, &devices)
		if (device_super(device, &array->uuid))
			return true;
	return false;
}

bool swap_is_meant(const struct swap_request *request)
{
	AUTO(array_free) struct array array = { 0 };
	struct error ignored;
	struct disk disk;

	if (gather_array(request->array, &array, &ignored) < 0 ||
	    disk_by_path(request->path, &disk, &ignored) < 0 || disk.number != disk.whole ||
	    array_member_on(&array, &disk))
		return false;
	return partition_named(&array, request->old) ||
	       (strchr(request->old, '/') && disk_by_path(request->old, &disk, &ignored) == 0 &&
		held_member(&disk, &array));
}

static int find_old(const struct array *array, const char *word, struct disk *old, struct error *err)
{
	const struct disk *partition = partition_named(array, word);
	const struct member *member = NULL;

	if (strchr(word, '/') && disk_by_path(word, old, err) == 0 && held_member(old, array))
		return 0;
	*old = (struct disk){ 0 };
	if (!partition)
		TRY(gather_member(array, word, &member, err));
	partition = member ? &member->disk : partition;
	if (partition && !partition->gone && !disk_by_number(partition->whole, old))
		*old = (struct disk){ 0 };
	return 0;
}

static int read_disk(const void *disk, uint64_t offset_bytes, void *buffer, size_t length)
{
	return probe_read(disk, offset_bytes, buffer, length);
}

static int copy_from(const struct disk *model, struct swap *swap, struct error *err)
{
	const struct disk *target = &swap->device.disk;
	struct table_source source = { read_disk, model, model->block_bytes, BYTES(target->sectors), { 0 } };

	if (model->block_bytes != target->block_bytes)
		return error_refuse(err, code_name(CODE_MIXED_BLOCKS),
				    "%s has %" PRIu32 "-byte blocks, and %s has %" PRIu32,
				    disk_label(target).text, target->block_bytes, disk_label(model).text,
				    model->block_bytes);
	swap->model = *model;
	table_copy_free(&swap->facts.table);
	TRY(random_fill(source.random, sizeof(source.random), err));
	if (table_copy(&source, &swap->facts.table, err) < 0)
		return error_prefix(err, "%s cannot be the model for %s", disk_label(model).text,
				    disk_label(target).text);
	return 0;
}

static int copy_table(const struct array *array, struct swap *swap, struct error *err)
{
	int result = with_hint(error_refuse(err, code_name(CODE_NO_TABLE),
					    "no member of %s lies on a partitioned disk that works",
					    printable(array->name).text),
			       err, "Partition the new disk yourself, and replace one member at a time.");
	struct disk twin;

	if (swap->old.number)
		result = copy_from(&swap->old, swap, err);
	list_each (member, &array->members)
		if (result < 0 && code_is(err->code, CODE_NO_TABLE) && member_carries_data(member) &&
		    member->disk.number != member->disk.whole && disk_by_number(member->disk.whole, &twin))
			result = copy_from(&twin, swap, err);
	if (result == 0)
		*err = (struct error){ 0 };
	return result;
}

static const struct array *array_of(const array_list *arrays, const struct disk *partition)
{
	AUTO(device_free) struct device device = { .disk = *partition };

	list_each (array, arrays)
		if (array_member_on(array, partition))
			return array;
	probe_supers(&device, 1);
	list_each (array, arrays)
		if (device_super(&device, &array->uuid))
			return array;
	return NULL;
}

static const struct member *leaver(const struct swap *swap, const struct array *array, uint64_t start_bytes)
{
	const bool same_layout = swap->model.number == swap->old.number;

	list_each (member, &array->members)
		if (swap->old.number
			    ? !member->disk.gone && member->disk.whole == swap->old.number &&
				      (!same_layout || BYTES(member->disk.start_sector) == start_bytes)
			    : member->disk.gone)
			return member;
	return NULL;
}

static void find_seats(struct swap *swap)
{
	list_each (partition, &swap->facts.table.partitions) {
		struct disk disk;
		const struct array *array = partition_at(&swap->model, partition->start_bytes, &disk)
						    ? array_of(&swap->arrays, &disk)
						    : NULL;

		if (!array || !level_is_redundant(array->shape.level))
			continue;

		const struct swap_seat seat = { partition->start_bytes, array,
						leaver(swap, array, partition->start_bytes) };

		if (seat.leaving || array_empty_slots(array))
			*list_add(&swap->facts.seats) = seat;
	}
}

static int take_seat(struct context *context, const struct swap *swap, const struct swap_seat *seat,
		     const struct add_options *options, struct error *err)
{
	struct patience patience = patience_for(PARTITION_PATIENCE_MS);
	struct disk partition;

	while (!partition_at(&swap->device.disk, seat->start_bytes, &partition))
		if (!patience_wait(&patience))
			return error_fail(err, "no-partition",
					  "the kernel does not show the new partition for %s",
					  printable(seat->array->name).text);
	if (seat->leaving)
		return op_replace(context, seat->array->node, seat->leaving->disk.name, partition.path,
				  options, err);
	return op_add(context, seat->array->node, partition.path, options, err);
}

static void advise_boot_loader(struct context *context, const struct swap *swap)
{
	const struct phrase disk = shell_word(swap->device.disk.path);
	struct disk efi;

	list_each (partition, &swap->facts.table.partitions) {
		if (partition->use != PARTITION_EFI ||
		    !partition_at(&swap->device.disk, partition->start_bytes, &efi))
			continue;

		bool is_mirrored = false;

		list_each (seat, &swap->facts.seats)
			is_mirrored |= seat->start_bytes == partition->start_bytes;
		context_notice(context, "boot-loader",
			       is_mirrored ? "grub-install --removable --no-nvram"
					   : phrase("mkfs.vfat -F32 %s && mount %s /mnt && grub-install "
						    "--efi-directory=/mnt && umount /mnt",
						    efi.path, efi.path)
						     .text,
			       "The new disk cannot boot yet. Install the boot loader, and see that "
			       "/etc/fstab names no EFI "
			       "partition of the old disk.");
		return;
	}
	context_notice(context, "boot-loader", phrase("grub-install %s", disk.text).text,
		       "If the old disk could boot the machine, give the new one the boot loader too.");
}

static int gather_swap(const struct swap_request *request, struct swap *swap, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	const struct disk *target = &swap->device.disk;

	TRY(gather_array(request->array, &array, err));
	TRY(gather_arrays(&swap->arrays, err));
	TRY(gather_device(request->path, PROBE_DEEP, &swap->device, err));
	TRY(contents_check_usable(&swap->device, err));
	if (target->number != target->whole || after_prefix(target->name, "dm-"))
		return error_refuse(err, "not-a-disk", "%s is not a whole disk that the kernel can partition",
				    disk_label(target).text);
	TRY(find_old(&array, request->old, &swap->old, err));
	TRY(copy_table(&array, swap, err));
	swap->facts.model = &swap->model;
	swap->facts.device = &swap->device;
	find_seats(swap);
	if (!swap->facts.seats.count)
		return error_refuse(err, "no-such-member", "no running array needs a partition of %s",
				    shell_word(request->old).text);
	return 0;
}

int op_swap(struct context *context, const struct swap_request *request, string_list *nodes,
	    struct error *err)
{
	AUTO(turn_end) struct turn turn = { 0 };
	AUTO(swap_free) struct swap swap = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	int result = 0;

	TRY(turn_begin(context, &turn, err));
	TRY(gather_swap(request, &swap, err));
	TRY(plan_swap_table(&swap.facts, &request->options->overwrite, &plan, err));

	/* udevd answers a write to a whole disk by dropping its partitions and finding them again. */
	UNUSED AUTO_CLOSE int udev_fd = context->dry_run ? -1 : block_hold_off_udev(&swap.device.disk);

	TRY(context_run(context, &plan, err));
	if (context->dry_run)
		return 0;
	list_each (seat, &swap.facts.seats) {
		struct error trouble = { 0 };

		if (take_seat(context, &swap, seat, request->options, &trouble) == 0) {
			strings_add(nodes, seat->array->node);
			continue;
		}
		context_failure(context, &trouble);
		result = with_hint(
			error_fail(err, "partly-done", "%s is partitioned, but %s did not take its partition",
				   disk_label(&swap.device.disk).text, printable(seat->array->name).text),
			err, "Mend the cause, then: mdkeep add %s PARTITION", array_word(seat->array).text);
	}
	advise_boot_loader(context, &swap);
	return result;
}
