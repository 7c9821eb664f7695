/* LVM, through its own program. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

/* The words end with NULL. */
int lvm_run(const char *const *words, struct error *err);
#define LVM(err, ...) lvm_run((const char *[]){ __VA_ARGS__, NULL }, err)

/* The words of a report such as "lvs", with fields between commas. The subject may be NULL. */
int lvm_report(const char *command, const char *field, const char *subject, string_list *values,
	       struct error *err);
/* Empty if the device is in no volume group, or LVM cannot tell. */
struct strbuf lvm_group_of(const char *path);
