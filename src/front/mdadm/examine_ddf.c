/* --examine of DDF metadata, in mdadm's words. */
#include "mdadm/report.h"

#include "format/ddf.h"
#include "mdadm/words.h"

#include <stdio.h>
#include <time.h>

#define WIDTH 15
#define NO_STRIP 0xff

static void print_guid(const char *label, const uint8_t *guid, bool has_time)
{
	const time_t created = (time_t)ddf_get(guid, VOLUME_ROW_CREATED) + DDF_EPOCH;
	size_t length = DDF_GUID_BYTES;
	char when[32] = "";
	struct tm local;

	printf("%*s : ", WIDTH, label);
	for (size_t i = 0; i < DDF_GUID_BYTES; i++)
		printf("%s%02X", i && i % 4 == 0 ? ":" : "", guid[i]);
	while (length && guid[length - 1] == ' ')
		length--;
	printf("\n%*s(", WIDTH + 3, "");
	for (size_t i = 0; i < length && guid[i] >= ' ' && guid[i] <= '~'; i++)
		putchar(guid[i]);
	if (has_time && localtime_r(&created, &local))
		strftime(when, sizeof(when), " %m/%d/%Y %T", &local);
	/* The year has two digits. */
	printf("%.7s%s)\n", when, when[0] ? when + 9 : "");
}

static const char *level_word(uint64_t level)
{
	static const char *const words[] = {
		[0] = "RAID0",     [1] = "RAID1",     [3] = "RAID3",      [4] = "RAID4",
		[5] = "RAID5",     [6] = "RAID6",     [0x0f] = "JBOD",    [0x11] = "RAID1E",
		[0x15] = "RAID5E", [0x1f] = "CONCAT", [0x25] = "RAID5EE",
	};

	return (level < ARRAY_SIZE(words) ? words[level] : NULL) ?: "-unknown-";
}

#define volume_field(label, index, ...)                                                                      \
	print_field(WIDTH + 1, strbuf("%s[%" PRIu32 "]", label, index).text, __VA_ARGS__)

static void print_members(const struct ddf *ddf, uint32_t index, const uint8_t *record)
{
	AUTO(text_free) struct text members = { 0 };

	for (uint32_t member = 0; member < ddf_record_members(record); member++) {
		const struct ddf_slot slot = ddf_slot(ddf, record, member);
		const int disk = slot.is_pending ? NO_DISK : ddf_find_reference(ddf, slot.reference);

		text_add(&members, member ? " " : "");
		if (disk == NO_DISK)
			text_add(&members, "--");
		else
			text_addf(&members, "%" PRIu32 "@%" PRIu64 "K", ddf->rows.items[disk],
				  slot.start / 2);
	}
	volume_field("Raid Devices", index, "%" PRIu32 " (%s)", ddf_record_members(record),
		     text_string(&members));
}

static void print_record(const struct ddf *ddf, uint32_t index, const uint8_t *record)
{
	static const char *const second_levels[] = { "Striped", "Mirrored", "Concat", "Spanned" };
	const uint64_t strip = ddf_get(record, RECORD_STRIP), second = ddf_get(record, RECORD_SECOND_LEVEL);

	print_members(ddf, index, record);
	if (strip != NO_STRIP)
		volume_field("Chunk Size", index, "%" PRIu64 " sectors",
			     strip < 64 ? UINT64_C(1) << strip : 0);
	volume_field("Raid Level", index, "%s", level_word(ddf_get(record, RECORD_LEVEL)));
	if (ddf_get(record, RECORD_GROUPS) != 1) {
		volume_field("  Secondary Position", index, "%" PRIu64 " of %" PRIu64,
			     ddf_get(record, RECORD_GROUP), ddf_get(record, RECORD_GROUPS));
		volume_field("  Secondary Level", index, "%s",
			     second < ARRAY_SIZE(second_levels) ? second_levels[second] : "-unknown-");
	}
	volume_field("Device Size", index, "%" PRIu64, ddf_get(record, RECORD_USED_SECTORS) / 2);
	volume_field("Array Size", index, "%" PRIu64, ddf_get(record, RECORD_SECTORS) / 2);
}

static void print_volume(const struct ddf *ddf, const struct volume *volume)
{
	static const char *const states[] = { "Optimal", "Degraded",          "Deleted",    "Missing",
					      "Failed",  "Partially Optimal", "-reserved-", "-reserved-" };
	static const char *const inits[] = { "Not Initialised", "QuickInit in Progress", "Fully Initialised",
					     "*UNKNOWN*" };
	static const char *const access[] = { "Read/Write", "Reserved", "Read Only", "Blocked (no access)" };
	const uint32_t index = volume->index;
	const uint8_t *row = ddf_row(ddf, DDF_VOLUMES, index);
	const uint64_t state = ddf_get(row, VOLUME_ROW_STATE), init = ddf_get(row, VOLUME_ROW_INIT);

	putchar('\n');
	print_guid(strbuf("      VD GUID[%" PRIu32 "]", index).text, row, true);
	volume_field("unit", index, "%" PRIu64, ddf_get(row, VOLUME_ROW_NUMBER));
	volume_field("state", index, "%s, %s%sConsistent", states[state & DDF_HEALTH_MASK],
		     state & DDF_RESHAPING ? "Morphing, " : "", state & DDF_DIRTY ? "Not " : "");
	volume_field("init state", index, "%s", inits[init & DDF_INIT_MASK]);
	volume_field("access", index, "%s", access[init >> 6]);
	volume_field("Name", index, "%s",
		     printable(strbuf("%.*s", VOLUME_NAME_BYTES, (const char *)row + VOLUME_ROW_NAME_AT).text)
			     .text);
	list_each (record, &ddf->records)
		if (ddf_record_is_of(record->bytes, row))
			print_record(ddf, index, record->bytes);
}

static void print_disk(const struct ddf *ddf, int disk, const char *path)
{
	const uint8_t *row = ddf_disk_row(ddf, disk);
	const uint64_t type = ddf_get(row, DISK_ROW_TYPE), state = ddf_get(row, DISK_ROW_STATE);

	printf("       %3" PRIu32 "    %08" PRIx32 "  %8" PRIu64 "K %-15s %s%s%s%s%s/%s%s%s%s%s%s%s\n",
	       ddf->rows.items[disk], ddf_reference(ddf, disk), ddf_get(row, DISK_ROW_SECTORS) / 2, path,
	       type & DDF_IN_VOLUME ? "active" : "", type & DDF_GLOBAL_SPARE ? "Global-Spare" : "",
	       type & DDF_ASSIGNED_SPARE ? "spare" : "", type & DDF_FOREIGN ? ", foreign" : "",
	       type & DDF_PASS_THROUGH ? "pass-through" : "", state & DDF_ONLINE ? "Online" : "Offline",
	       state & DDF_FAILED ? ", Failed" : "", state & DDF_REBUILDING ? ", Rebuilding" : "",
	       state & DDF_IN_TRANSITION ? ", in-transition" : "",
	       state & DDF_SMART_ERRORS ? ", SMART-errors" : "",
	       state & DDF_READ_ERRORS ? ", Unrecovered-Read-Errors" : "",
	       state & DDF_MISSING ? ", Missing" : "");
}

void print_ddf(const struct container *container, const struct container_set *set, const char *path)
{
	const struct ddf *ddf = container->codec;

	print_field(WIDTH, "Magic", "%08" PRIx32, DDF_MAGIC_HEADER);
	print_field(WIDTH, "Version", "%s",
		    printable(strbuf("%.8s", (const char *)ddf->header + HEADER_REVISION_AT).text).text);
	print_guid("Controller GUID", ddf->shared[DDF_CONTROLLER] + DDF_GUID_AT, false);
	print_guid("Container GUID", ddf->header + DDF_GUID_AT, true);
	print_field(WIDTH, "Seq", "%08" PRIx64, container->generation);
	print_field(WIDTH, "Redundant hdr", "%s", ddf_has_secondary(ddf->header) ? "yes" : "no");
	print_field(WIDTH, "Virtual Disks", "%zu", container->volumes.count);
	list_each (volume, &container->volumes)
		print_volume(ddf, volume);
	if (container->volumes.count)
		putchar('\n');
	print_field(WIDTH, "Physical Disks", "%" PRIu32, ddf_table_rows(ddf, DDF_DISKS));
	puts("      Number    RefNo      Size       Device      Type/State");
	for (int disk = 0; (size_t)disk < container->disks.count; disk++) {
		const struct device *device = set ? container_set_device(set, disk) : NULL;

		print_disk(ddf, disk,
			   printable(device                        ? device->disk.path
				     : disk == container->own_disk ? path
								   : "")
				   .text);
	}
}
