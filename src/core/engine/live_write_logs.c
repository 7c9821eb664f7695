#include "engine/live_write_logs.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/probe.h"
#include "md/md.h"
#include "os/file.h"

#include <fcntl.h>

static struct device device_of(const struct member *member)
{
	struct device device = { .disk = member->disk };

	probe_supers_untimed(&device);
	return device;
}

struct ppl_place {
	struct extent sectors;
	uint32_t signature;
};

/* The kernel was told where a volume's PPL lies, and took the signature that it found there. */
static int find_volume_ppl(const struct array *volume, const struct member *member, int fd, uint8_t *block,
			   struct ppl_place *place)
{
	const char *name = member->disk.name;

	TRY(md_get_u64(volume->node, strbuf("dev-%s/ppl_sector", name).text, &place->sectors.start));
	TRY(md_get_u64(volume->node, strbuf("dev-%s/ppl_size", name).text, &place->sectors.length));
	TRY(read_at(fd, block, LOG_BLOCK_BYTES, BYTES(place->sectors.start)));
	place->signature = ppl_read_signature(block);
	return 0;
}

static int find_ppl(const struct array *array, const struct member *member, int fd, uint8_t *block,
		    struct ppl_place *place)
{
	if (array_is_volume(array))
		return find_volume_ppl(array, member, fd, block, place);

	AUTO(device_free) struct device device = device_of(member);
	const struct super *super = device_own_super(&device, &array->uuid);

	if (!super)
		return -EIO;
	place->sectors = (struct extent){ super_sector_at(super, super->ppl_offset), super->ppl_sectors };
	ppl_build_empty(super, block);
	place->signature = ppl_read_signature(block);
	return 0;
}

static int void_ppl(int fd, const struct ppl_place *place, uint8_t *block)
{
	const uint64_t start = place->sectors.start;
	uint64_t latest = 0, generation = 0;
	uint32_t entries = 0;

	for (uint64_t at = 0; at + LOG_BLOCK_SECTORS < place->sectors.length;
	     at += ppl_follow(block).sectors) {
		TRY(read_at(fd, block, LOG_BLOCK_BYTES, BYTES(start + at)));
		if (ppl_decode_signed(place->signature, block, &entries, IGNORED) < 0 ||
		    ppl_follow(block).generation < generation)
			break;
		latest = start + at;
		generation = ppl_follow(block).generation;
	}
	if (!latest)
		return 0;
	TRY(read_at(fd, block, LOG_BLOCK_BYTES, BYTES(latest)));
	TRY(ppl_decode_signed(place->signature, block, &entries, IGNORED));
	ppl_void_entries(block);
	return write_at(fd, block, LOG_BLOCK_BYTES, BYTES(latest));
}

/* What the entries protect must be on the disks before they go, and they must be gone before we write. */
static int void_ppls(const struct members *members, struct error *err)
{
	const struct array *array = members->array;
	int result = members_flush(members);

	for (uint32_t slot = 0; slot < array->shape.disks && result == 0; slot++) {
		const int fd = members->fds[slot];
		struct ppl_place place;

		result = find_ppl(array, array_slot_holder(array, (int)slot), fd, members->parity, &place)
				 ?: void_ppl(fd, &place, members->parity);
	}
	result = result ?: members_flush(members);
	return result < 0 ? error_errno(err, result, "cannot clear the partial parity log of %s",
					printable(array->name).text)
			  : 0;
}

static int read_journal(const struct member *member, const struct uuid *uuid, uint8_t *block,
			struct replay *replay)
{
	AUTO(device_free) struct device device = device_of(member);
	AUTO_CLOSE int fd = disk_open(&member->disk, O_RDONLY | O_DIRECT);
	struct super *super = &replay->journal;
	uint64_t sequence = 0;

	if (fd < 0 || !device_own_super(&device, uuid))
		return -EIO;
	*super = *device_own_super(&device, uuid);
	for (uint64_t expected = 0;; expected = sequence + 1) {
		TRY(read_at(fd, block, LOG_BLOCK_BYTES, BYTES(super->data_offset + super->journal_tail)));
		if (journal_decode(super, block, &sequence, IGNORED) < 0 ||
		    (expected && sequence != expected))
			return 0;
		super->journal_tail =
			(super->journal_tail + journal_read_parities(block, &replay->parities)) %
			round_down(super->data_sectors, LOG_BLOCK_SECTORS);
	}
}

/* Setting the threads, even to what they are, makes the kernel write out its cache and trim the journal. */
static int settle_journal(const struct members *members, struct replay *replay, struct error *err)
{
	const struct array *array = members->array;
	struct strbuf threads;
	int result = md_get(array->node, "group_thread_cnt", &threads)
			     ?: md_set(array->node, "group_thread_cnt", threads.text);

	list_each (member, &array->members)
		if (member->state == MEMBER_JOURNAL && result == 0)
			result = read_journal(member, &array->uuid, members->parity, replay);
	return result < 0 ? error_errno(err, result, "cannot write out the journal of %s",
					printable(array->name).text)
			  : 0;
}

int logs_settle(const struct members *members, struct replay *replay, struct error *err)
{
	replay_free(replay);
	if (members->array->consistency == CONSISTENCY_JOURNAL)
		return settle_journal(members, replay, err);
	return members->array->consistency == CONSISTENCY_PPL ? void_ppls(members, err) : 0;
}

bool replay_would_undo(const struct replay *replay, const struct members *members)
{
	const struct logged_parity *last = NULL;

	list_each (parity, &replay->parities)
		if (parity->sector == members->position)
			last = parity;
	if (!last)
		return false;

	const struct stripe stripe = group_stripe(members->array, members->position);

	return last->checksums[0] !=
		       journal_block_checksum(&replay->journal, members->blocks[stripe.p_slot]) ||
	       (stripe_has_q(&stripe) &&
		last->checksums[1] !=
			journal_block_checksum(&replay->journal, members->blocks[stripe.q_slot]));
}

void replay_free(struct replay *replay)
{
	list_clear(&replay->parities);
}
