/* Time, waiting and chance. */
#pragma once

#include "base/error.h"

/* Monotonic. */
uint64_t clock_ms(void);
/* Since the epoch. */
int64_t clock_seconds(void);
void sleep_ms(uint64_t milliseconds);

/* For retries: struct backoff retry = backoff_for(5000); while (!ready() && backoff_wait(&retry)); */
struct backoff {
	uint64_t end_ms;
	uint64_t pause_ms;
};

struct backoff backoff_for(uint64_t milliseconds);
/* Sleeps a little, and longer each time. False once the time is up. */
bool backoff_wait(struct backoff *backoff);

/* The same text until the machine restarts; empty if it is unknown. */
const char *boot_id(void);
int random_fill(void *bytes, size_t length, struct error *err);
