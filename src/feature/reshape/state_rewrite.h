/* That the kernel may have skipped writes in a reshape, until mdkeep has made them. Any user can read it. */
#pragma once

#include "model/array.h"

/* The shift is the new data offset less the old, in sectors. */
int owed_rewrite_store(const struct uuid *array, int64_t shift, struct error *err);
/* Sets damage.owed_shift. It reads nothing unless a member has bad blocks. */
void owed_rewrite_recall(struct array *array, bool may_wait);
void owed_rewrite_remove(const struct uuid *array);
