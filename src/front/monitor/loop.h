/* The daemon's sd-event loop, and threads for whatever might make it wait. A process has one. */
#pragma once

#include "base/error.h"

typedef void loop_callback(void *data);

/* Blocks the signals that the loop can take, in every thread that is started after it. */
int loop_open(struct error *err);
/* The events are epoll's. */
int loop_watch(int fd, uint32_t events, loop_callback *ready, void *data, struct error *err);
/* SIGTERM, SIGINT or SIGHUP. */
int loop_catch(int signal, loop_callback *caught, void *data, struct error *err);
/* Handles one thing, or returns once clock_ms() has reached the deadline. */
int loop_step(uint64_t deadline_ms, struct error *err);
/* Tells the service manager, if there is one. */
void loop_notify(const char *state);

/* From any thread: has the loop call a function. */
void loop_post(loop_callback *call, void *data);
/* Runs the work in a thread of its own, and then has the loop call done. */
void loop_spawn(loop_callback *work, loop_callback *done, void *data);
/* Work whose done has not been called yet. */
size_t loop_jobs(void);
