/* Tells a mirror that has spare slots by design how many members it expects. */
#pragma once

#include "engine/context.h"

/* With 0, every slot is expected to be filled again. */
int op_expect(struct context *context, const char *word, uint32_t members, struct error *err);
