/* What a 0.90 superblock holds beyond struct super: its table of members and the counts that sum it up. */
#pragma once

#include "format/super.h"

struct super090_member {
	uint32_t number;
	uint32_t major;
	uint32_t minor;
	uint32_t slot;
	bool faulty, active, in_sync, removed, write_mostly, failfast;
};

struct super090_table {
	uint32_t total, active, working, failed, spare;
	struct super090_member self;
	struct super090_member members[SUPER_0_90_MAX_MEMBERS];
};

struct super090_table super090_table_of(const struct super *super);

/* Records which device a member is on, as the kernel does at each update. The superblock is complete. */
void super090_note_device(struct super *super, uint32_t number, uint32_t major, uint32_t minor);

/* These two change the raw block and its checksum, and leave it in our byte order. Decode it again. */
void super090_recount(struct super *super);
/* Linux 2.2 on SPARC left a word of padding before the event count, and so shifted all that follows. */
void super090_undo_sparc_padding(struct super *super);
