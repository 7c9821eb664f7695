/* A disk that is at fault in several arrays is one fault, with one command. */
#include "verdict/report.h"

#include "model/drive.h"

enum trouble {
	TROUBLE_LOST,
	TROUBLE_RETURNED,
	TROUBLE_HUNG,
	TROUBLE_FAILING,
};

/* One array's part in it. */
struct part {
	struct array_report *entry;
	struct finding *fault;
};

typedef LIST(struct part) part_list;

static enum trouble trouble_of(const struct finding *fault)
{
	if (code_is(fault->code, CODE_MEMBER_RETURNED))
		return TROUBLE_RETURNED;
	if (code_is(fault->code, CODE_SMART_FAILING))
		return TROUBLE_FAILING;
	return code_is(fault->code, CODE_MEMBER_HUNG) ? TROUBLE_HUNG : TROUBLE_LOST;
}

/* What an array that has failed needs, no other does. */
static bool can_merge(const struct array_report *entry, const struct finding *fault)
{
	return fault->disk && !fault->is_merged && entry->verdict.health <= HEALTH_DEGRADED &&
	       (disk_is_partition(fault->disk) || !*disk_own_serial(fault->disk) ||
		array_is_volume(&entry->array));
}

static part_list find_parts(struct report *report, const struct finding *first)
{
	part_list parts = { 0 };

	list_each (entry, &report->arrays)
		list_each (fault, &entry->verdict.faults)
			if (can_merge(entry, fault) && trouble_of(fault) == trouble_of(first) &&
			    disks_share_drive(fault->disk, first->disk))
				*list_add(&parts) = (struct part){ entry, fault };
	return parts;
}

static bool brings_a_disk(const struct finding *fault)
{
	return fault->command && (after_prefix(fault->command, "mdkeep add ") ||
				  after_prefix(fault->command, "mdkeep replace "));
}

/*
 * A whole disk that is given to one array of partitions serves them all, and what is done to a volume's disk
 * is done in its whole container. Other commands are joined.
 */
static char *joint_command(const part_list *parts)
{
	AUTO(strings_free) string_list commands = { 0 };

	list_each (part, parts) {
		if (brings_a_disk(part->fault))
			return xstrdup(part->fault->command);
		if (part->fault->command && !(commands.count && array_is_volume(&part->entry->array)))
			strings_add(&commands, part->fault->command);
	}
	return commands.count ? strings_join(&commands, " && ") : NULL;
}

/* A mapping needs a new device of its own. */
static void share_command(const struct part *part, const char *command)
{
	struct verdict *verdict = &part->entry->verdict;
	struct finding *fault = part->fault;

	if (!fault->command ||
	    (brings_a_disk(fault) && !disk_is_partition(fault->disk) &&
	     !array_is_volume(&part->entry->array)) ||
	    strlen(command) >= sizeof(verdict->command.text))
		return;
	if (streq(verdict->command.text, fault->command))
		verdict->command = strbuf("%s", command);
	free(fault->command);
	fault->command = xstrdup(command);
}

static struct strbuf drive_label(const struct disk *disk)
{
	struct disk drive = *disk;

	if (!disk_is_partition(disk) && disk->serial[0])
		return strbuf("The disk with serial number %s", printable(disk->serial).text);
	STRING_SET(drive.path, drive_path(disk).text);
	return disk_label(&drive);
}

static void merge(struct report *report, const part_list *parts)
{
	const char *const troubles[][2] = {
		[TROUBLE_LOST] = { "disk-lost", "has failed or left" },
		[TROUBLE_RETURNED] = { "disk-returned", "is connected again, but is not back in use" },
		[TROUBLE_HUNG] = { code_name(CODE_DISK_HUNG), "does not answer: I/O to it hangs" },
		[TROUBLE_FAILING] = { code_name(CODE_DISK_FAILING), "expects to fail, by its SMART" },
	};
	const struct finding *first = parts->items[0].fault;
	struct drive_fault *merged = list_add(&report->drives);
	AUTO(strings_free) string_list names = { 0 };

	merged->finding = (struct finding){ .code = troubles[trouble_of(first)][0],
					    .command = joint_command(parts),
					    .disk = first->disk };
	list_each (part, parts) {
		if (!strings_contain(&merged->arrays, part->entry->array.name)) {
			strings_add(&merged->arrays, part->entry->array.name);
			strings_add(&names, printable(part->entry->array.name).text);
		}
		merged->finding.severity = MAX(merged->finding.severity, part->fault->severity);
		part->fault->is_merged = true;
		share_command(part, merged->finding.command);
	}

	AUTO_FREE char *joined = strings_join(&names, ", ");

	merged->finding.message =
		xasprintf("%s %s. That concerns %zu arrays: %s.", drive_label(first->disk).text,
			  troubles[trouble_of(first)][1], names.count, joined);
}

void report_merge_drives(struct report *report)
{
	list_each (entry, &report->arrays) {
		list_each (fault, &entry->verdict.faults) {
			part_list parts =
				can_merge(entry, fault) ? find_parts(report, fault) : (part_list){ 0 };

			if (parts.count && parts.items[parts.count - 1].entry != parts.items[0].entry)
				merge(report, &parts);
			list_clear(&parts);
		}
	}
}
