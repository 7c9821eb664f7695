/* The md driver's controls. An array is named by its kernel node, such as "md127". */
#pragma once

#include "plan/plan.h"

/* Attributes are relative to the array's md directory. These return a negative errno and nothing more. */
int md_get(const char *node, const char *attribute, struct strbuf *value);
int md_get_u64(const char *node, const char *attribute, uint64_t *value);
int md_set(const char *node, const char *attribute, const char *value);
int md_list_bad(const char *node, const struct disk *member, struct extent sectors);

/* Stops any sync, and lets none start. */
int md_freeze(const char *node);
/* Does nothing unless it is frozen, as "idle" would end a running check. */
void md_thaw(const char *node);

/* Whether a module's parameter is set to something other than 0 or N. */
bool md_parameter_is_set(const char *module, const char *parameter);
/* Loads the driver and the level's personality, or says that this kernel lacks it. */
int md_load(enum level level, struct error *err);

/* Whether the driver takes a logical block size from the superblock, as Linux 6.19 does. */
bool md_records_block_size(void);
bool md_has_lockless_bitmap(void);
/* Linux 6.18 lacks it for an array that has had no bitmap since its start. See BITMAP_AT_DEFAULT. */
bool md_has_bitmap_location(const char *node);

/* For a request that needs some device: the last number, as from Linux 6.18 one with a name never goes away.
 */
#define EMPTY_NODE "md1048575"

/* Makes an empty array device and its node, and opens it. */
int md_open_new(const char *node, struct error *err);
/* Closes such a device, and removes it. */
void md_discard_empty(int *fd);
int md_open(const char *node, int flags, struct error *err);
/* Tells an empty array which superblocks to expect. */
int md_expect_version(int array_fd, enum super_version version);
int md_attach(int array_fd, dev_t device, unsigned attach_flags, int slot);
int md_start(int array_fd, const char *node, enum start_mode mode);
void md_find_partitions(const char *node);
/* One try; -EBUSY while anything else has it open. */
int md_stop(const char *node);
/* As writing "faulty" to "dev-NAME/state", but without the lock, which md holds while a member hangs. */
int md_fail(const char *node, const char *state_attribute);

/* The nodes of all md devices, empty ones too, in natural order. */
string_list md_nodes(void);
/*
 * What sysfs tells of an array, which leaves out its name and link. Of an inactive one the kernel knows
 * little but its disks. -ENOENT if there is no such device, or it is empty.
 */
int md_read_array(const char *node, struct array *array, struct error *err);
/* Only its state, node, size, metadata and UUID. Nothing is allocated. */
int md_read_identity(const char *node, struct array *array, struct error *err);
/*
 * For udev's rules, which cannot afford every member. Of a running array: its shape, and its members up to
 * the first that is in sync. Of an inactive one: its slots, and only the names of its members.
 */
int md_read_outline(const char *node, struct array *array, struct error *err);
int md_read_directory(const char *path, const char *node, struct array *array, struct error *err);

/* The exact position of a running sync, which sysfs shows only at checkpoints. False if there is none. */
bool md_read_position(const char *node, uint64_t *done_sectors, uint64_t *total_sectors);
/* Fills in the members' numbers, which sysfs does not show. */
int md_read_numbers(struct array *array, struct error *err);
/* Sleeps until the kernel announces a change in any array, or for at most the given time. */
void md_await_event(int milliseconds);
/* The text differs at each start of the array; it is empty if that does not run or has no redundancy. */
struct strbuf md_instance(const char *node);
/* Tells the node that is adding a disk to a clustered array that this one does not see it. */
int md_decline_member(int array_fd);
