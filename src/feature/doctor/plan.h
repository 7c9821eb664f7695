/* The doctor's judgements of arrays and disks. Each appends what it finds. */
#pragma once

#include "doctor/model.h"
#include "model/smart.h"
#include "plan/plan.h"
#include "verdict/report.h"

/* Longer than any disk is known to retry. */
#define PATIENT_TIMEOUT_SECONDS 180

/* The faults of whole disks, which several arrays may share. */
void doctor_judge_drives(const struct report *report, doctor_finding_list *list);
/* Its health, and each of its faults. */
void doctor_judge_verdict(const struct array *array, const struct verdict *verdict,
			  doctor_finding_list *list);
/* Its spares that are of no use to a volume. */
void doctor_judge_container(const struct array *container, doctor_finding_list *list);
/* How a running array is built: bitmap, write hole, shared disks, alignment, its own spares. */
void doctor_judge_build(const struct array *array, doctor_finding_list *list);
void doctor_judge_checksums(const struct array *array, bool holds_boot, doctor_finding_list *list);
/* Whether the spares of one array would fit another that may borrow them. */
void doctor_judge_spares(const struct array *owner, const struct array *borrower, doctor_finding_list *list);
/* The device is a member, deeply probed. */
void doctor_judge_signatures(const struct array *array, const struct member *member,
			     const struct device *device, doctor_finding_list *list);
/* The devices are those that no array has. */
void doctor_judge_strays(const array_list *arrays, const device_list *devices, doctor_finding_list *list);
void doctor_judge_smart(const struct array *array, const struct member *member, const struct smart *smart,
			doctor_finding_list *list);
/* A retry time of 0 is unbounded. */
void doctor_judge_timeout(const struct array *array, const struct disk *disk, uint64_t retry_deciseconds,
			  uint64_t timeout_seconds, doctor_finding_list *list);

void plan_fix_file(const char *title, const char *path, const char *content, struct plan *plan);
/* The part of a fix that acts on the running machine. */
void plan_fix(const struct doctor_finding *found, struct plan *plan);
