/* How far some long work is, in one line. */
#pragma once

#include "model/array.h"
#include "view/style.h"

struct progress {
	struct strbuf label; /* "rebuild" */
	uint64_t done_bytes;
	uint64_t total_bytes;
	uint64_t bytes_per_second; /* 0 if unknown */
	const char *waiting;       /* why it is stalled, such as "paused"; or NULL */
};

struct progress sync_progress(const struct sync *sync, const char *noun);
/* That of its sync or, with none, of the checksums that are being computed. */
struct progress array_progress(const struct array *array);
/* The label, a bar, the figures and the time left, with no newline. Parts are dropped to fit the width. */
void show_progress(struct text *out, const struct style *style, unsigned indent,
		   const struct progress *progress);
