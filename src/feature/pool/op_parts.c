#include "pool/op_parts.h"

#include "block/block.h"
#include "block/disk.h"
#include "block/lvm.h"
#include "block/partitions.h"
#include "block/stack.h"
#include "create/op.h"
#include "engine/gather.h"
#include "model/drive.h"
#include "model/nested.h"
#include "os/file.h"

bool word_is_pool(const char *word)
{
	AUTO(arrays_free) array_list tiers = gather_tiers(word);

	return tiers.count;
}

bool tier_is_held(const struct array *tier)
{
	AUTO(layers_free) layer_list holders = stack_holders(tier->node);

	return holders.count;
}

static void note_slice(struct pool *pool, struct pool_disk *disk, uint32_t number, uint64_t start_bytes,
		       uint64_t bytes)
{
	uint64_t *size = &pool->slicing.slice_bytes[number];

	disk->slice_start[number] = start_bytes;
	pool_sliced(pool, disk)->has |= TIER_BIT(number);
	*size = MIN(*size ?: bytes, round_up(bytes, MIB));
}

static struct pool_disk *add_disk(struct pool *pool, const struct disk *whole, bool is_read)
{
	AUTO(partition_table_free) struct partition_table table = { 0 };
	const bool has_gpt = is_read && table_read(whole, &table, IGNORED) > 0 && table.gpt_bytes;
	const struct partition *last = table_last(&table);
	struct pool_disk *disk = list_add(&pool->disks);
	struct sliced_disk *sliced = list_add(&pool->slicing.disks);

	disk->device.disk = *whole;
	*sliced = sliced_disk(BYTES(whole->sectors),
			      has_gpt && last ? last->start_bytes + last->bytes : BYTES(whole->sectors));
	sliced->is_spare = true;
	list_each (partition, &table.partitions)
		if (slice_tier(&pool->array.uuid, partition->name))
			note_slice(pool, disk, slice_tier(&pool->array.uuid, partition->name),
				   partition->start_bytes, partition->bytes);
	return disk;
}

static struct pool_disk *find_disk(const struct pool *pool, dev_t number)
{
	return list_find(disk, &pool->disks, disk->device.disk.number == number);
}

int pool_gather(const char *word, struct pool *pool, struct error *err)
{
	AUTO(array_free) struct array named = { 0 };
	struct disk whole;

	pool->tiers = gather_tiers(word);
	if (!pool->tiers.count) {
		TRY(gather_array(word, &named, err));
		pool->tiers = gather_tiers(pool_word(&named.uuid).text);
	}
	if (!pool->tiers.count)
		return error_fail(err, code_name(CODE_NO_SUCH_ARRAY), "%s is not a pool",
				  shell_word(word).text);
	pool->array = pool_of_tier(pool->tiers.items);
	pool->slicing.redundancy = pool_redundancy(&pool->array.uuid);
	list_each (tier, &pool->tiers) {
		list_each (member, &tier->members) {
			if (member->disk.gone || member_is_out(member) ||
			    !disk_by_number(member->disk.whole, &whole))
				continue;

			struct pool_disk *disk =
				find_disk(pool, whole.number) ?: add_disk(pool, &whole, !member->hung);

			note_slice(pool, disk, pool_tier(&tier->uuid), BYTES(member->disk.start_sector),
				   BYTES(disk_bare(&member->disk).sectors));
			pool_sliced(pool, disk)->is_spare &= member->state == MEMBER_SPARE;
		}
	}
	return 0;
}

int pool_gather_disk(struct pool *pool, const char *path, struct error *err)
{
	struct disk whole;

	TRY(disk_by_path(path, &whole, err));
	if (!disk_can_be_partitioned(&whole))
		return with_hint(error_refuse(err, "not-a-disk",
					      "%s is not a whole disk that the kernel can partition",
					      disk_label(&whole).text),
				 err, "A pool takes whole disks.");

	struct pool_disk *disk = find_disk(pool, whole.number) ?: add_disk(pool, &whole, true);

	if (!pool_sliced(pool, disk)->has && !disk->is_new) {
		disk->is_new = true;
		*pool_sliced(pool, disk) = sliced_disk(BYTES(whole.sectors), 0);
		pool_sliced(pool, disk)->is_spare = true;
		TRY(gather_device(path, PROBE_SAMPLES, &disk->device, err));
		disk->device.disk = disk_bare(&disk->device.disk);
	}
	return (int)(disk - pool->disks.items);
}

static int check_idle_slice(const struct pool *pool, const struct pool_disk *disk, uint32_t number,
			    const struct overwrite *rules, const disk_list *joining, struct error *err)
{
	const struct uuid uuid = nested_group_uuid(&pool->array.uuid, number);
	const struct array *tier = pool_find_tier(pool, number);
	const struct disk *whole = &disk->device.disk;
	AUTO(device_free) struct device device = { 0 };
	struct disk slice;

	if (!disk->slice_start[number] || (tier && tier_member_on(tier, whole)) ||
	    !partition_at(whole, disk->slice_start[number], &slice))
		return 0;
	TRY(gather_device(slice.path, PROBE_DEEP, &device, err));
	if (!device_super(&device, &uuid))
		return contents_check(&device, 1, rules, NULL, err);
	if (!tier || !joining || list_any(each, joining, disk_matches(each, whole)))
		return 0;
	return with_hint(error_refuse(err, "member-faults", "%s has left %s, and would be taken back",
				      disk_label(&slice).text, printable(tier->name).text),
			 err, "Replace its disk or, if that is sound: mdkeep grow %s --add %s",
			 array_word(&pool->array).text, shell_word(whole->path).text);
}

int pool_check_idle_slices(const struct pool *pool, const struct overwrite *rules, const disk_list *joining,
			   struct error *err)
{
	list_each (disk, &pool->disks)
		for (uint32_t number = 1; number <= MOST_TIERS && !disk->is_new; number++)
			if (!(pool_sliced(pool, disk)->gets & TIER_BIT(number)))
				TRY(check_idle_slice(pool, disk, number, rules, joining, err));
	return 0;
}

int pool_draft_tables(struct pool *pool, struct error *err)
{
	list_each (disk, &pool->disks) {
		AUTO(partitions_free) partition_list slices = pool_new_slices(pool, disk);
		const struct table_change change = { disk->is_new ? TABLE_BLANK : TABLE_OWN,
						     BYTES(disk->device.disk.sectors), slices };

		if (slices.count && table_edit(&disk->device.disk, &change, &disk->table, err) < 0)
			return error_prefix(err, "%s", disk_label(&disk->device.disk).text);
	}
	return 0;
}

int pool_slice(const struct pool_disk *disk, uint32_t number, struct disk *slice, struct error *err)
{
	const struct disk *whole = &disk->device.disk;

	if (!partition_at(whole, disk->slice_start[number], slice))
		TRY(table_tell_kernel(whole, err));
	if (!partition_at(whole, disk->slice_start[number], slice))
		return error_fail(err, "no-partition", "the kernel does not show the new slice of %s",
				  disk_label(whole).text);
	return 0;
}

struct overwrite slice_overwrite(const string_list *paths)
{
	AUTO(devices_free) device_list devices = { 0 };
	struct overwrite rules = { .wipe = true, .knows_unsigned = true };

	(void)gather_devices(paths, PROBE_DEEP, &devices, IGNORED);
	list_each (device, &devices)
		list_each (content, &device->contents)
			strings_add(&rules.destroy, uuid_text(&content->array).text);
	return rules;
}

int pool_create_tier(struct context *context, const struct pool *pool, uint32_t number,
		     const struct create_request *request, struct error *err)
{
	const struct strbuf name = tier_name(array_short_name(pool->array.name), number);
	const enum level level = tier_level(pool->slicing.redundancy, slicing_width(&pool->slicing, number));
	const bool is_shared = request->is_shared || list_any(tier, &pool->tiers, array_has_owner(tier));
	AUTO(create_request_free)
	struct create_request own = {
		.target = name.text,
		.level = level,
		.chunk_bytes = level == LEVEL_RAID1 ? 0 : request->chunk_bytes,
		.version = SUPER_1_2,
		.uuid = nested_group_uuid(&pool->array.uuid, number),
		.checksums = request->checksums,
		.assume_clean = request->assume_clean,
		.is_shared = is_shared,
		.saves = is_shared ? TOGGLE_OFF : request->saves,
	};
	AUTO(strings_free) string_list paths = { 0 };
	AUTO(array_free) struct array created = { 0 };
	struct disk slice;

	list_each (disk, &pool->disks) {
		const struct sliced_disk *sliced = pool_sliced(pool, disk);

		if (!(sliced->has & TIER_BIT(number)))
			continue;
		TRY(pool_slice(disk, number, &slice, err));
		*list_add(&own.members) =
			(struct new_member){ .path = strings_add(&paths, slice.path),
					     .role = sliced->is_spare ? NEW_SPARE : NEW_ACTIVE };
	}
	own.overwrite = slice_overwrite(&paths);
	own.overwrite.clears_start = true;
	return op_create(context, &own, &created, err);
}

struct strbuf pool_group(const array_list *tiers)
{
	const struct array *first = list_find(tier, tiers, tier->state != ARRAY_INACTIVE);

	return first ? lvm_group_of(first->device) : (struct strbuf){ 0 };
}

udev_holds pool_hold_off_udev(const struct context *context, const struct pool *pool)
{
	udev_holds holds = { 0 };

	list_each (disk, &pool->disks)
		if (disk->is_new && !context->dry_run)
			*list_add(&holds) = block_hold_off_udev(&disk->device.disk, HOLD_FOR_PARTITIONS_MS);
	return holds;
}

void udev_holds_free(udev_holds *holds)
{
	list_free(holds, close_fd);
}
