/*
 * Brings a RAID4, 5 or 6 reshape to rest, on record and on a stripe of both shapes, for a change that
 * interrupts it. It goes on when the variable leaves scope, if the array is still there:
 *
 *	AUTO(halt_end) struct halt halt = NO_HALT;
 *	TRY(halt_begin(context, &array, &halt, err));
 */
#pragma once

#include "engine/context.h"

struct halt {
	int lock;
	struct strbuf node;
	struct uuid uuid;
	bool is_ours;        /* else another program's, whose limit is put back */
	struct strbuf limit; /* sync_max */
	bool is_volume;      /* of firmware RAID, whose metadata alone says that work is left */
};

#define NO_HALT ((struct halt){ .lock = -1 })

/* Brings the snapshot up to date. Refusal code "reshape-stuck". */
int halt_begin(const struct context *context, struct array *array, struct halt *halt, struct error *err);
void halt_end(struct halt *halt);
