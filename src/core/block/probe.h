/* Reading what devices hold, past the page cache. Each device's disk must be filled. */
#pragma once

#include "format/logs.h"
#include "model/array.h"

/*
 * Fills supers, container and fingerprint, or read_error, of all devices at once, with at most three reads of
 * each. A device that does not answer within stall_limit_ms() gets ETIMEDOUT and holds up no other. A disk
 * with checksums takes one more, and is seen through them afterwards; one with a container takes several
 * more.
 */
void probe_supers(struct device *devices, size_t count);
/* For one device, without the child process that the time limit costs. */
void probe_supers_untimed(struct device *device);
/* Whether a bare disk was a member of the array, with checksums, until its integrity header was damaged. */
bool probe_lost_header(const struct disk *disk, const struct uuid *array);
/* After probe_supers(): fills contents, holder and in_array. A failure sets read_error. */
void probe_contents(struct device *device);
/* After probe_contents(): fills has_unknown_data. */
void probe_samples(struct device *device);

/* For fingerprints, which are only compared within one run. */
uint64_t probe_hash(uint64_t hash, const void *bytes, size_t length);

struct table_entry {
	struct extent extent; /* in sectors */
	int number;
	bool is_extended;
};

typedef LIST(struct table_entry) table_entry_list;

/* Reads the table on the disk, which the kernel may not know. Gives 1 if there is one, or -errno. */
int probe_partitions(const struct disk *disk, table_entry_list *entries);
void table_entries_free(table_entry_list *entries);

/*
 * Any range, aligned or not. Gives a negative errno. Unless the device has answered lately, a child process
 * reads it, within the time limit.
 */
int probe_read(const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length);
/* Without first waiting for the requests that it has in flight. */
int probe_read_despite_stall(const struct disk *disk, uint64_t offset_bytes, void *buffer, size_t length);
/* Before work that would wait for every member in use: fails as stall_await() does unless all answer. */
int probe_members(const struct array *array, struct error *err);
