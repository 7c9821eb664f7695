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

static int void_ppl(int fd, const struct super *super, uint8_t *block)
{
	const uint64_t start = super->super_offset + (uint64_t)(int64_t)super->ppl_offset;
	uint64_t latest = 0, generation = 0;
	uint32_t entries = 0;

	for (uint64_t at = 0; at + LOG_BLOCK_SECTORS < super->ppl_sectors; at += ppl_follow(block).sectors) {
		TRY(read_at(fd, block, LOG_BLOCK_BYTES, BYTES(start + at)));
		if (ppl_decode(super, block, &entries, IGNORED) < 0 ||
		    ppl_follow(block).generation < generation)
			break;
		latest = start + at;
		generation = ppl_follow(block).generation;
	}
	if (!latest)
		return 0;
	TRY(read_at(fd, block, LOG_BLOCK_BYTES, BYTES(latest)));
	TRY(ppl_decode(super, block, &entries, IGNORED));
	ppl_void_entries(block);
	return write_at(fd, block, LOG_BLOCK_BYTES, BYTES(latest));
}

/* What the entries protect must be on the disks before they go, and they must be gone before we write. */
static int void_ppls(const struct members *members, struct error *err)
{
	const struct array *array = members->array;
	int result = members_flush(members);

	for (uint32_t slot = 0; slot < array->shape.disks && result == 0; slot++) {
		AUTO(device_free) struct device device = device_of(array_slot_holder(array, (int)slot));
		const struct super *super = device_own_super(&device, &array->uuid);

		result = super ? void_ppl(members->fds[slot], super, members->parity) : -EIO;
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
