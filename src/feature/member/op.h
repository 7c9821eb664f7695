/* Arrays are named as gather_array() takes them, and members as gather_member() does. */
#pragma once

#include "engine/context.h"
#include "member/plan.h"

int op_add(struct context *context, const char *array, const char *path, const struct add_options *options,
	   struct error *err);
int op_fail(struct context *context, const char *array, const char *member, struct error *err);
int op_remove(struct context *context, const char *array, const char *member, struct error *err);
/* The new device may be a spare of the array; with NULL, the kernel takes any spare. */
int op_replace(struct context *context, const char *array, const char *old, const char *path,
	       const struct add_options *options, struct error *err);
/* Tells a mirror that has spare slots by design how many members it expects. */
/* With 0, every slot is expected to be filled again. */
int op_expect(struct context *context, const char *word, uint32_t members, struct error *err);

/* By mdadm.conf's POLICY lines, for the metadata of this array. */
string_list disk_domains(const struct mdadm_conf *conf, const struct array *array, const struct disk *disk);
/* Whether there are domains, and each is that of some member. A spare may go only where that holds for its
 * own. */
bool array_is_in_domains(const struct mdadm_conf *conf, const struct array *array,
			 const string_list *domains);
/* The array's partition, present or remembered, on the disk that the word names; or NULL. */
const struct disk *partition_named(const struct array *array, const char *word);
