/* Keeping mdadm.conf, the initramfs's copy of it and the running arrays in step. */
#pragma once

#include "engine/context.h"

struct boot_outlook {
	bool starts;           /* by itself, at the next boot */
	bool needs_saving;     /* it is on no ARRAY line */
	struct strbuf message; /* whole sentences; safe to print */
};

/* Whether a running array will come up at boot, and under which name. */
struct boot_outlook op_boot_outlook(struct context *context, const struct array *array);

/* Records the named running arrays, or with none named all. The spare group is as in struct conf_wanted. */
int op_config_save(struct context *context, const string_list *words, const char *spare_group,
		   struct error *err);
/* Adds to the plan of a create the step that records the array, or a note of why that is left out. */
int config_plan_new(struct context *context, uint32_t spares, bool insists, struct plan *plan,
		    struct error *err);
/* The same for a new volume and its container, which is the plan's subject. */
int config_plan_volume(struct context *context, const struct array_ref *volume, uint32_t index, bool insists,
		       struct plan *plan, struct error *err);
int op_rebuild_initramfs(struct context *context, struct error *err);
/* One file for an initramfs: the host's name settled, and with the running arrays on it. */
int op_config_export(struct context *context, struct text *text, struct error *err);

struct config_report {
	string_list files;
	size_t arrays;         /* on ARRAY lines */
	finding_list problems; /* what will go wrong */
	finding_list notices;  /* what is only worth knowing */
};

int op_config_check(struct context *context, struct config_report *report, struct error *err);
/* The part of that check which compares the initramfs with mdadm.conf as it now is. */
void op_config_check_initramfs(const struct context *context, struct config_report *report);
void config_report_free(struct config_report *report);

/* It runs, or is an assembled container, and has metadata by which it can be found again. */
bool array_can_be_listed(const struct array *array);
/* It is not listed, and that looks meant: as on a cluster, or with an array of another host. */
bool array_is_kept_out(struct context *context, const struct array *array);
