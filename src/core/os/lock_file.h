/*
 * The one lock file that a thread holds. A call into md can hang for good, and then not even SIGKILL frees
 * the caller's locks. So the lock is lent for such a call, and whoever waits takes it over if the call lasts.
 */
#pragma once

#include "base/macros.h"

#include <stdint.h>

/* -EWOULDBLOCK if another still holds it after that time. */
int lock_file_take(const char *path, uint64_t timeout_ms);
void lock_file_release(void);
/* These nest, and do nothing in a thread without the lock. The second waits if it was taken over. */
void lock_file_lend(void);
void lock_file_reclaim(void);

#define WITH_LOCK_LENT(call)                                                                                 \
	({                                                                                                   \
		lock_file_lend();                                                                            \
		const int lent_result_ = (call);                                                             \
		lock_file_reclaim();                                                                         \
		lent_result_;                                                                                \
	})
