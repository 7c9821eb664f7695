#include "format/container_codec.h"

static const struct container_codec *const codecs[] = {
	[CONTAINER_IMSM] = &imsm_codec,
	[CONTAINER_DDF] = &ddf_codec,
};

static const char *const format_names[] = {
	[CONTAINER_IMSM] = "imsm",
	[CONTAINER_DDF] = "ddf",
};

static const struct container_codec *codec_of(const struct container *container)
{
	return codecs[container->format];
}

const char *container_format_name(enum container_format format)
{
	return format_names[format];
}

const char *container_format_title(enum container_format format)
{
	return format == CONTAINER_IMSM ? "IMSM" : "DDF";
}

bool container_format_parse(const char *word, enum container_format *format)
{
	array_each (name, format_names)
		if (streq(word, *name)) {
			*format = (enum container_format)(name - format_names);
			return true;
		}
	return false;
}

void container_free(struct container *container)
{
	container_clear_lists(container);
	if (container->codec)
		codec_of(container)->free(TAKE(container->codec));
}

/* A copy keeps the room of the original, since the calls that must not allocate rely on it. */
#define detach_with_room(list)                                                                               \
	((list)->items = (list)->capacity                                                                    \
				 ? xmemdup((list)->items, (list)->capacity * sizeof(*(list)->items))         \
				 : NULL)

struct container container_copy(const struct container *container)
{
	struct container copy = *container;

	detach_with_room(&copy.disks);
	list_each (disk, &copy.disks)
		detach_with_room(&disk->bad_blocks);
	detach_with_room(&copy.volumes);
	list_each (volume, &copy.volumes)
		detach_with_room(&volume->slots);
	if (container->codec)
		copy.codec = codec_of(container)->copy(container->codec);
	return copy;
}

enum super_verdict container_decode(enum container_format format, const struct container_site *site,
				    const struct container_reader *reader, struct container *copy,
				    struct strbuf *why)
{
	*copy = (struct container){ .format = format, .block_bytes = site->block_bytes, .own_disk = NO_DISK };
	why->text[0] = '\0';
	const enum super_verdict verdict = codecs[format]->decode(site, reader, copy, why);
	if (verdict == SUPER_ABSENT || verdict == SUPER_DAMAGED) {
		container_free(copy);
		copy->own_disk = NO_DISK;
	}
	return verdict;
}

bool container_same(const struct container *a, const struct container *b)
{
	return a->format == b->format && a->codec && b->codec && codec_of(a)->same(a, b);
}

int container_merge(const struct container *const *copies, size_t count, struct container *merged, int *rows,
		    struct error *err)
{
	*merged = (struct container){ 0 };
	if (count == 0)
		return error_refuse(err, code_name(CODE_NO_MEMBERS),
				    "no disk holds the container's metadata");
	for (size_t i = 0; i < count; i++) {
		if (!copies[i]->codec)
			return error_refuse(err, "damaged", "one of the disks holds no usable metadata");
		if (copies[i]->format != copies[0]->format)
			return error_refuse(err, "mixed-formats",
					    "the disks hold both IMSM and DDF metadata");
		if (copies[i]->block_bytes != copies[0]->block_bytes)
			return error_refuse(err, code_name(CODE_MIXED_BLOCKS),
					    "the disks have sectors of different sizes");
		rows[i] = NO_DISK;
	}
	const int r = codec_of(copies[0])->merge(copies, count, merged, rows, err);
	if (r < 0)
		container_free(merged);
	return r;
}

void container_init(struct container *container, enum container_format format, uint32_t block_bytes,
		    const char *host, int64_t now, const uint8_t random[32])
{
	*container = (struct container){
		.format = format,
		.created = now,
		.block_bytes = block_bytes,
		.own_disk = NO_DISK,
	};
	codec_of(container)->init(container, host, now, random);
}

static const struct container_disk *disk_at(const struct container *container, int disk)
{
	return disk >= 0 && (size_t)disk < container->disks.count ? &container->disks.items[disk] : NULL;
}

static bool is_usable(const struct container *container, int disk)
{
	const struct container_disk *row = disk_at(container, disk);

	return row && row->state != CONTAINER_DISK_FAILED;
}

static const struct volume_slot *slot_at(const struct container *container, uint32_t volume, uint32_t slot)
{
	const struct volume *found = container_volume(container, volume);

	return found && slot < found->slots.count ? &found->slots.items[slot] : NULL;
}

static bool is_editable(const struct container *container)
{
	return container->unknown.text[0] == '\0';
}

int container_check_editable(const struct container *container, struct error *err)
{
	if (is_editable(container))
		return 0;
	return with_hint(error_refuse(err, "unknown-metadata", "the container cannot be changed: %s",
				      container->unknown.text),
			 err, "Use the firmware's own setup program.");
}

static int check_volume(const struct container *container, uint32_t volume, struct error *err)
{
	TRY(container_check_editable(container, err));
	if (!container_volume(container, volume))
		return error_refuse(err, code_name(CODE_NO_SUCH_ARRAY),
				    "the container has no volume %" PRIu32, volume);
	return 0;
}

static int check_name(const struct container *container, const char *name, const struct volume *self,
		      struct error *err)
{
	if (name[0] == '\0' || strlen(name) > VOLUME_NAME_BYTES)
		return error_usage(err, "a volume's name has 1 to %d characters, which '%s' does not",
				   VOLUME_NAME_BYTES, printable(name).text);
	for (const char *c = name; *c; c++)
		if (*c <= ' ' || *c > '~' || *c == '/')
			return error_usage(err,
					   "a volume's name is ASCII with no blank or '/', which '%s' is not",
					   printable(name).text);
	if (list_any(volume, &container->volumes, volume != self && streq(volume->name, name)))
		return error_refuse(err, "name-taken", "the container already has a volume named '%s'", name);
	return 0;
}

int container_commit(struct container *container, struct container *draft, int result)
{
	if (result >= 0) {
		container_free(container);
		*container = TAKE(*draft);
	}
	container_free(draft);
	return result;
}

#define change(container, call, ...) container_change(container, codec_of(container)->call, __VA_ARGS__)

int container_add_disk(struct container *container, const struct container_site *site,
		       const uint8_t random[32], struct error *err)
{
	TRY(container_check_editable(container, err));
	if (site->block_bytes != container->block_bytes)
		return error_refuse(err, code_name(CODE_MIXED_BLOCKS),
				    "the disk has sectors of %" PRIu32
				    " bytes, and the container of %" PRIu32,
				    site->block_bytes, container->block_bytes);
	return change(container, add_disk, site, random, err);
}

int container_remove_disk(struct container *container, int disk, struct error *err)
{
	const struct container_disk *row = disk_at(container, disk);

	TRY(container_check_editable(container, err));
	if (!row)
		return error_refuse(err, code_name(CODE_NO_SUCH_MEMBER), "the container has no such disk");
	if (row->state == CONTAINER_DISK_ACTIVE)
		return error_refuse(err, code_name(CODE_IN_USE),
				    "the disk is an active member of the container");
	return change(container, remove_disk, disk, err);
}

static int check_slots(const struct container *container, const struct volume *request, struct error *err)
{
	if (request->slots.count != request->shape.disks)
		return error_usage(err, "the volume has %" PRIu32 " slots, but %zu disks were given",
				   request->shape.disks, request->slots.count);
	list_each (slot, &request->slots) {
		if (slot->disk == NO_DISK)
			continue;
		if (!is_usable(container, slot->disk))
			return error_refuse(err, code_name(CODE_NO_SUCH_MEMBER),
					    "a disk of the volume has failed, or is not in the container");
		if (list_any(other, &request->slots, other != slot && other->disk == slot->disk))
			return error_refuse(err, code_name(CODE_SAME_DISK), "a disk is given twice");
	}
	return 0;
}

int container_add_volume(struct container *container, const struct volume *request, const uint8_t random[32],
			 struct error *err)
{
	TRY(container_check_editable(container, err));
	TRY(check_name(container, request->name, NULL, err));
	TRY(shape_check(&request->shape, err));
	TRY(check_slots(container, request, err));
	return change(container, add_volume, request, random, err);
}

int container_delete_volume(struct container *container, uint32_t volume, struct error *err)
{
	TRY(check_volume(container, volume, err));
	return change(container, delete_volume, volume, err);
}

int container_rename_volume(struct container *container, uint32_t volume, const char *name, struct error *err)
{
	TRY(check_volume(container, volume, err));
	TRY(check_name(container, name, container_volume(container, volume), err));
	return change(container, rename_volume, volume, name, err);
}

int container_set_consistency(struct container *container, uint32_t volume, enum consistency consistency,
			      struct error *err)
{
	TRY(check_volume(container, volume, err));
	if (codec_of(container)->set_consistency)
		return change(container, set_consistency, volume, consistency, err);
	if (consistency == CONSISTENCY_RESYNC)
		return 0;
	return error_refuse(err, "unsupported", "%s metadata has no %s", format_names[container->format],
			    consistency_name(consistency));
}

int container_renew_uuid(struct container *container, const uint8_t random[32], struct error *err)
{
	TRY(container_check_editable(container, err));
	if (!codec_of(container)->renew_uuid)
		return error_refuse(err, "unsupported", "a %s container keeps its UUID",
				    format_names[container->format]);
	return change(container, renew_uuid, random, err);
}

bool container_spare_will_fit(const struct container *container, uint32_t volume, uint32_t slot, int disk,
			      uint64_t *data_offset)
{
	const struct volume_slot *target = slot_at(container, volume, slot);

	if (!is_editable(container) || !target || !is_usable(container, disk))
		return false;
	if (list_any(other, &container_volume(container, volume)->slots,
		     other != target && other->disk == disk))
		return false;
	return codec_of(container)->spare_fits(container, volume, slot, disk, data_offset);
}

bool container_spare_fits(const struct container *container, uint32_t volume, uint32_t slot, int disk,
			  uint64_t *data_offset)
{
	const struct container_codec *codec = codec_of(container);

	return container_spare_will_fit(container, volume, slot, disk, data_offset) &&
	       (slot_at(container, volume, slot)->disk == disk || !codec->spare_must_wait ||
		!codec->spare_must_wait(container, disk));
}

int container_begin_rebuild(struct container *container, uint32_t volume, uint32_t slot, int disk,
			    struct error *err)
{
	const struct volume_slot *target = slot_at(container, volume, slot);
	uint64_t data_offset;

	TRY(check_volume(container, volume, err));
	if (!target || target->state != SLOT_FAILED)
		return error_refuse(err, "slot-filled", "slot %" PRIu32 " of the volume needs no disk", slot);
	if (!container_spare_fits(container, volume, slot, disk, &data_offset))
		return error_refuse(err, code_name(CODE_NO_ROOM),
				    "the disk cannot take slot %" PRIu32 " of the volume", slot);
	return change(container, begin_rebuild, volume, slot, disk, data_offset, err);
}

int container_revive_slot(struct container *container, uint32_t volume, uint32_t slot,
			  const struct container *own, struct error *err)
{
	const struct volume_slot *target = slot_at(container, volume, slot),
				 *was = slot_at(own, volume, slot);

	TRY(check_volume(container, volume, err));
	if (!target || target->state != SLOT_FAILED || !container_same(container, own) || !was ||
	    was->state != SLOT_IN_SYNC || was->disk != own->own_disk)
		return error_refuse(err, "slot-filled", "the disk cannot go back into slot %" PRIu32, slot);
	return change(container, revive_slot, volume, slot, own, err);
}

bool container_mark_dirty(struct container *container, uint32_t volume, bool is_dirty)
{
	return is_editable(container) && container_volume(container, volume) &&
	       codec_of(container)->mark_dirty(container, volume, is_dirty);
}

bool container_mark_resync(struct container *container, uint32_t volume, uint64_t offset)
{
	return is_editable(container) && container_volume(container, volume) &&
	       codec_of(container)->mark_resync(container, volume, offset);
}

bool container_mark_rebuild(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset)
{
	const struct volume_slot *target = slot_at(container, volume, slot);

	return is_editable(container) && target && target->state == SLOT_REBUILDING &&
	       codec_of(container)->mark_rebuild(container, volume, slot, offset);
}

bool container_mark_failed(struct container *container, int disk, bool is_absent)
{
	return is_editable(container) && disk_at(container, disk) &&
	       codec_of(container)->mark_failed(container, disk, is_absent);
}

bool container_set_bad_blocks(struct container *container, int disk, const extent_list *blocks)
{
	return is_editable(container) && disk_at(container, disk) && codec_of(container)->set_bad_blocks &&
	       codec_of(container)->set_bad_blocks(container, disk, blocks);
}

void container_advance(struct container *container, int64_t now)
{
	if (is_editable(container))
		codec_of(container)->advance(container, now);
}

size_t container_encode(struct container *container, int disk,
			struct container_write writes[CONTAINER_MOST_WRITES])
{
	if (!is_editable(container) || !is_usable(container, disk))
		return 0;
	return codec_of(container)->encode(container, disk, writes);
}

void container_name_unfinished(struct container *container, uint32_t volume, uint32_t slot)
{
	if (is_editable(container) && slot_at(container, volume, slot) &&
	    container_volume(container, volume)->hides_rebuild)
		codec_of(container)->name_unfinished(container, volume, slot);
}

void container_note_written(struct container *container, int disk)
{
	if (disk_at(container, disk) && codec_of(container)->note_written)
		codec_of(container)->note_written(container, disk);
}

extent_list container_erase_extents(const struct container *copy)
{
	return copy->codec ? codec_of(copy)->erase_extents(copy) : (extent_list){ 0 };
}
