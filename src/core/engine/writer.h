/* The executor's writes to devices: it claims, rechecks, saves, writes, flushes and verifies. */
#pragma once

#include "engine/context.h"
#include "model/undo.h"

struct claim;

struct writer {
	const struct plan *plan;
	struct claim *claims; /* one for each target */
	struct undo_record record;
	bool has_written;
};

/* Claims what the plan writes to, and stores what it would overwrite. Nothing else is changed. */
int writer_open(struct context *context, const struct plan *plan, struct writer *writer, struct error *err);
/* Carries out a step that writes to a device or a file. */
int writer_apply(struct writer *writer, const struct step *step, struct error *err);
/* Lets go of a target, so that the kernel can claim it. */
void writer_release(struct writer *writer, size_t target);
/* Puts back all that was written, and drops the record. */
int writer_roll_back(struct writer *writer, struct error *err);
void writer_close(struct writer *writer);
