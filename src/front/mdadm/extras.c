/* The short reports: --query, --examine-bitmap and --examine-badblocks. */
#include "mdadm/report.h"

#include "base/units.h"
#include "engine/gather.h"
#include "mdadm/lookup.h"
#include "mdadm/words.h"
#include "model/container_set.h"

#include <stdio.h>

#define WIDTH 16
#define BITMAP_STALE 2

static void query_array(const char *word, const struct array *array)
{
	const size_t spares = list_sum(size_t, member, &array->members,
				       !member->is_container_only && (member->state == MEMBER_SPARE ||
								      member->state == MEMBER_REBUILDING));

	if (array_is_container(array))
		printf("%s: %s container %zu devices, %zu spare%s. Use mdadm --detail for more detail.\n",
		       word, printable(array->external.format).text, array->members.count,
		       array_count(array, MEMBER_SPARE), plural(array_count(array, MEMBER_SPARE)));
	else if (array->state == ARRAY_INACTIVE)
		printf("%s: is an md device which is not active\n", word);
	else
		printf("%s: %s %s %" PRIu32 " devices, %zu spare%s. Use mdadm --detail for more detail.\n",
		       word, size_in_brief(BYTES(array->sectors), false).text, level_name(array->shape.level),
		       array->new_shape.disks, spares, plural(spares));
}

static void query_member(const char *word, const struct disk *disk, const struct super *super)
{
	AUTO(array_free) struct array array = { 0 };
	const bool exists = gather_array(uuid_text(&super->uuid).text, &array, IGNORED) >= 0;
	const char *activity = !exists                         ? "inactive"
			       : array.state == ARRAY_INACTIVE ? "undetected"
			       : array_member_on(&array, disk) ? "active"
							       : "mismatch";

	printf("%s: device %" PRIu32 " in %" PRIu32
	       " device %s %s %s.  Use mdadm --examine for more detail.\n",
	       word, super->number, super->shape.disks, activity, level_name(super->shape.level),
	       exists ? printable(array_path(&array)).text : "array");
}

static void query_container_disk(const char *word, const struct disk *disk, const struct container *copy)
{
	AUTO(array_free) struct array array = { 0 };
	const bool exists = gather_array(uuid_text(&copy->uuid).text, &array, IGNORED) >= 0;

	printf("%s: device %d in %zu device %s container %s.  Use mdadm --examine for more detail.\n", word,
	       copy->own_disk, copy->disks.count,
	       !exists                         ? "inactive"
	       : array_member_on(&array, disk) ? "active"
					       : "mismatch",
	       exists ? printable(array_path(&array)).text : "array");
}

int report_query(struct session *session, const char *word)
{
	const struct strbuf shown = printable(word);
	AUTO(array_free) struct array array = { 0 };
	AUTO(device_free) struct device device = { 0 };
	const struct super *super = NULL;
	struct error err = { 0 };
	const bool is_array = lookup_array(word, &array, &err) >= 0;

	if (!is_array && !code_is(err.code, CODE_NO_SUCH_ARRAY))
		return report_error(&err);
	if (is_array)
		query_array(shown.text, &array);
	else
		printf("%s: is not an md array\n", shown.text);

	const bool is_member = lookup_member(session->call, word, &device, &super, &err) >= 0;

	if (lookup_container(session->call, &device) && device_container(&device))
		query_container_disk(shown.text, &device.disk, device_container(&device));
	else if (is_member)
		query_member(shown.text, &device.disk, super);
	return EXIT_SUCCESS;
}

static struct strbuf chunk_text(uint64_t bytes)
{
	static const char *const units[] = { "B", "KB", "MB", "GB" };
	size_t unit = 0;

	for (; bytes >= KIB && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= KIB;
	return strbuf("%" PRIu64 " %s", bytes, units[unit]);
}

static void print_bitmap(const struct bitmap_header *header, const struct uuid *uuid, uint64_t dirty)
{
	const uint64_t chunks = bitmap_chunks(header);

	print_field(WIDTH, "Magic", "6d746962");
	print_field(WIDTH, "Version", "%" PRIu32, header->version);
	print_field(WIDTH, "UUID", "%s", uuid_text(uuid).text);
	print_field(WIDTH, "Events", "%" PRIu64, header->events);
	print_field(WIDTH, "Events Cleared", "%" PRIu64, header->events_cleared);
	print_field(WIDTH, "State", "%s",
		    header->state == 0             ? "OK"
		    : header->state & BITMAP_STALE ? "Out of date"
						   : "Unknown");
	print_field(WIDTH, "Chunksize", "%s", chunk_text(header->chunk_bytes).text);
	print_field(WIDTH, "Daemon", "%" PRIu32 "s flush period", header->delay_seconds);
	print_field(WIDTH, "Write Mode", "%s",
		    header->write_behind
			    ? strbuf("Allow write behind, max %" PRIu32, header->write_behind).text
			    : "Normal");
	print_field(WIDTH, "Sync Size", "%" PRIu64 "%s", header->sync_sectors / 2,
		    size_in_brackets(BYTES(header->sync_sectors)).text);
	if (header->nodes) {
		print_field(WIDTH, "Cluster nodes", "%" PRIu32, header->nodes);
		print_field(WIDTH, "Cluster name", "%s", printable(header->cluster_name).text);
	}
	print_field(WIDTH, "Bitmap", "%" PRIu64 " bits (chunks), %" PRIu64 " dirty (%2.1f%%)", chunks, dirty,
		    100.0 * (double)dirty / (double)MAX(chunks, 1));
}

static bool print_bitmap_file(const struct disk *disk)
{
	struct bitmap_header header;
	uint64_t dirty_chunks;

	if (!lookup_bitmap_file(disk, &header, &dirty_chunks))
		return false;
	print_bitmap(&header, &header.uuid, dirty_chunks);
	return true;
}

static int report_problems(const char *word, const struct member_extras *extras)
{
	list_each (problem, &extras->problems)
		complain("%s: %s", word, *problem);
	return extras->problems.count > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int report_container_bitmaps(const char *word, const struct device *device)
{
	const struct container *copy = &device->container->copy;
	int status = EXIT_FAILURE;

	list_each (volume, &copy->volumes) {
		const struct volume_slot *own = list_find(
			slot, &volume->slots, slot->disk != NO_DISK && slot->disk == copy->own_disk);
		AUTO(member_extras_free) struct member_extras extras = { 0 };

		if (!own || volume->consistency != CONSISTENCY_BITMAP)
			continue;
		extras = gather_volume_bitmap(&device->disk, volume, own);
		if (report_problems(word, &extras) != EXIT_SUCCESS)
			return EXIT_FAILURE;
		print_field(WIDTH, "Filename", "%s", printable(word).text);
		print_bitmap(&extras.bitmap, &volume->uuid, extras.dirty_chunks);
		status = EXIT_SUCCESS;
	}
	if (status != EXIT_SUCCESS)
		complain(copy->format == CONTAINER_DDF ? "No bitmap possible with ddf metadata"
						       : "no volume has a bitmap on this disk");
	return status;
}

int report_bitmap(struct session *session, const char *word)
{
	AUTO(device_free) struct device device = { 0 };
	AUTO(member_extras_free) struct member_extras extras = { 0 };
	struct error err = { 0 };

	if (lookup_device(word, &device, &err) < 0)
		return report_error(&err);

	if (lookup_container(session->call, &device))
		return report_container_bitmaps(word, &device);

	const struct found_super *found = lookup_super(session->call, &device);

	if (found && found->verdict != SUPER_DAMAGED)
		extras = gather_extras(&device.disk, &found->super);
	if (found && !extras.has_bitmap) {
		if (report_problems(word, &extras) == EXIT_SUCCESS)
			complain("%s is a member with no bitmap", word);
		return EXIT_FAILURE;
	}
	print_field(WIDTH, "Filename", "%s", printable(word).text);
	if (found) {
		/* A 0.90 array's UUID is shown in another byte order than it is stored in. */
		const struct uuid stored = super_kernel_uuid(&found->super);

		print_bitmap(&extras.bitmap,
			     uuid_equal(&stored, &extras.bitmap.uuid) ? &found->super.uuid
								      : &extras.bitmap.uuid,
			     extras.dirty_chunks);
		return EXIT_SUCCESS;
	}
	if (print_bitmap_file(&device.disk))
		return EXIT_SUCCESS;
	print_field(WIDTH, "Magic", "00000000");
	print_field(WIDTH, "Version", "0");
	complain("%s holds no bitmap. Those of an array are on its members.", word);
	return EXIT_FAILURE;
}

static int report_container_bad_blocks(const char *shown, const struct container *copy)
{
	const extent_list *blocks =
		copy->own_disk == NO_DISK ? NULL : &copy->disks.items[copy->own_disk].bad_blocks;

	if (copy->format == CONTAINER_DDF) {
		complain("ddf metadata does not support badblocks");
		return EXIT_FAILURE;
	}
	if (!blocks || !blocks->count) {
		printf("No bad-blocks list configured on %s\n", shown);
		return EXIT_SUCCESS;
	}
	printf("Bad-blocks on %s:\n", shown);
	list_each (bad, blocks)
		printf("%20" PRIu64 " for %" PRIu64 " sectors\n", bad->start, bad->length);
	return EXIT_SUCCESS;
}

int report_bad_blocks(struct session *session, const char *word)
{
	AUTO(device_free) struct device device = { 0 };
	const struct strbuf shown = printable(word);
	const struct super *super = NULL;
	struct error err = { 0 };

	const int result = lookup_member(session->call, word, &device, &super, &err);

	if (lookup_container(session->call, &device) && device_container(&device))
		return report_container_bad_blocks(shown.text, device_container(&device));
	if (result < 0)
		return report_error(&err);
	if (super->version == SUPER_0_90) {
		complain("0.90 metadata does not support badblocks");
		return EXIT_FAILURE;
	}

	AUTO(member_extras_free) struct member_extras extras = gather_extras(&device.disk, super);

	if (super->bad_log_offset == 0)
		printf("No bad-blocks list configured on %s\n", shown.text);
	else if (!(super->features & FEATURE_BAD_BLOCKS))
		printf("Bad-blocks list is empty in %s\n", shown.text);
	else
		printf("Bad-blocks on %s:\n", shown.text);
	list_each (bad, &extras.bad_blocks)
		printf("%20" PRIu64 " for %" PRIu64 " sectors\n", bad->start, bad->length);
	return report_problems(word, &extras);
}
