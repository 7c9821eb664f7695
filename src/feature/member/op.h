/* Arrays are named as gather_array() takes them, and members as gather_member() does. */
#pragma once

#include "engine/context.h"
#include "member/plan.h"
#include "plan/contents.h"

int op_add(struct context *context, const char *array, const char *path, const struct add_options *options,
	   struct error *err);
int op_fail(struct context *context, const char *array, const char *member, struct error *err);
int op_remove(struct context *context, const char *array, const char *member, struct error *err);
/* The new device may be a spare of the array; with NULL, the kernel takes any spare. */
int op_replace(struct context *context, const char *array, const char *old, const char *path,
	       const struct add_options *options, struct error *err);
/* Tells a mirror that has spare slots by design how many members it expects; 0 for all. */
int op_expect(struct context *context, const char *word, uint32_t members, struct error *err);

/* By mdadm.conf's POLICY lines, for the metadata of this array. */
string_list disk_domains(const struct mdadm_conf *conf, const struct array *array, const struct disk *disk);
/* Whether a spare in these domains may go there: there are some, and each is that of a member. */
bool array_is_in_domains(const struct mdadm_conf *conf, const struct array *array,
			 const string_list *domains);

/* Refuses, with code "already", an array that is so already. */
int op_set_writable(struct context *context, const char *word, bool writable, struct error *err);
/* Holds or releases its rebuild or resync, until it is stopped. */
int op_pause(struct context *context, const char *word, bool pauses, struct error *err);
/* "idle", "frozen", "check" or "repair". */
int op_set_sync_action(struct context *context, const char *word, const char *action, struct error *err);

/*
 * Refuses, with code "needed-elsewhere", a device without which some other array that could start now could
 * not. Superblocks of the array own are passed over.
 */
int op_check_not_needed(struct context *context, const char *path, const struct uuid *own, struct error *err);

/* With nothing to erase, the plan has no steps. */
int op_wipe(struct context *context, const string_list *paths, const struct wipe_request *request,
	    struct error *err);

/* Gives a whole disk to arrays of partitions, such as those of a boot disk, all at once. */
struct swap_request {
	const char *array; /* any one of those on the disk */
	const char *old;   /* the disk; a member on it, as gather_member() takes it; or NULL for an add */
	const char *path;  /* the new disk */
	bool whole_disk;   /* all members on the old disk go, though old names only one */
	const struct add_options *options;
};

/* Whether the new disk is a whole one, and what the array needs of it is a partition. */
bool swap_is_meant(const struct swap_request *request);
/*
 * Partitions the new disk, unless it has the right partitions already. Lists the nodes of the arrays that
 * took one, also if it fails for another.
 */
int op_swap(struct context *context, const struct swap_request *request, string_list *nodes,
	    struct error *err);

typedef int replacer(void *argument, struct error *err);
/* Holds the arrays' syncs while several replacements are set up, so that one pass makes all the copies. */
int op_replace_together(struct context *context, const string_list *nodes, replacer *replace, void *argument,
			struct error *err);
/* The old word names one member, or a partitioned disk in all arrays; NULL is all of this array. */
int op_cancel_replacement(struct context *context, const char *word, const char *old, struct error *err);
bool replacement_needs_tending(const struct array *array);
/* Ends a copy to a disk that has got bad blocks, and detaches each member whose replacement is done. */
int op_tend_replacements(struct context *context, const char *word, struct error *err);
/* For a context's watch: ends each copy, in any array, to a disk that has got bad blocks. */
void replacements_watch(struct context *context);
/*
 * If a copy has ended with bad blocks on the new disk, starts a copy back to the old one, provided that the
 * other members have all that is missing. Gives 1 if it did.
 */
int op_take_back(struct context *context, const char *word, struct error *err);
/* Whether a replacement in it has failed, or has left the new disk with less than the old one had. */
bool replacement_went_wrong(const char *word);

/* Both take a whole disk. */
int op_install_loader(struct context *context, const struct disk *disk, struct error *err);

enum loader_wish {
	LOADER_IF_LACKING,
	LOADER_ANEW,
	LOADER_DONE, /* a person has installed it */
};

int op_bootloader(struct context *context, const char *path, enum loader_wish wish, struct error *err);
