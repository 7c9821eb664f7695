/* The parts of the verdict, each in a file of its own. Only they include this. */
#pragma once

#include "verdict/health.h"

/* Members that are out or at fault, and empty slots. The health is that of the slots so far. */
void verdict_judge_members(const struct array *array, struct verdict *verdict);
/* Data that is lost, damaged or in doubt. */
void verdict_judge_data(const struct array *array, struct verdict *verdict);
/* Why an inactive array does not run. */
void verdict_judge_inactivity(const struct array *array, struct verdict *verdict);
/* For an array that cannot take them back as it is. */
void verdict_note_former_members(const struct array *array, struct verdict *verdict);
/* A reshape that is stuck, and what frees it; the command is empty if none can. */
void verdict_judge_reshape(const struct array *array, struct verdict *verdict);
struct strbuf verdict_reshape_command(const struct array *array);
/* The next command for an array that is inactive or has failed. */
struct strbuf verdict_restart_command(const struct array *array, const struct verdict *verdict);

/* Of a running volume: its metadata monitor, which comes before any other fault; and the rest. */
void verdict_judge_mdmon(const struct array *volume, struct verdict *verdict);
void verdict_judge_volume(const struct array *volume, struct verdict *verdict);
/* A container's verdict, as far as its running volumes have no part in it. */
void verdict_judge_container(const struct array *container, struct verdict *verdict);

/* The command may be empty. */
PRINTF(4, 5)
static inline void verdict_add_fault(struct verdict *verdict, const char *code, const char *command,
				     const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	finding_addv(&verdict->faults, code, *command ? command : NULL, format, arguments)->severity =
		verdict->redundancy ? SEVERITY_WARNING : SEVERITY_CRITICAL;
	va_end(arguments);
}
void verdict_judge_corruption(const struct array *array, const struct member *member,
			      struct verdict *verdict);
void verdict_judge_sharing(const struct array *array, struct verdict *verdict);
void verdict_judge_checksums(const struct array *array, struct verdict *verdict);
