/* A check of the whole machine, and the remedies that are safe. */
#pragma once

#include "doctor/model.h"
#include "status/op.h"
#include "status/op_disks.h"

#define SYSTEM_SPEED_LIMIT "/proc/sys/dev/raid/speed_limit_max"

struct doctor_report {
	struct report report;
	struct inventory inventory;
	doctor_finding_list findings; /* they point into the two above */
	string_list unchecked;        /* what could not be looked at, and why */
};

/* It changes nothing. */
int op_doctor_report(struct context *context, struct doctor_report *doctor, struct error *err);
void doctor_report_free(struct doctor_report *doctor);

/* Applies the diagnosis's cure so that it outlasts a boot. One that is applied already changes nothing. */
int op_fix(struct context *context, const struct doctor_finding *doctor_finding, struct error *err);
