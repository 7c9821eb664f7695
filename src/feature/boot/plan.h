/* Writing edits to mdadm.conf. */
#pragma once

#include "config/mdadm_conf_edit.h"
#include "plan/plan.h"

/* In a plan that starts an array they come before the start, where a failure still takes all back. */
void plan_conf_edits(const conf_edit_list *edits, struct plan *plan);
void plan_config_save(const conf_edit_list *edits, size_t arrays, struct plan *plan);
void plan_initramfs(const char *command, struct plan *plan);
