/* Which spare goes to which array. */
#pragma once

#include "events/model.h"

/* It points into the arrays. */
struct spare_move {
	const struct array *to;
	const struct array *from;
	const struct member *spare;
	const struct member *failing; /* that is to be copied to it; NULL where it fills an empty slot */
};

typedef LIST(struct spare_move) spare_move_list;

/* Whether two arrays are in one spare group. */
bool arrays_share_spares(const expectation_list *expected, const struct array *a, const struct array *b);
/*
 * Every spare that a whole array could give to one that wants it and that is not plainly too small: first for
 * the array with the least redundancy, and first the smallest spare. Whether it may go is for the caller.
 */
spare_move_list spare_moves_rank(const array_list *arrays);
/*
 * Every spare, of its own array first, that is in better health than a working member which is about to fail.
 * There is none while any such member is being copied.
 */
spare_move_list spare_copies_rank(const array_list *arrays);
