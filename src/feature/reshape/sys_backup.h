/* The file that holds what a reshape is overwriting in place. */
#pragma once

#include "reshape/plan_restart.h"

struct backup_file {
	int fd;
	struct strbuf path;
	struct backup_header header;
};

#define NO_BACKUP_FILE ((struct backup_file){ .fd = -1 })

/* Refuses a path that is no place for this array's backup, or that holds something else. */
int backup_check_place(const char *path, const struct array *array, struct error *err);
/*
 * Makes the file, with room for all that the move will save, or takes over the one that is there. It then
 * says that nothing is saved, and that the kernel goes no further than the given work.
 */
int backup_begin(struct backup_file *file, const char *path, const struct super *peer,
		 const struct reshape *reshape, uint64_t work, struct error *err);
/* Copies a range of the array into a section, durably. Past the array's end there are zeros. */
int backup_save(struct backup_file *file, size_t index, struct extent range, const struct array *array,
		struct error *err);
int backup_write_header(struct backup_file *file, struct error *err);
void backup_close(struct backup_file *file);
/* Removes it, if it is a backup of this array, or empty. */
void backup_remove(const char *path, const struct super *peer);

/* Of a file, or of a member on which mdadm kept it. Refuses another array's. */
int backup_open(struct backup_file *file, const char *path, uint64_t header_sector, const struct super *peer,
		struct error *err);
/* Checks all that a restart will use. */
int backup_verify(const struct backup_file *file, const struct restart *restart, struct error *err);
