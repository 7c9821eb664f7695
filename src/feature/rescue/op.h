/* Rescue: study, try on overlays, then abort or commit. Only the commit writes to a member. */
#pragma once

#include "engine/context.h"
#include "model/array.h"
#include "rescue/plan.h"
#include "rescue/sys_overlay.h"

/* The trial is /dev/md/rescue. */
#define TRIAL_NAME "rescue"

struct rescue_request {
	const char *array;   /* or NULL */
	string_list devices; /* empty to scan */
	size_t plan;         /* its number; 0 for the best */
	bool infers;
	bool runs_fsck;
	const char *overlay_directory; /* NULL for /run/mdkeep */
};

struct rescue_report {
	device_list devices;
	case_list cases;
	uint64_t sample_reads;
	loop_list partitions; /* of image files */
};

struct trial {
	struct array_ref ref;
	size_t plan;
	bool can_be_kept;
	struct evidence evidence;
	char *signatures;      /* in words; empty if there is none */
	struct strbuf checker; /* the command that checked the filesystem; empty if none ran */
	int checker_status;
	struct text checker_output;
};

int op_rescue_study(struct context *context, const struct rescue_request *request,
		    struct rescue_report *report, struct error *err);
void rescue_report_free(struct rescue_report *report);

/* It takes the place of an earlier trial. In a dry run, the trial stays empty. */
int op_rescue_try(struct context *context, const struct rescue_request *request,
		  const struct rescue_report *report, struct trial *trial, struct error *err);
bool trial_found_trouble(const struct trial *trial);
void trial_free(struct trial *trial);
int op_rescue_abort(struct context *context, struct error *err);

/* Takes the plan on trial, unless the request names another, or other devices. Error code "needs-choice". */
int op_rescue_commit(struct context *context, const struct rescue_request *request, struct error *err);

/* For the files of this operation. */
uint64_t rescue_request_stamp(const struct rescue_request *request);
/* What the undo log and the monitor's copies say of the devices, the newest first. */
claim_list rescue_gather_records(const device_list *devices);
bool array_is_trial(const struct array *array);
array_list trials_among(const array_list *arrays);
int trial_check(struct context *context, bool runs_fsck, struct trial *trial, struct error *err);
int trial_clear(struct error *err);

/* A hash of all that an array's superblocks must get right. It is the same from boot to boot. */
uint64_t metadata_copy_stamp(const struct array *array);
/*
 * Renews the saved copy of a running array's superblocks. It reads no disk if the copy is up to date. The
 * result is 1 if it should be called again later.
 */
int op_copy_metadata(const struct array *array, struct error *err);
