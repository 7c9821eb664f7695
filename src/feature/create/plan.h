#pragma once

#include "member/plan.h"
#include "plan/contents.h"
#include "plan/naming.h"

#define USUAL_CHUNK_BYTES (UINT64_C(512) << 10)

enum new_role {
	NEW_ACTIVE,
	NEW_MISSING, /* a slot left empty; it has no path */
	NEW_SPARE,
	NEW_JOURNAL,
};

struct new_member {
	const char *path;
	enum new_role role;
	bool write_mostly;
	bool failfast;
	uint64_t data_offset; /* sectors; 0 for the array's */
};

/* Where the data and the logs go, and which chunk and log are the default. */
enum geometry_rules {
	GEOMETRY_NATIVE,
	GEOMETRY_MDADM,
};

struct create_request {
	const char *target; /* a name or a path, as name_request_parse() takes it */
	const char *name;   /* for the superblock, where it differs from the target's; or NULL */
	enum level level;
	bool has_layout;
	uint32_t layout;
	uint64_t chunk_bytes; /* 0 for the default */
	enum super_version version;
	const char *format; /* "imsm" or "ddf", in place of the version; or NULL */
	bool is_firmware;   /* as create_is_firmware() says */
	bool is_container;  /* with no volume yet */
	uint32_t slots;     /* where the one member is a container; 0 for as many as its volumes have */
	LIST(struct new_member) members; /* the active and missing ones give the slots, in order */

	bool has_consistency; /* else a journal if there is one, a PPL, or a bitmap where it pays */
	enum consistency consistency;
	struct bitmap_request bitmap;
	uint64_t used_sectors; /* of each member; 0 for all that fits */
	uint64_t data_offset;  /* sectors; 0 for the default */
	struct uuid uuid;      /* null for a random one */
	enum checksum_mode checksums;
	bool is_shared; /* between hosts, of which one at a time runs it */
	bool no_bad_block_log;
	bool assume_clean;
	bool write_zeroes;            /* over the members' data, which cannot be undone */
	bool may_zero;                /* blank members that are quick at it, in place of a first sync */
	bool named_node;              /* md_NAME, not a number */
	uint32_t logical_block_bytes; /* to record, for Linux 6.19; or 0 */
	bool read_only;
	enum toggle saves; /* in mdadm.conf; TOGGLE_KEEP where that is harmless. Not in compatibility mode */

	enum geometry_rules geometry;
	bool is_lenient;   /* about names, counts, mixed disks and options that do not apply */
	bool is_bare;      /* no advice is given, and nothing is recorded beside the superblocks */
	bool rebuild_last; /* build RAID4/5 as degraded plus a spare, as mdadm does without --force */
	struct overwrite overwrite;
};

struct create_facts {
	const device_list *devices; /* one for each member that has a path, in order, deeply probed */
	const struct namespace *names;
	const struct uuid *random; /* one more than there are members */
	int64_t now;
	bool kernel_has_ppl;
	bool kernel_has_lockless_bitmap;
	bool is_for_boot; /* fstab names it for /boot */
};

/* Warning codes: those of contents_erase(), "unequal-sizes", "same-disk", "mixed-blocks", "assume-clean". */
int plan_create(const struct create_request *request, const struct create_facts *facts, struct plan *plan,
		struct error *err);
/* Whether a running array, one of so many groups, has the shape and all else that the request states. */
bool request_fits(const struct create_request *request, uint32_t groups, const struct array *array);
void plan_create_nothing(const struct array *array, struct plan *plan);

/* What is said of a new array and of a new firmware RAID volume alike. The first two may say nothing. */
void create_note_chunk(const struct shape *shape, struct plan *plan);
void create_warn_of_missing(const char *name, uint32_t missing, struct plan *plan);
void create_warn_of_assumed_parity(struct plan *plan);
