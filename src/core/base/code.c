#include "base/code.h"

#include <string.h>

static const char *const names[] = {
	[CODE_ALERTS_UNDELIVERED] = "alerts-undelivered",
	[CODE_AMBIGUOUS] = "ambiguous",
	[CODE_ARRAY_FAILED] = "array-failed",
	[CODE_ASSUME_CLEAN] = "assume-clean",
	[CODE_BACKUP_LOST] = "backup-lost",
	[CODE_BAD_BLOCKS] = "bad-blocks",
	[CODE_CANNOT_RE_ADD] = "cannot-re-add",
	[CODE_CANNOT_REVERT] = "cannot-revert",
	[CODE_CLUSTERED] = "clustered",
	[CODE_DAMAGED_STATE] = "damaged-state",
	[CODE_DATA_LOSS] = "data-loss",
	[CODE_DEGRADED] = "degraded",
	[CODE_DIRTY_DEGRADED] = "dirty-degraded",
	[CODE_DISK_FAILING] = "disk-failing",
	[CODE_DISK_HUNG] = "disk-hung",
	[CODE_DISTRUST] = "distrust",
	[CODE_DOUBTFUL_DATA] = "doubtful-data",
	[CODE_DUPLICATE] = "duplicate",
	[CODE_EXCLUDED] = "excluded",
	[CODE_IN_USE] = "in-use",
	[CODE_KERNEL_TOO_OLD] = "kernel-too-old",
	[CODE_LAST_COPY] = "last-copy",
	[CODE_LEFT_OUT] = "left-out",
	[CODE_LITTLE_ROOM] = "little-room",
	[CODE_MEMBER_HUNG] = "member-hung",
	[CODE_MEMBER_RETURNED] = "member-returned",
	[CODE_MEMORY_SHORT] = "memory-short",
	[CODE_MIRROR_MISMATCH] = "mirror-mismatch",
	[CODE_MISMATCH_REPAIRED] = "mismatch-repaired",
	[CODE_MISSING] = "missing",
	[CODE_MIXED_BLOCKS] = "mixed-blocks",
	[CODE_MONITOR_NOT_RUNNING] = "monitor-not-running",
	[CODE_NEEDS_BACKUP] = "needs-backup",
	[CODE_NEEDS_DEGRADED] = "needs-degraded",
	[CODE_NEEDS_WRITING] = "needs-writing",
	[CODE_NEVER_SCRUBBED] = "never-scrubbed",
	[CODE_NO_GOOD_COPY] = "no-good-copy",
	[CODE_NO_MDMON] = "no-mdmon",
	[CODE_NO_MEMBERS] = "no-members",
	[CODE_NO_ROOM] = "no-room",
	[CODE_NO_SUCH_ARRAY] = "no-such-array",
	[CODE_NO_SUCH_DEVICE] = "no-such-device",
	[CODE_NO_SUCH_MEMBER] = "no-such-member",
	[CODE_NO_TABLE] = "no-table",
	[CODE_NOT_PERSISTENT] = "not-lasting",
	[CODE_NOT_RESHAPING] = "not-reshaping",
	[CODE_NOT_RUNNING] = "not-running",
	[CODE_ON_ARRAY] = "on-array",
	[CODE_OVERWRITTEN] = "overwritten",
	[CODE_OWNED_ELSEWHERE] = "owned-elsewhere",
	[CODE_PARITY_MISMATCH] = "parity-mismatch",
	[CODE_RE_ADD_REFUSED] = "re-add-refused",
	[CODE_REBUILD] = "rebuild",
	[CODE_REDUNDANCY] = "redundancy",
	[CODE_SAME_DISK] = "same-disk",
	[CODE_SCRUB_OVERDUE] = "scrub-overdue",
	[CODE_SCRUB_RECORD] = "scrub-record",
	[CODE_SLOT_EMPTY] = "slot-empty",
	[CODE_SLOW_DISK] = "slow-disk",
	[CODE_SLOW_ZEROING] = "slow-zeroing",
	[CODE_SMART_FAILING] = "smart-failing",
	[CODE_SPLIT] = "split",
	[CODE_STALE_INITRAMFS] = "stale-boot-image",
	[CODE_TOO_FEW_MEMBERS] = "too-few-members",
	[CODE_UNEQUAL_SIZES] = "unequal-sizes",
	[CODE_WILL_NOT_START] = "will-not-start",
	[CODE_WRITERS_WAIT] = "writers-wait",
};

const char *code_name(enum code code)
{
	return names[code];
}

bool code_is(const char *name, enum code code)
{
	return name && strcmp(name, names[code]) == 0;
}
