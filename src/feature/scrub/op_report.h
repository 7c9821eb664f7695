/* What status and alerts say of scrubs. */
#pragma once

#include "scrub/op.h"
#include "verdict/report.h"

/* What is known of mismatches: from the record, or from a check or repair that it knows nothing of. */
struct mismatch_reading scrub_reading(const struct scrub_status *status);
/* When it was last scrubbed in full, as a sentence. */
struct strbuf scrub_age_text(const struct scrub *scrub, int64_t now);
/* Adds to each verdict. Parity damage and data without a good copy are faults; the rest are notices. */
void scrub_add_to_report(struct report *report);
