/* Making a disk of the boot mirror able to start the machine. */
#include "member/op.h"

#include "engine/gather.h"
#include "member/state_loader.h"
#include "member/sys_loader.h"

static int install(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
		   struct error *err)
{
	const struct disk *disk = argument;

	if (loader_install(disk, err) == 0)
		return loader_settle(disk, err);
	error_add_prefix(err, "%s cannot boot yet", disk_label(disk).text);
	err->kind = ERROR_FAILED;
	if (!err->hint[0])
		error_set_hint(err, "Remove the cause, and then: mdkeep config bootloader %s",
			       shell_word(disk->path).text);
	return -EIO;
}

int op_install_loader(struct context *context, const struct disk *disk, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	plan_loader(disk, firmware_is_uefi(), true, &plan);
	return context_run_with(context, &plan, install, (struct disk[]){ *disk }, err);
}

static int settle(UNUSED struct context *context, UNUSED const struct step *step, void *disk,
		  struct error *err)
{
	return loader_settle(disk, err);
}

int op_bootloader(struct context *context, const char *path, enum loader_wish wish, struct error *err)
{
	AUTO(disk_list_free) disk_list disks = boot_disks();
	AUTO(plan_free) struct plan plan = { 0 };
	struct disk disk;

	TRY(gather_disk(path, &disk, err));
	if (wish == LOADER_DONE) {
		plan_loader_done(&disk, loader_is_owed(&disk), &plan);
		return context_run_with(context, &plan, settle, &disk, err);
	}
	if (!list_any(each, &disks, disk_same(each, &disk)))
		return with_hint(error_refuse(err, "not-a-boot-disk",
					      "/boot does not lie on the whole disk %s",
					      disk_label(&disk).text),
				 err,
				 "To see the disks that it does lie on: lsblk --inverse $(findmnt -no SOURCE "
				 "-T /boot)");
	if (wish == LOADER_ANEW || loader_is_owed(&disk) || !disk_has_loader(&disk))
		return op_install_loader(context, &disk, err);
	plan_loader(&disk, firmware_is_uefi(), false, &plan);
	return context_run(context, &plan, err);
}
