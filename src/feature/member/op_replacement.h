/* Seeing a replacement through, or giving it up. Arrays and members are named as in member/op.h. */
#pragma once

#include "engine/context.h"

/* Of one member; of all members on a partitioned disk, in all arrays; or with NULL of all in the array. */
int op_cancel_replacement(struct context *context, const char *word, const char *old, struct error *err);
bool replacement_needs_tending(const struct array *array);
/* Ends a copy to a disk that has got bad blocks, and detaches each member whose replacement is done. */
int op_tend_replacements(struct context *context, const char *word, struct error *err);
/* For a context's watch: ends each copy, in any array, to a disk that has got bad blocks. */
void replacements_watch(struct context *context);
/*
 * If a copy has ended with bad blocks on the new disk, starts a copy back to the old one, provided that the
 * other members have all that is missing. Gives 1 if it did.
 */
int op_take_back(struct context *context, const char *word, struct error *err);
/* Whether a replacement in it has failed, or has left the new disk with less than the old one had. */
bool replacement_went_wrong(const char *word);
