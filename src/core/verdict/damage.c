#include "verdict/damage.h"

#include "base/units.h"

struct mismatch_reading mismatch_read(enum level level, enum sync_action action, uint64_t sectors)
{
	const struct strbuf size = size_text(BYTES(sectors));

	/* A resync counts what it is there to fix. */
	if (!sectors || (action != SYNC_CHECK && action != SYNC_REPAIR))
		return (struct mismatch_reading){ 0 };
	if (action == SYNC_REPAIR)
		return (struct mismatch_reading){
			false, code_name(CODE_MISMATCH_REPAIRED),
			strbuf("The kernel's repair made the members agree in %s. It does not look for the "
			       "right data, so what lies there may be wrong.",
			       size.text)
		};
	if (level_has_parity(level))
		return (struct mismatch_reading){
			true, "parity-mismatch",
			strbuf("Parity does not match the data in %s. That is damage: data there is wrong "
			       "now, or will be after a rebuild.",
			       size.text)
		};
	return (struct mismatch_reading){
		false, "mirror-mismatch",
		strbuf("The copies differ within %s. On a mirror that is often harmless: swap and direct I/O "
		       "can leave different bytes in space that nobody reads.",
		       size.text)
	};
}

struct mismatch_reading damage_read(const struct array *array)
{
	const struct damage *damage = &array->damage;
	const enum level level = array->shape.level;

	if (damage->mismatch_sectors && level_has_parity(level))
		return mismatch_read(level, SYNC_CHECK, damage->mismatch_sectors);
	if (damage->mismatch_sectors)
		return (struct mismatch_reading){
			true, code_name(CODE_MIRROR_MISMATCH),
			strbuf("The copies differ in %s that is not known to be free space or swap. That is "
			       "damage: a read there may get the wrong copy.",
			       size_text(BYTES(damage->mismatch_sectors)).text)
		};
	if (damage->doubtful_sectors)
		return (struct mismatch_reading){ true, code_name(CODE_DOUBTFUL_DATA),
						  strbuf("%s of data may be wrong, and no scrub can tell: "
							 "the members were made to agree "
							 "over a mismatch.",
							 size_text(BYTES(damage->doubtful_sectors)).text) };
	if (damage->harmless_sectors && damage->is_located)
		return (struct mismatch_reading){
			false, code_name(CODE_MIRROR_MISMATCH),
			strbuf("The copies differ in %s of free space or swap, which does no harm.",
			       size_text(BYTES(damage->harmless_sectors)).text)
		};
	return mismatch_read(level, SYNC_CHECK, damage->harmless_sectors);
}

struct strbuf damage_rebuild_command(const struct array *array)
{
	const struct member *suspect =
		array->damage.has_suspect ? array_slot_holder(array, array->damage.suspect_slot) : NULL;

	if (!suspect)
		return (struct strbuf){ 0 };

	const struct strbuf word = array_word(array), disk = shell_word(suspect->disk.path);

	/* Without --spare, a bitmap would let it back in with its data as it is. */
	return strbuf("mdkeep fail %s %s && mdkeep add %s %s --spare --wait", word.text, disk.text, word.text,
		      disk.text);
}

struct strbuf damage_next_command(const struct array *array)
{
	if (!array->damage.is_located)
		return strbuf("mdkeep scrub locate %s", array_word(array).text);
	if (array->damage.has_suspect && array->damage.is_widespread)
		return damage_rebuild_command(array);
	return strbuf("mdkeep scrub heal %s%s", array_word(array).text,
		      !array->damage.is_healable    ? " --kernel-repair"
		      : array->damage.is_widespread ? " --partial"
						    : "");
}
