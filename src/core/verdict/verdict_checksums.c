/* The verdict on checksums, and on the corruption that they have found. */
#include "verdict/verdict.h"

#include "base/units.h"
#include "model/checksums.h"

void verdict_judge_corruption(const struct array *array, const struct member *member, struct verdict *verdict)
{
	const struct checksum_errors *errors = &member->checksum_errors;

	if (!errors->count && !errors->unscrubbed && !member_stays_corrupt(member))
		return;

	const struct strbuf label = disk_label(&member->disk);
	const bool can_scrub = level_is_redundant(array->shape.level) && member_carries_data(member) &&
			       !array_missing_slots(array) && !array->reshaping && !verdict->lost_sectors;
	const struct strbuf scrub = can_scrub ? strbuf("mdkeep scrub start %s --wait", array_word(array).text)
					      : (struct strbuf){ 0 };

	if (member_stays_corrupt(member) && !member_needs_patrol(array, member))
		verdict_add_fault(verdict, "corrupt", scrub.text,
				  "%s has %s of corrupt data that has not been repaired.", label.text,
				  size_text(BYTES(member->uncorrected_reads)).text);
	else if (errors->unscrubbed && can_scrub && array->sync.action != SYNC_CHECK)
		verdict_add_fault(verdict, "checksum-errors", scrub.text,
				  "%s has returned corrupt data (%" PRIu64
				  " checksum error%s). A read repairs only "
				  "what it touches, so there may be more.",
				  label.text, errors->unscrubbed, plural(errors->unscrubbed));
	else if (errors->count)
		finding_add(&verdict->notices, "checksum-errors", NULL,
			    "%s has had %" PRIu64 " checksum error%s. If more come, check its cable and the "
			    "machine's memory, or replace it.",
			    label.text, errors->count, plural(errors->count));
}

void verdict_judge_checksums(const struct array *array, struct verdict *verdict)
{
	const enum checksum_mode mode = array_checksums(array);
	const struct member *least = array_least_checked(array);
	const size_t unlike = mode ? array_count_unlike(array, mode) : 0;

	if (least)
		finding_add(&verdict->notices, "checksums-pending", NULL,
			    "Checksums are still being computed: %d%% done. Reads of the rest are not "
			    "verified yet.",
			    (int)(100 - divide_up(100 * least->unchecked_sectors, least->disk.sectors)));
	if (unlike)
		finding_add(&verdict->notices, "checksums-mixed", NULL,
			    "%zu of its disks %s no checksums, or those of another mode.", unlike,
			    unlike == 1 ? "has" : "have");
}
