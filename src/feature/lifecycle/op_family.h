/* Finding all the parts of an array, and stopping them. */
#pragma once

#include "config/mdadm_conf.h"
#include "engine/context.h"
#include "lifecycle/plan.h"

/* By any name that the kernel, mdadm.conf or a superblock has for it. Refuses a group or a tier. */
int family_gather(struct context *context, const char *word, struct family *family, struct error *err);
/* Whether mdadm.conf's line is that of one of its parts. */
bool family_has_line(const struct family *family, const struct conf_array *line);
/* Refuses while another host runs any part of it. */
int family_check_ours(struct context *context, const struct family *family, struct error *err);
int family_stop(struct context *context, const struct family *family, struct error *err);
/* What has one array in use, as struct family has it. */
struct strbuf array_user(const struct array *array);
bool name_is_in_fstab(const char *name);
