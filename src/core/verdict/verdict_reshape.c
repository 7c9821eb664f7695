/* The verdict on a reshape that cannot go on. */
#include "verdict/verdict.h"

static struct strbuf blockers_text(const struct array *array)
{
	list_each (member, &array->members)
		if (member->blocks_reshape)
			return disk_label(&member->disk);
	return strbuf("a member");
}

struct strbuf verdict_reshape_command(const struct array *array)
{
	if (array->has_moved_loss)
		return strbuf(
			"mdkeep stop %s && mdkeep mdadm --assemble %s --uuid %s --update force-no-bbl --run",
			array_word(array).text, shell_word(array_path(array)).text,
			uuid_text(&array->uuid).text);
	if (array->stops_before_loss)
		return strbuf("mdkeep grow %s --revert", array_word(array).text);
	if (array->blockage == BLOCKAGE_BAD_SECTOR)
		return strbuf("mdkeep wait %s", array_word(array).text);
	return (struct strbuf){ 0 };
}

void verdict_judge_reshape(const struct array *array, struct verdict *verdict)
{
	static const char restart[] =
		"The array cannot be stopped, and only a restart of the machine frees it. "
		"If the shutdown hangs at its end, reset the machine.";
	const struct strbuf command = verdict_reshape_command(array);

	if (array->damage.owed_shift)
		verdict_add_fault(verdict, "rewrite-owed",
				  strbuf("mdkeep wait %s", array_word(array).text).text,
				  "Its reshape left out some writes near a bad sector. Waiting for it as "
				  "root makes them.");
	if (array->has_moved_loss)
		verdict_add_fault(
			verdict, "reshape-stuck", command.text,
			"Its reshape has passed data that no member could give, and is held before the bad "
			"blocks that are left, on which the kernel would hang. Unmount it and drop the "
			"bad-block lists.");
	else if (array->stops_before_loss)
		verdict_add_fault(
			verdict, "reshape-stuck", command.text,
			"Its reshape is held before data that no member can give, on which the kernel "
			"would hang. Unmount it and revert the reshape; then deal with the disks.");
	else if (array->blockage == BLOCKAGE_BAD_SECTOR)
		verdict_add_fault(
			verdict, "reshape-stuck", command.text,
			"Its reshape is stuck at a bad sector of %s. The other members hold that data, so "
			"waiting for it as root gets it past.",
			blockers_text(array).text);
	else if (array->blockage == BLOCKAGE_UNREADABLE)
		verdict_add_fault(
			verdict, "reshape-stuck", "",
			"Its reshape is stuck at a bad sector of %s, whose data no other member can give. "
			"%s Afterwards the array can be used, with its reshape held before that sector.",
			blockers_text(array).text, restart);
	else if (array->blockage == BLOCKAGE_FAILED)
		verdict_add_fault(
			verdict, "reshape-stuck", "",
			"The kernel is stuck in its reshape. %s Reconnect the disks, and after the restart "
			"run: mdkeep rescue %s",
			restart, uuid_text(&array->uuid).text);
}
