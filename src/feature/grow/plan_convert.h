/*
 * Giving a running array checksums, or taking them away: each member is copied to a spare, and becomes the
 * next.
 */
#pragma once

#include "member/plan.h"

struct conversion_facts {
	const struct array *array;
	const struct super *peer;
	const struct device *spare; /* deeply probed, and yet to be added; or NULL */
	bool holds_boot;
};

/* Refusal codes: "no-room", "no-spare", "boot-array", "degraded" and "unsupported". */
int plan_conversion(enum checksum_mode mode, const struct overwrite *overwrite,
		    const struct conversion_facts *facts, struct plan *plan, struct error *err);

enum conversion_move {
	CONVERSION_DONE,
	CONVERSION_WAIT,
	CONVERSION_RENEW, /* add the member anew, as a spare in the new mode */
	CONVERSION_COPY,  /* replace the member with the spare */
};

/* What comes next, judged by the array alone. Gives the move, or a refusal. */
int conversion_next(const struct array *array, enum checksum_mode mode, const struct member **member,
		    struct error *err);
