/*
 * Devices that hold requests and finish none, as sysfs shows them. A request to such a device cannot be
 * interrupted, so the process remembers each stall that it has seen, and keeps away from the device.
 */
#pragma once

#include "base/error.h"
#include "model/disk.h"

struct stall {
	bool is_stalled;   /* it has requests in flight, or is suspended; else the rest means nothing */
	bool is_suspended; /* a mapping that holds back whatever comes, and counts none of it as in flight */
	uint64_t finished; /* requests of its whole disk; the stall lasts as long as this count does */
	uint64_t since_ms; /* by clock_ms() */
};

/* How long a device may take: MDKEEP_PROBE_TIMEOUT, or 20 seconds, in which a sleeping disk spins up. */
uint64_t stall_limit_ms(void);
/* Looks at the device, and remembers a stall. One that is not yet known to be older began at since_ms. */
struct stall stall_note(const struct disk *disk, uint64_t since_ms);
/* Remembers that the device has had all its time. */
void stall_give_up(const struct disk *disk);
/* Whether it has lasted for the limit. */
bool stall_is_over_limit(const struct stall *stall);
/* When the next of the stalls will reach the limit; or UINT64_MAX. */
uint64_t stall_next_limit_ms(void);

void stall_note_answer(const struct disk *disk);
/* Whether it answered a read of this process within the limit before now. */
bool stall_has_answered(const struct disk *disk);

/* These go by the stalls that were noted and still last, of a device or of any that its I/O depends on. */

bool stall_is_suspected(const char *name);
bool stall_is_hang(const char *name);
/* Waits for them to end. Gives -ETIMEDOUT, with the code "no-answer", for one that reaches the limit. */
int stall_await(const char *name, struct error *err);
/* That error, for a device that did not answer. The array is the kernel's name of its holder, or NULL. */
int stall_error(const struct disk *disk, const char *array, struct error *err);
