/* Changing the members of a running array. */
#pragma once

#include "plan/contents.h"
#include "plan/plan.h"

enum add_mode {
	ADD_ANY,    /* by bitmap if that is safe, else as a spare */
	ADD_RE_ADD, /* into its old slot, or not at all */
	ADD_SPARE,  /* never into its old slot */
	ADD_JOURNAL,
};

enum toggle {
	TOGGLE_KEEP,
	TOGGLE_ON,
	TOGGLE_OFF,
};

struct add_options {
	enum add_mode mode;
	enum toggle write_mostly;
	enum toggle failfast;
	struct overwrite overwrite;
	bool converts; /* a new member gets these checksums, and not those of the others */
	enum checksum_mode checksums;
	bool is_lenient; /* options that do not apply are no error */
};

struct add_facts {
	const struct array *array;          /* with its members' numbers */
	const struct super *peer;           /* of a member that is in sync */
	const struct bitmap_header *bitmap; /* the peer's, or NULL */
	const struct device *device;        /* deeply probed */
	struct uuid random;
};

/* The steps that make a device a spare or the journal, with no check of the device or the array. */
int plan_new_member(const struct add_options *options, const struct add_facts *facts, struct plan *plan,
		    struct error *err);
/* Refuses or warns of a device on the same disk as a member. The old member, or NULL, is about to leave. */
int member_check_apart(const struct add_options *options, const struct add_facts *facts,
		       const struct member *old, struct plan *plan, struct error *err);
/* Note code "re-add" says that the device goes back into its slot. */
int plan_add_member(const struct add_options *options, const struct add_facts *facts, struct plan *plan,
		    struct error *err);
/* The old member is NULL where its slot is vacant. */
int plan_replace(const struct member *old, const struct add_options *options, const struct add_facts *facts,
		 struct plan *plan, struct error *err);
/* Has the kernel copy a member to any spare, now or when there is one. */
int plan_replace_by_spare(const struct array *array, const struct member *old, struct plan *plan,
			  struct error *err);
/* The member is NULL, here and below, where it is no longer attached. Refusal code "last-copy". */
int plan_fail(const struct array *array, const struct member *member, struct plan *plan, struct error *err);
/* As part of a plan that has made all the checks. */
void plan_fail_agreed(const struct array *array, const struct member *member, struct plan *plan);
/* Refusal code "member-active". */
int plan_remove(const struct array *array, const struct member *member, struct plan *plan, struct error *err);
/* Both numbers are of the members that a mirror expects, with 0 for all. */
int plan_expect(const struct array *array, uint32_t before, uint32_t members, struct plan *plan,
		struct error *err);

/* For other planners. It does not check whether the change is safe. */
void plan_detach(struct plan *plan, const struct member *member);
/* Its two steps alone. Removing is for a member that is a spare or has failed by then. */
void plan_fail_step(struct plan *plan, const struct member *member);
void plan_remove_step(struct plan *plan, const struct member *member);

int refuse_inactive(const struct array *array, struct error *err);
int refuse_read_only(const struct array *array, struct error *err);
/* Refuses a container, and an array that is inactive. */
int array_check_running(const struct array *array, struct error *err);
/* Also a firmware RAID volume. */
int array_check_changeable(const struct array *array, struct error *err);
/* Also one that is read-only or has failed. */
int array_check_rebuildable(const struct array *array, struct error *err);
/* Refuses an array or a volume that does not run, has no redundancy, is read-only or has failed. */
int array_check_takes_disk(const struct array *array, struct error *err);

/* The holder says what has the array in use, and is empty if nothing does. */
int plan_writable(const struct array *array, bool writable, const char *holder, struct plan *plan,
		  struct error *err);
int plan_pause(const struct array *array, bool pauses, struct plan *plan, struct error *err);
void plan_loader(const struct disk *disk, bool is_uefi, bool is_due, struct plan *plan);
void plan_loader_done(const struct disk *disk, bool is_owed, struct plan *plan);
int plan_sync_action(const struct array *array, const char *action, struct plan *plan, struct error *err);

/*
 * Adds the steps that withdraw each request for a replacement that has been met or has failed. The kernel
 * would give the next spare to a member whose request stands.
 */
void plan_drop_requests(const struct array *array, struct plan *plan);

/* Cancels the replacement with this member at either end, or with NULL all. Freeze the sync first. */
int plan_cancel(const struct array *array, const struct member *named, struct plan *plan, struct error *err);
bool is_to_be_cancelled(const struct array *array, const struct member *member, const struct member *named);
/* The member that leaves if the old one's replacement is given up, or NULL. A spare stays. */
const struct member *cancelled_successor(const struct array *array, const struct member *old);

/* Whether the copy that replaces it has begun, or has a spare to begin on. */
bool member_is_being_copied(const struct array *array, const struct member *member);
/* A member whose planned replacement has got bad blocks where it has none itself, or NULL. */
const struct member *bad_replacement(const struct array *array);
/* Fails the new disk of that replacement. Freeze the sync first. */
void plan_abort(const struct array *array, struct plan *plan);
/* Withdraws those requests, and detaches each replaced member that has nothing that its successor lacks. */
void plan_tidy(const struct array *array, struct plan *plan);
