/* A check of the whole machine, and the remedies that are safe. */
#pragma once

#include "doctor/model.h"
#include "status/op.h"
#include "status/op_disks.h"

#define SYSTEM_SPEED_LIMIT "/proc/sys/dev/raid/speed_limit_max"

struct checkup {
	struct report report;
	struct inventory inventory;
	diagnosis_list diagnoses; /* they point into the two above */
	string_list unchecked;    /* what could not be looked at, and why */
};

/* It changes nothing. */
int op_checkup(struct context *context, struct checkup *checkup, struct error *err);
void checkup_free(struct checkup *checkup);

/* Applies the diagnosis's cure so that it outlasts a boot. One that is applied already changes nothing. */
int op_cure(struct context *context, const struct diagnosis *diagnosis, struct error *err);
