/* Partitioning a whole new disk, giving its partitions to their arrays, and making it bootable. */
#include "member/op.h"

#include "block/block.h"
#include "block/disk.h"
#include "block/mounts.h"
#include "block/partitions.h"
#include "block/stack.h"
#include "engine/gather.h"
#include "member/op_swap_gather.h"
#include "member/state_loader.h"
#include "member/sys_loader.h"
#include "model/drive.h"
#include "os/clock.h"
#include "os/file.h"

#define PARTITION_TIMEOUT_MS 10000

static int take_placement(struct context *context, const struct swap *swap,
			  const struct swap_place *placement, const struct add_options *options,
			  struct error *err)
{
	struct backoff backoff = backoff_for(PARTITION_TIMEOUT_MS);
	struct disk partition;

	while (!partition_at(&swap->device.disk, placement->start_bytes, &partition))
		if (!backoff_wait(&backoff))
			return error_fail(err, "no-partition",
					  "the kernel does not show the new partition for %s",
					  printable(placement->array->name).text);
	if (placement->leaving && !disk_same(&placement->leaving->disk, &partition) &&
	    !(placement->leaving->disk.gone && swap->is_ready))
		return op_replace(context, placement->array->node, placement->leaving->disk.name,
				  partition.path, options, err);
	return op_add(context, placement->array->node, partition.path, options, err);
}

static void advise_boot_loader(struct context *context, const struct swap *swap)
{
	const struct strbuf disk = shell_word(swap->device.disk.path);
	struct disk efi;

	list_each (partition, &swap->facts.table.partitions) {
		if (partition->use != PARTITION_EFI ||
		    !partition_at(&swap->device.disk, partition->start_bytes, &efi))
			continue;

		const bool is_mirrored = list_any(placement, &swap->facts.placements,
						  placement->start_bytes == partition->start_bytes);

		context_notice(context, "boot-loader",
			       is_mirrored ? "grub-install --removable --no-nvram"
					   : strbuf("mkfs.vfat -F32 %s && mount %s /mnt && grub-install "
						    "--efi-directory=/mnt && umount /mnt",
						    efi.path, efi.path)
						     .text,
			       "The new disk cannot boot yet. Install the boot loader, and see that "
			       "/etc/fstab names no EFI "
			       "partition of the old disk.");
		return;
	}
	context_notice(context, "boot-loader", strbuf("grub-install %s", disk.text).text,
		       "If the old disk could boot the machine, give the new one the boot loader too.");
}

static int take_placements(struct context *context, const struct swap *swap,
			   const struct add_options *options, string_list *nodes, struct error *err)
{
	int result = 0;

	list_each (placement, &swap->facts.placements) {
		struct error trouble = { 0 };
		struct backoff backoff = backoff_for(PARTITION_TIMEOUT_MS);
		int taken;

		/* udevd may have had the disk all the time, and then drops its partitions for a moment. */
		do
			taken = take_placement(context, swap, placement, options, &trouble);
		while (taken == -ENOENT && code_is(trouble.code, CODE_NO_SUCH_DEVICE) &&
		       backoff_wait(&backoff));

		if (taken == 0) {
			strings_add(nodes, placement->array->node);
			continue;
		}
		/* Nothing has been changed so far. */
		if (swap->is_ready && !nodes->count) {
			*err = trouble;
			return taken;
		}
		context_failure(context, &trouble);
		result = with_hint(error_fail(err, "partly-done",
					      "%s is partitioned, but %s did not take its partition",
					      disk_label(&swap->device.disk).text,
					      printable(placement->array->name).text),
				   err, "Remove the cause, and run the command again.");
	}
	return result;
}

/* The new disk's partition, if that is in the array and the old disk no longer is; else empty. */
static struct strbuf successor_in_place(const struct swap_request *request)
{
	AUTO(array_free) struct array array = { 0 };
	const struct member *member;

	if (!request->old || gather_array(request->array, &array, IGNORED) < 0 || array_empty_slots(&array) ||
	    gather_member(&array, request->old, &member, IGNORED) == 0 ||
	    partition_named(&array, request->old))
		return (struct strbuf){ 0 };

	const struct disk *partition = partition_named(&array, request->path);

	return strbuf("%s", partition ? partition->path : "");
}

static bool replaces_boot_disk(const struct swap *swap)
{
	AUTO(strings_free) string_list devices = path_devices("/boot");

	list_each (placement, &swap->facts.placements)
		if (list_any(device, &devices, stack_rests_on(*device, placement->array->node)))
			return true;
	return false;
}

/* The tools wait for udev's rules, which wait for the lock. */
static int make_bootable(struct context *context, const struct swap *swap, struct lock_scope *scope,
			 struct error *err)
{
	if (context->dry_run || !loader_is_owed(&swap->device.disk))
		return 0;
	lock_scope_end(scope);
	return op_install_loader(context, &swap->device.disk, err);
}

int op_swap(struct context *context, const struct swap_request *request, string_list *nodes,
	    struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(swap_free) struct swap swap = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(lock_scope_begin(context, &scope, err));

	const struct strbuf done = successor_in_place(request);

	if (done.text[0])
		return op_replace(context, request->array, request->old, done.text, request->options, err);
	TRY(gather_swap(request, &swap, err));

	const bool boots = replaces_boot_disk(&swap);

	if (swap.is_ready) {
		if (boots && !context->dry_run && !disk_has_loader(&swap.device.disk))
			TRY(loader_owe(&swap.device.disk, err));
		return take_placements(context, &swap, request->options, nodes, err)
			       ?: make_bootable(context, &swap, &scope, err);
	}
	TRY(plan_swap_table(&swap.facts, &request->options->overwrite, &plan, err));
	if (boots)
		finding_add(
			&plan.notes, "boot-loader", NULL,
			"The machine boots from these arrays, so the new disk then gets the boot loader.");

	/* udevd answers a write to a whole disk by dropping its partitions and finding them again. */
	AUTO_CLOSE int udev_fd =
		context->dry_run ? -1 : block_hold_off_udev(&swap.device.disk, HOLD_FOR_PARTITIONS_MS);

	TRY(context_run(context, &plan, err));
	if (context->dry_run)
		return 0;
	if (boots)
		TRY(loader_owe(&swap.device.disk, err));

	struct add_options options = *request->options;

	options.overwrite.knows_unsigned = true;

	const int result = take_placements(context, &swap, &options, nodes, err);

	close_fd(&udev_fd);
	if (!boots)
		advise_boot_loader(context, &swap);
	return result ?: make_bootable(context, &swap, &scope, err);
}
