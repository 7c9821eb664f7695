/* Superblocks that are no longer on their disks, and whether they were ever more than a guess. */
#include "rescue/op.h"

#include "base/units.h"
#include "rescue/state.h"
#include "state/undo_log.h"

/* A slot that an operation gave a device, and that an undo took from it again. */
struct withdrawal {
	size_t source;
	struct uuid array;
	uint16_t role;
	int64_t given; /* the time of the operation */
};

typedef LIST(struct withdrawal) withdrawal_list;

/* Kernel names change from boot to boot, so without a serial number the match is only likely. */
static bool find_saved_disk(const device_list *devices, const struct disk *saved, struct claim *claim)
{
	list_each (device, devices) {
		const struct disk *disk = &device->disk;

		if (disk->sectors != saved->sectors || disk->start_sector != saved->start_sector)
			continue;
		claim->source = (size_t)(device - devices->items);
		claim->is_doubtful = !disk_own_serial(saved)[0] || !disk_own_serial(disk)[0];
		if (claim->is_doubtful ? streq(disk->path, saved->path) : streq(disk->serial, saved->serial))
			return true;
	}
	return false;
}

static void add_undo_claims(const device_list *devices, const struct undo_record *record, claim_list *claims)
{
	struct claim claim = { .origin = ORIGIN_UNDO,
			       .remark = strbuf("its superblock is in undo record %" PRIu32 " (%s)",
						record->id, printable(record->operation).text) };
	struct strbuf why;
	uint64_t place;

	list_each (saved, &record->devices)
		for (enum super_version version = 0;
		     version < SUPER_VERSIONS && find_saved_disk(devices, &saved->disk, &claim); version++)
			list_each (block, &saved->blocks)
				if (super_place(version, saved->disk.sectors, &place) &&
				    block->offset_bytes == BYTES(place) && block->length == SUPER_BYTES &&
				    super_decode(block->old_bytes, version, saved->disk.sectors, &claim.super,
						 &why) == SUPER_SOUND &&
				    !claim.super.foreign_endian)
					*list_add(claims) = claim;
}

static bool is_withdrawn(const struct withdrawal *withdrawal, const struct claim *claim)
{
	return withdrawal->source == claim->source && uuid_equal(&withdrawal->array, &claim->super.uuid) &&
	       withdrawal->role == super_role(&claim->super);
}

/* An undo saves what it overwrites, as any operation does. That is what the admin found to be wrong. */
static void move_withdrawn(const device_list *devices, const struct undo_record *undo, claim_list *saved,
			   withdrawal_list *withdrawals)
{
	AUTO(undo_record_free) struct undo_record reverted = { 0 };
	AUTO(claims_free) claim_list earlier = { 0 };

	if (undo_log_read(undo->reverts, &reverted, IGNORED) == 0 && reverted.reverts)
		return;
	add_undo_claims(devices, &reverted, &earlier);
	for (size_t i = saved->count; i--;) {
		const struct claim *claim = &saved->items[i];
		const struct withdrawal withdrawal = { claim->source, claim->super.uuid,
						       super_role(&claim->super), reverted.time };
		const bool was_there = list_any(old, &earlier, is_withdrawn(&withdrawal, old));

		if (was_there)
			continue;
		/* An undo that was itself undone has withdrawn nothing. */
		if (!undo->undone)
			*list_add(withdrawals) = withdrawal;
		list_remove(saved, i);
	}
}

static void add_from_undo_log(const device_list *devices, claim_list *claims, withdrawal_list *withdrawals)
{
	AUTO(ids_free) id_list ids = { 0 };

	undo_log_ids(&ids, IGNORED);
	for (size_t i = ids.count; i--;) {
		AUTO(undo_record_free) struct undo_record record = { 0 };
		AUTO(claims_free) claim_list saved = { 0 };

		if (undo_log_read(ids.items[i], &record, IGNORED) < 0)
			continue;
		add_undo_claims(devices, &record, &saved);
		if (record.reverts)
			move_withdrawn(devices, &record, &saved, withdrawals);
		list_each (claim, &saved)
			*list_add(claims) = *claim;
	}
}

/* The monitor may have copied a superblock between the operation that wrote it and the undo. */
static void add_from_copy(const device_list *devices, const struct saved_supers *copy,
			  const withdrawal_list *withdrawals, claim_list *claims)
{
	list_each (member, &copy->members) {
		struct claim claim = { .origin = ORIGIN_COPY,
				       .super = member->super,
				       .remark = strbuf("a copy of its superblock has been saved") };

		if (!find_saved_disk(devices, &member->disk, &claim))
			continue;
		list_each (withdrawal, withdrawals)
			claim.is_guess |= is_withdrawn(withdrawal, &claim) && copy->time >= withdrawal->given;
		if (!claim.is_guess || !super_is_guess(&claim.super))
			*list_add(claims) = claim;
	}
}

/* What cannot be read is passed over: there may be other ways. */
claim_list rescue_gather_records(const device_list *devices)
{
	AUTO(strings_free) string_list copies = { 0 };
	withdrawal_list withdrawals = { 0 };
	claim_list claims = { 0 };

	add_from_undo_log(devices, &claims, &withdrawals);
	metadata_copy_list(&copies, IGNORED);
	list_each (name, &copies) {
		AUTO(saved_supers_free) struct saved_supers copy = { 0 };

		if (metadata_copy_read(*name, &copy, IGNORED) == 0)
			add_from_copy(devices, &copy, &withdrawals, &claims);
	}
	list_each (claim, &claims)
		claim->is_guess |= super_is_guess(&claim->super);
	list_clear(&withdrawals);
	return claims;
}
