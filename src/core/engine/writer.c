#include "engine/writer.h"

#include "base/hash.h"
#include "base/units.h"
#include "block/block.h"
#include "block/mapping.h"
#include "block/probe.h"
#include "block/probe_batch.h"
#include "block/zero.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/undo_log.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAVED_FILE_MODE 0644

struct claim {
	const struct target *target;
	int fd;
	int udev_fd;
	size_t saved;            /* index among the record's devices */
	LIST(uint8_t *) present; /* what each saved block holds by now */
	bool table_changed;
};

/* The whole logical blocks that a step touches. */
struct span {
	uint64_t start;
	size_t length;
};

static struct span span_of(const struct step *step, const struct disk *disk)
{
	const uint64_t unit = disk->block_bytes ?: SECTOR_BYTES;
	const uint64_t start = round_down(step->offset_bytes, unit);

	return (struct span){ start, (size_t)(round_up(step->offset_bytes + step->length, unit) - start) };
}

static bool writes_to(const struct step *step, size_t target)
{
	return step_is_saved(step) && step->kind != STEP_FILE && step->target == target;
}

/* Copies what two ranges share. A source of NULL is zeros. */
static void overlay(uint8_t *to, uint64_t to_start, size_t to_length, const uint8_t *from,
		    uint64_t from_start, size_t from_length)
{
	const uint64_t start = MAX(to_start, from_start),
		       end = MIN(to_start + to_length, from_start + from_length);

	if (start < end && from)
		memcpy(to + (start - to_start), from + (start - from_start), (size_t)(end - start));
	else if (start < end)
		memset(to + (start - to_start), 0, (size_t)(end - start));
}

static struct saved_block *find_block(const struct saved_device *saved, uint64_t offset)
{
	/* From the end, where a run of writes has its neighbours. */
	for (size_t i = saved->blocks.count; i-- > 0;)
		if (saved->blocks.items[i].offset_bytes == offset)
			return &saved->blocks.items[i];
	return NULL;
}

static int read_span(const struct claim *claim, struct span span, uint8_t *bytes, struct error *err)
{
	const int result = read_at(claim->fd, bytes, span.length, span.start);

	return result < 0 ? error_errno(err, result, "cannot read %s at byte %" PRIu64,
					disk_label(&claim->target->disk).text, span.start)
			  : 0;
}

/* A block that fails its checksum can be written all the same, and is saved as the disk has it. */
static int read_old(const struct claim *claim, struct span span, uint8_t *bytes, struct error *err)
{
	const struct disk *disk = &claim->target->disk, bare = disk_bare(disk);
	const int result = read_span(claim, span, bytes, err);
	AUTO_CLOSE int fd =
		result == -EILSEQ && disk->checksums.integrity.block_sectors ? probe_open(&bare) : -1;

	return fd >= 0 && probe_read_open(fd, disk, span.start, bytes, span.length) == 0 ? 0 : result;
}

static int save_step(struct claim *claim, const struct step *step, struct saved_device *saved,
		     struct error *err)
{
	const uint64_t size = BYTES(saved->disk.sectors);

	if (step->offset_bytes > size || step->length > size - step->offset_bytes)
		return error_refuse(err, "outside-device", "a write would pass the end of %s",
				    disk_label(&saved->disk).text);

	const uint64_t start = round_down(step->offset_bytes, UNDO_BLOCK_BYTES);
	const uint64_t end = MIN(round_up(step->offset_bytes + step->length, UNDO_BLOCK_BYTES), size);
	AUTO_FREE uint8_t *old = xalloc_aligned((size_t)(end - start) ?: 1);

	TRY(read_old(claim, (struct span){ start, (size_t)(end - start) }, old, err));
	for (uint64_t offset = start; offset < end; offset += UNDO_BLOCK_BYTES) {
		const uint32_t length = (uint32_t)MIN(UNDO_BLOCK_BYTES, end - offset);
		struct saved_block *block = find_block(saved, offset);

		if (!block) {
			block = list_add(&saved->blocks);
			*block = (struct saved_block){ offset, length,
						       xmemdup(old + (offset - start), length), 0 };
			*list_add(&claim->present) = xmemdup(block->old_bytes, length);
		}
		overlay(claim->present.items[block - saved->blocks.items], offset, length, step->data,
			step->offset_bytes, step->length);
	}
	saved->own_sectors += SECTORS(span_of(step, &saved->disk).length);
	return 0;
}

static int save_device(struct writer *writer, size_t index, struct error *err)
{
	struct claim *claim = &writer->claims[index];
	struct saved_device *saved = list_add(&writer->record.devices);

	claim->saved = writer->record.devices.count - 1;
	saved->disk = claim->target->disk;
	saved->shared = claim->target->shared;
	if (!saved->disk.number) {
		/* An undo may be run from another directory. */
		AUTO_FREE char *absolute = realpath(saved->disk.path, NULL);

		STRING_SET(saved->disk.stable_path, absolute ?: "");
	}
	list_each (step, &writer->plan->steps) {
		if (writes_to(step, index))
			TRY(save_step(claim, step, saved, err));
		if (step->kind == STEP_WRITE && step->target == index && (step->flags & WRITE_ZEROS_QUICKLY))
			saved->own_sectors += SECTORS(step->length);
		saved->attached |= step->kind == STEP_ATTACH && step->target == index;
	}
	/* So far present[] has run ahead, to the end of the plan. */
	list_each (block, &saved->blocks) {
		uint8_t *present = claim->present.items[block - saved->blocks.items];

		block->new_hash = hash_of(present, block->length);
		memcpy(present, block->old_bytes, block->length);
	}
	if (!saved->shared) {
		saved->writes = block_write_count(&saved->disk);
		saved->sample_hash = block_sample(&saved->disk, saved);
	}
	return 0;
}

static int save_file(struct writer *writer, const struct step *step, struct error *err)
{
	char *old_text = NULL;

	TRY(undo_read_file(step->name, &old_text, err));
	*list_add(&writer->record.files) = (struct saved_file){
		.path = xstrdup(step->name),
		.old_text = old_text,
		.new_hash = step->data ? hash_of(step->data, step->length) : 0,
	};
	return 0;
}

static int claim_targets(struct writer *writer, struct error *err)
{
	const struct plan *plan = writer->plan;

	list_each (step, &plan->steps) {
		struct claim *claim = &writer->claims[step->target];

		if (!writes_to(step, step->target) || claim->fd >= 0)
			continue;
		claim->udev_fd = block_hold_off_udev(&claim->target->disk, 0);
		claim->fd = block_claim(&claim->target->disk, claim->target->shared, err);
		TRY(claim->fd);
		/* Whatever another program left in the page cache must not land on top of ours later. */
		if (!claim->target->shared)
			fsync(claim->fd);
	}
	return 0;
}

static bool has_fingerprint(const struct claim *claim)
{
	return claim->fd >= 0 && !claim->target->shared && !claim->target->is_taken_back;
}

/* A person may have taken a while to answer, and other tools do not take our lock. */
static int recheck_targets(const struct writer *writer, struct error *err)
{
	AUTO(devices_free) device_list devices = { 0 };
	const size_t count = writer->plan->targets.count;
	size_t next = 0;

	for (const struct claim *claim = writer->claims; claim < writer->claims + count; claim++)
		if (has_fingerprint(claim))
			list_add(&devices)->disk = claim->target->disk;
	probe_supers(devices.items, devices.count);
	for (const struct claim *claim = writer->claims; claim < writer->claims + count; claim++) {
		const struct device *now =
			has_fingerprint(claim) && next < devices.count ? &devices.items[next++] : NULL;

		/* A superblock that fails its checksum has not been written since. */
		if (now && now->read_error != EILSEQ && now->fingerprint != claim->target->fingerprint)
			return with_hint(error_busy(err, "%s has changed since the plan was made",
						    disk_label(&claim->target->disk).text),
					 err, "Nothing was written. Run the command again.");
	}
	return 0;
}

static bool holds_user_data(const struct saved_device *saved)
{
	return list_any(block, &saved->blocks,
			!bytes_are_all(block->old_bytes, block->length, block->old_bytes[0]) &&
				!super_has_magic(block->old_bytes));
}

static bool would_leak(const struct undo_record *record)
{
	AUTO_FREE char *place = state_dir_path(STATE_PERSISTENT, "undo");

	list_each (saved, &record->devices)
		if (holds_user_data(saved) && device_has_encryption(saved->disk.name))
			return !path_is_encrypted(place);
	return false;
}

static int store_record(struct context *context, struct writer *writer, struct error *err)
{
	const struct plan *plan = writer->plan;
	struct undo_record *record = &writer->record;
	struct stored where;

	record->time = clock_seconds();
	STRING_SET(record->operation, plan->operation);
	record->title = plan->title;
	record->array = plan->ref.uuid;
	record->reverts = plan->reverts;
	record->is_volatile = would_leak(record);

	const int result = undo_log_add(record, &where, err);

	if (result < 0) {
		record->id = 0;
		error_add_prefix(err, "nothing was written, as the old bytes could not be saved");
		return result;
	}
	if (where.dir == STATE_RUNTIME)
		context_notice(context, "undo-volatile", NULL,
			       "The undo record is in %s, and will be gone after a restart: %s.",
			       where.path.text,
			       record->is_volatile
				       ? "it holds data of an encrypted device, and /var is not encrypted"
				       : where.why.text);
	return 0;
}

int writer_open(struct context *context, const struct plan *plan, struct writer *writer, struct error *err)
{
	writer->plan = plan;
	writer->claims = xalloc(plan->targets.count + 1, sizeof(*writer->claims));
	for (size_t i = 0; i < plan->targets.count; i++)
		writer->claims[i] =
			(struct claim){ .target = &plan->targets.items[i], .fd = -1, .udev_fd = -1 };
	TRY(claim_targets(writer, err));
	TRY(recheck_targets(writer, err));
	for (size_t i = 0; i < plan->targets.count; i++)
		if (writer->claims[i].fd >= 0)
			TRY(save_device(writer, i, err));
	list_each (step, &plan->steps)
		if (step->kind == STEP_FILE)
			TRY(save_file(writer, step, err));
	return store_record(context, writer, err);
}

static int write_verified(const struct claim *claim, struct span span, const uint8_t *bytes,
			  struct error *err)
{
	const struct strbuf label = disk_label(&claim->target->disk);
	AUTO_FREE uint8_t *back = xalloc_aligned(span.length);
	const int result = write_at(claim->fd, bytes, span.length, span.start);

	if (result < 0 || fsync(claim->fd) < 0)
		return error_errno(err, result < 0 ? result : errno, "cannot write to %s at byte %" PRIu64,
				   label.text, span.start);
	TRY(read_span(claim, span, back, err));
	if (memcmp(back, bytes, span.length) != 0)
		return error_fail(err, "write-lost", "%s does not hold what was written at byte %" PRIu64,
				  label.text, span.start);
	return 0;
}

static int write_device(struct writer *writer, const struct step *step, struct error *err)
{
	struct claim *claim = &writer->claims[step->target];
	const struct saved_device *saved = &writer->record.devices.items[claim->saved];
	const struct span span = span_of(step, &saved->disk);
	AUTO_FREE uint8_t *bytes = xalloc_aligned(span.length ?: 1);
	AUTO_FREE uint8_t *now = xalloc_aligned(span.length ?: 1);

	list_each (block, &saved->blocks)
		overlay(bytes, span.start, span.length, claim->present.items[block - saved->blocks.items],
			block->offset_bytes, block->length);
	if (saved->shared) {
		TRY(read_span(claim, span, now, err));
		if (memcmp(now, bytes, span.length) != 0)
			return error_busy(err, "%s has changed at byte %" PRIu64 " since it was saved",
					  disk_label(&saved->disk).text, span.start);
	}
	overlay(bytes, span.start, span.length, step->data, step->offset_bytes, step->length);
	list_each (block, &saved->blocks)
		overlay(claim->present.items[block - saved->blocks.items], block->offset_bytes, block->length,
			bytes, span.start, span.length);
	claim->table_changed |= span.start == 0;
	writer->has_written = true;
	return write_verified(claim, span, bytes, err);
}

static int put_file(const char *path, const char *text, struct error *err)
{
	AUTO_FREE char *parent = path_parent(path);

	if (!text)
		return file_remove(path, err);
	TRY(directory_make(parent, 0755, err));
	return file_replace_config(path, text, strlen(text), SAVED_FILE_MODE, err);
}

static int zero_device(const struct claim *claim, const struct step *step, struct error *err)
{
	return (step->flags & WRITE_ZEROS_QUICKLY ? zero_quickly : zero_range)(
		claim->fd, &claim->target->disk, step->offset_bytes, step->length, err);
}

int writer_apply(struct writer *writer, const struct step *step, struct error *err)
{
	if (!step_is_saved(step))
		return zero_device(&writer->claims[step->target], step, err);
	if (step->kind != STEP_FILE)
		return write_device(writer, step, err);
	TRY(put_file(step->name, (const char *)step->data, err));
	writer->has_written = true;
	return 0;
}

void writer_release(struct writer *writer, size_t target)
{
	struct claim *claim = writer->claims ? &writer->claims[target] : NULL;

	if (!claim || claim->fd < 0)
		return;
	if (TAKE(claim->table_changed) && !claim->target->shared)
		block_reread_partitions(claim->fd, &claim->target->disk);
	close_fd(&claim->fd);
}

static int restore_block(struct claim *claim, const struct saved_block *block, struct error *err)
{
	const struct span span = { block->offset_bytes, block->length };
	AUTO_FREE uint8_t *bytes = xalloc_aligned(span.length);

	if (read_span(claim, span, bytes, err) == 0 && memcmp(bytes, block->old_bytes, span.length) == 0)
		return 0;
	claim->table_changed |= span.start == 0;
	return write_verified(claim, span, memcpy(bytes, block->old_bytes, span.length), err);
}

static int restore_device(struct claim *claim, struct saved_device *saved, struct error *err)
{
	if (saved->shared)
		return error_fail(err, code_name(CODE_IN_USE), "%s is in use", disk_label(&saved->disk).text);
	if (claim->fd < 0)
		claim->fd = block_claim(&saved->disk, false, err);
	TRY(claim->fd);
	for (size_t i = saved->blocks.count; i-- > 0;)
		TRY(restore_block(claim, &saved->blocks.items[i], err));
	saved->own_sectors = block_write_count(&saved->disk).sectors - saved->writes.sectors;
	return 0;
}

int writer_roll_back(struct writer *writer, struct error *err)
{
	int result = 0;

	if (!writer->record.id)
		return 0;
	/* One bad disk must not keep the others from being put right. */
	for (size_t i = 0; writer->has_written && i < writer->plan->targets.count; i++) {
		struct claim *claim = &writer->claims[i];

		if (claim->present.count)
			result = restore_device(claim, &writer->record.devices.items[claim->saved], err)
					 ?: result;
	}
	list_each (file, &writer->record.files)
		if (writer->has_written)
			result = put_file(file->path, file->old_text, err) ?: result;
	TRY(result);
	/* The record accounts for these writes, which would else bar the undoing of an earlier one. */
	writer->record.undone = true;
	if (!writer->has_written || !writer->record.devices.count ||
	    undo_log_update(&writer->record, err) < 0)
		undo_log_remove(writer->record.id, err);
	writer->record.id = 0;
	return 0;
}

void writer_close(struct writer *writer)
{
	for (size_t i = 0; writer->claims && i < writer->plan->targets.count; i++) {
		struct claim *claim = &writer->claims[i];

		writer_release(writer, i);
		close_fd(&claim->udev_fd);
		list_each (bytes, &claim->present)
			free(*bytes);
		list_clear(&claim->present);
	}
	free(TAKE(writer->claims));
	undo_record_free(&writer->record);
}
