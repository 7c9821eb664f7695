/* Keeps a PPL or a journal from being replayed over what a heal writes. Writers must be suspended. */
#pragma once

#include "md/members.h"

struct replay {
	struct super journal;
	logged_parity_list parities; /* oldest first */
};

/* Voids what a PPL holds. A journal is written out, and replay gets what it still holds. */
int logs_settle(const struct members *members, struct replay *replay, struct error *err);
/* Whether a replay would put other parity in the place of that in the members' blocks. */
bool replay_would_undo(const struct replay *replay, const struct members *members);
void replay_free(struct replay *replay);
