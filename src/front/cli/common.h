/* What several verbs share. */
#pragma once

#include "cli/verb.h"
#include "plan/contents.h"

#define ACCEPT_LOSS_OPTION                                                                                   \
	{                                                                                                    \
		"accept-loss", .help = "go on though data would be lost, or damage made permanent"           \
	}

#define OVERWRITE_OPTIONS                                                                                    \
	{ "wipe", .help = "overwrite a filesystem, volume, partition table or other data on a device" },     \
		{ "same-disk", .help = "allow a mirror whose copies all lie on one disk" },                  \
	{                                                                                                    \
		"destroy", .kind = VALUE_ARRAY, .repeats = true,                                             \
			   .help = "overwrite members of this other array"                                   \
	}

/* Choices of --level, beside those of VALUE_LEVEL. */
#define NESTED_LEVELS "50 60 raid50 raid60 mixed"
#define GROUPS_OPTION                                                                                        \
	{                                                                                                    \
		"groups", 'g', VALUE_COUNT, .help = "how many groups a raid50 or raid60 has; 2 by default"   \
	}

#define REDUNDANCY_OPTION                                                                                    \
	{                                                                                                    \
		"redundancy", .kind = VALUE_COUNT,                                                           \
			      .help = "how many disks a pool can lose: 1 (the default) or 2"                 \
	}
/* That of --level; for a nested one, that of its groups. */
enum level option_base_level(const struct call *call);
/* 0 unless --level is nested. */
int option_groups(const struct call *call, uint32_t *groups, struct error *err);
/* From OVERWRITE_OPTIONS. The caller frees its list. */
struct overwrite option_overwrite(const struct call *call);

/* The words from that index on, with a whole disk standing for those of its partitions that are members. */
string_list member_paths(const string_list *words, size_t first);

/* Shows the verdict on the array as it now is, or appends it to arrays[]. Does nothing in a dry run. */
int call_show_array(struct call *call, const char *word, struct error *err);
/* Waits for its sync with a progress line. Gives EXIT_TROUBLE if the array or a member failed meanwhile. */
int call_wait(struct call *call, const char *word, uint64_t limit_seconds, struct error *err);
/* Whether it has --wait, and is no dry run. */
bool call_waits(const struct call *call);
/* The end of a verb that starts a sync: waits if it has --wait, and shows the array. */
int call_conclude(struct call *call, const char *word, struct error *err);

/* clang-format off */
#define CHECKSUM_MODE_OPTION \
	{ "checksum-mode", .kind = VALUE_CHOICE, .value = "MODE", .choices = "bitmap journal", \
	  .help = "bitmap (the default), or journal, which writes twice and trusts nothing after a crash" }
/* clang-format on */

enum checksum_mode option_checksums(const struct call *call, bool is_on);
