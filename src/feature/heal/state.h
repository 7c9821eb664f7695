/* The blocks that differed at the last inspection. They have hashes of data, so they are for root alone. */
#pragma once

#include "base/error.h"
#include "scrub/model_mismatch.h"

/* Changes with the list. The scrub record has it, so that a file that does not belong to it is noticed. */
uint64_t bad_rows_hash(const bad_row_list *blocks);
/* An empty list removes the file. */
int bad_rows_save(const struct uuid *uuid, const bad_row_list *blocks, struct error *err);
/* False, and no blocks, if the file is absent, damaged or has another hash. */
bool bad_rows_load(const struct uuid *uuid, uint64_t hash, bad_row_list *blocks);
