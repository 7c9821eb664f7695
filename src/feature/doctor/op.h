/* A check of the whole machine, and the remedies that are safe. */
#pragma once

#include "doctor/model.h"
#include "status/op.h"
#include "status/op_disks.h"

struct doctor_report {
	struct report report;
	struct inventory inventory;
	doctor_finding_list findings; /* they point into the two above */
	string_list unchecked;        /* what could not be looked at, and why */
};

/* The report changes nothing. */
int op_doctor_report(struct context *context, struct doctor_report *doctor, struct error *err);
void doctor_report_free(struct doctor_report *doctor);

/* It is called before each fix, and again after one that has worked. */
typedef void fix_observer(const struct doctor_finding *found, bool is_fixed, void *argument);

/* Applies the fixes that are safe, and reports what is left. */
int op_doctor_fix(struct context *context, fix_observer *observe, void *argument,
		  struct doctor_report *doctor, struct error *err);
