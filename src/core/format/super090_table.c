#include "format/super090_table.h"

#include <linux/raid/md_p.h>

_Static_assert(sizeof(mdp_super_t) == SUPER_BYTES, "one block");

static mdp_super_t in_our_order(const struct super *super)
{
	struct super native = *super;
	mdp_super_t stored;

	native.foreign_endian = false;
	if (super->foreign_endian)
		super_encode(&native, native.raw);
	memcpy(&stored, native.raw, sizeof(stored));
	return stored;
}

static void store(mdp_super_t *stored, struct super *super)
{
	uint32_t words[MD_SB_WORDS];
	uint64_t sum = 0;

	stored->sb_csum = 0;
	memcpy(words, stored, sizeof(words));
	array_each (word, words)
		sum += *word;
	stored->sb_csum = (uint32_t)(sum + (sum >> 32));
	memcpy(super->raw, stored, sizeof(*stored));
}

static struct super090_member member_of(const mdp_disk_t *disk)
{
	return (struct super090_member){
		.number = disk->number,
		.major = disk->major,
		.minor = disk->minor,
		.slot = disk->raid_disk,
		.faulty = disk->state & 1 << MD_DISK_FAULTY,
		.active = disk->state & 1 << MD_DISK_ACTIVE,
		.in_sync = disk->state & 1 << MD_DISK_SYNC,
		.removed = disk->state & 1 << MD_DISK_REMOVED,
		.write_mostly = disk->state & 1 << MD_DISK_WRITEMOSTLY,
		.failfast = disk->state & 1 << MD_DISK_FAILFAST,
	};
}

struct super090_table super090_table_of(const struct super *super)
{
	const mdp_super_t stored = in_our_order(super);
	struct super090_table table = {
		.total = stored.nr_disks,
		.active = stored.active_disks,
		.working = stored.working_disks,
		.failed = stored.failed_disks,
		.spare = stored.spare_disks,
		.self = member_of(&stored.this_disk),
	};

	for (size_t i = 0; i < SUPER_0_90_MAX_MEMBERS; i++)
		table.members[i] = member_of(&stored.disks[i]);
	return table;
}

void super090_note_device(struct super *super, uint32_t number, uint32_t major, uint32_t minor)
{
	super_encode(super, super->raw);

	mdp_super_t stored = in_our_order(super);

	stored.disks[number].major = major;
	stored.disks[number].minor = minor;
	stored.this_disk = stored.disks[super->number];
	store(&stored, super);
}

void super090_recount(struct super *super)
{
	const struct super090_table table = super090_table_of(super);
	mdp_super_t stored = in_our_order(super);

	stored.nr_disks = stored.active_disks = stored.failed_disks = stored.spare_disks = 0;
	array_each (member, table.members) {
		if (member->removed || (member->major == 0 && member->minor == 0 && !member->active))
			continue;
		stored.nr_disks++;
		stored.failed_disks += member->faulty;
		stored.active_disks += !member->faulty && member->active;
		stored.spare_disks += !member->faulty && !member->active;
	}
	stored.working_disks = stored.active_disks + stored.spare_disks;
	store(&stored, super);
}

void super090_undo_sparc_padding(struct super *super)
{
	const size_t padding = offsetof(mdp_super_t, sb_csum) + sizeof(uint32_t);
	mdp_super_t stored = in_our_order(super);
	uint8_t *bytes = (uint8_t *)&stored;

	memmove(bytes + padding, bytes + padding + sizeof(uint32_t),
		sizeof(stored) - padding - sizeof(uint32_t));
	store(&stored, super);
}
