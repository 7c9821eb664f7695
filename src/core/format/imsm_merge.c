/*
 * Which disk's copy of the metadata is the present one. A failed disk is never written and still calls itself
 * healthy, and an update reaches the disks one at a time, so copies differ after any failure or power loss.
 */
#include "format/imsm_codec.h"

static bool is_spare(const struct container *copy)
{
	return !imsm_of(copy)->disks.items[0].is_listed;
}

bool imsm_same(const struct container *a, const struct container *b)
{
	return a->block_bytes == b->block_bytes && uuid_equal(&a->uuid, &b->uuid);
}

/* NULL if the disk has no row in its own copy. */
static const struct imsm_disk *own_row(const struct container *copy)
{
	return copy->own_disk == NO_DISK ? NULL : &imsm_of(copy)->disks.items[copy->own_disk];
}

static struct imsm_disk *working_row(const struct imsm *imsm, const struct container *copy)
{
	const struct imsm_disk *own = own_row(copy);

	return own ? list_find(disk, &imsm->disks,
			       !imsm_disk_has_failed(disk) && streq(disk->serial, own->serial))
		   : NULL;
}

/* Whether a's copy has b's disk as a working member. */
static bool trusts(const struct container *a, const struct container *b)
{
	return working_row(imsm_of(a), b) != NULL;
}

struct election {
	const struct container *const *copies;
	size_t count;
	bool knows_disks; /* some member found its own row; if none did, only generations can decide */
};

static bool is_candidate(const struct election *election, const struct container *copy)
{
	return !is_spare(copy) && (!election->knows_disks || trusts(copy, copy));
}

static bool agree(const struct election *election, const struct container *a, const struct container *b)
{
	return election->knows_disks ? trusts(a, b) && trusts(b, a)
				     : imsm_of(a)->family == imsm_of(b)->family;
}

/* Whether the disk missed an update that reached a fellow member. */
static bool is_behind(const struct election *election, const struct container *copy)
{
	for (size_t i = 0; i < election->count; i++) {
		const struct container *other = election->copies[i];

		if (is_candidate(election, other) && other->generation > copy->generation &&
		    agree(election, copy, other))
			return true;
	}
	return false;
}

/*
 * Whether a member that the copy counts on has gone on without its disk. That member may also be the older of
 * the two, if the update that took the disk in reached no other: then it never took place.
 */
static bool is_dropped(const struct election *election, const struct container *copy)
{
	for (size_t i = 0; i < election->count; i++) {
		const struct container *other = election->copies[i];

		if (!is_candidate(election, other) || !trusts(copy, other) || trusts(other, copy))
			continue;
		if (other->generation > copy->generation)
			return true;
		if (!is_behind(election, other) && (imsm_of(other)->family != imsm_of(copy)->family ||
						    copy->generation <= other->generation + 1))
			return true;
	}
	return false;
}

static int refuse_split(const struct container *a, const struct container *b, struct error *err)
{
	const struct container *const sides[] = { a, b };

	error_set(err, ERROR_REFUSED, code_name(CODE_SPLIT),
		  "the disks of the container have diverged (split brain), so each side may hold writes that "
		  "the other lacks");
	array_each (side, sides)
		if (*side)
			error_add_line(err, "serial %s: family %08" PRIx32 ", generation %" PRIu64,
				       own_row(*side) ? printable(own_row(*side)->serial).text : "unknown",
				       imsm_of(*side)->family, (*side)->generation);
	error_set_hint(err,
		       "Assemble only the disks of the side to keep. Then wipe the others and add them.");
	return -EPERM;
}

/* Gives NULL if all are spares. */
static int elect(const struct container *const *copies, size_t count, const struct container **winner,
		 struct error *err)
{
	struct election election = { copies, count, false };
	const struct container *member = NULL;

	*winner = NULL;
	for (size_t i = 0; i < count; i++) {
		if (is_spare(copies[i]))
			continue;
		if (member && !imsm_same(member, copies[i]))
			return error_refuse(err, "other-container",
					    "the disks belong to different containers");
		member = copies[i];
		election.knows_disks |= trusts(member, member);
	}
	for (size_t i = 0; i < count; i++) {
		const struct container *copy = copies[i];

		if (!is_candidate(&election, copy) || is_behind(&election, copy) ||
		    is_dropped(&election, copy))
			continue;
		if (*winner && !agree(&election, *winner, copy))
			return refuse_split(*winner, copy, err);
		if (!*winner || list_any(volume, &copy->volumes, volume->is_dirty))
			*winner = copy;
	}
	return member && !*winner ? refuse_split(member, NULL, err) : 0;
}

static bool is_further(const struct imsm_record *a, const struct imsm_record *b)
{
	if (a->unit != b->unit)
		return a->unit > b->unit;
	if (a->is_in_copy_area != b->is_in_copy_area)
		return a->is_in_copy_area;
	return b->unit_sectors == 0;
}

/* Each state of the record reaches both its disks before it is acted on, so the later one is safe. */
static void take_record(struct imsm *imsm, const struct container *copy, int row)
{
	const struct imsm_volume *volume = imsm_reshaping_volume(imsm);
	const struct imsm *own = imsm_of(copy);
	const struct imsm_volume *own_volume = imsm_reshaping_volume(own);
	/* Nothing has moved if the disk has not heard of this reshape. Its record may be of the one before.
	 */
	const bool has_heard =
		volume && own_volume && own_volume - own->volumes.items == volume - imsm->volumes.items;
	const struct imsm_record record = has_heard ? own->record : (struct imsm_record){ 0 };

	if (!volume || (has_heard && !own->has_record))
		return;
	for (uint32_t slot = 0; slot < MIN(volume->map.members, IMSM_RECORD_SLOTS); slot++)
		if (volume->map.slots[slot].disk == row &&
		    (!imsm->has_record || is_further(&record, &imsm->record))) {
			imsm->record = record;
			imsm->has_record = true;
		}
}

/* A disk that was made a spare while its row stayed no longer holds the volumes' data. */
static int add_spare(struct imsm *imsm, const struct container *copy)
{
	const struct imsm_disk *listed = working_row(imsm, copy);

	if (listed && !imsm_is_used(imsm, (int)(listed - imsm->disks.items)))
		return (int)(listed - imsm->disks.items);
	if (listed)
		imsm_fail_disk(imsm, (int)(listed - imsm->disks.items), true);
	if (imsm->disks.count == IMSM_MOST_DISKS)
		return NO_DISK;
	*list_add(&imsm->disks) = *own_row(copy);
	return (int)imsm->disks.count - 1;
}

static int refuse_twins(const struct container *const *copies, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < i; j++)
			if (own_row(copies[i]) && own_row(copies[j]) &&
			    streq(own_row(copies[i])->serial, own_row(copies[j])->serial))
				return with_hint(
					error_refuse(err, code_name(CODE_DUPLICATE),
						     "two devices have the serial number %s",
						     printable(own_row(copies[i])->serial).text),
					err, "IMSM tells its disks apart by that. Name only one of them.");
	return 0;
}

int imsm_merge(const struct container *const *copies, size_t count, struct container *merged, int *rows,
	       struct error *err)
{
	const struct container *winner;

	TRY(refuse_twins(copies, count, err));
	TRY(elect(copies, count, &winner, err));

	struct imsm *imsm = winner ? imsm_copy(winner->codec) : imsm_new(copies[0]->block_bytes);

	*merged = (struct container){
		.format = CONTAINER_IMSM,
		.block_bytes = imsm->block_bytes,
		.own_disk = NO_DISK,
		.codec = imsm,
	};
	imsm->has_record = false;
	imsm->record = (struct imsm_record){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (!own_row(copies[i]))
			continue;

		const struct imsm_disk *row = working_row(imsm, copies[i]);

		if (is_spare(copies[i]))
			rows[i] = add_spare(imsm, copies[i]);
		else if (row)
			rows[i] = (int)(row - imsm->disks.items);
		if (rows[i] == NO_DISK)
			continue;
		imsm->disks.items[rows[i]].device_sectors = own_row(copies[i])->device_sectors;
		take_record(imsm, copies[i], rows[i]);
	}
	imsm_refresh_with_room(merged);
	return 0;
}
