/* Child processes with a time limit. A child inherits no descriptor, so a stuck one holds no disk or lock. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <signal.h>
#include <sys/types.h>

#define PROCESS_DEFAULT_OUTPUT_LIMIT ((size_t)1 << 20)

struct process_request {
	const char *const *argv; /* ends with NULL; no shell; a bare name is sought in PATH, then sbin */
	const char *const *environment; /* "NAME=value" on top of ours; ends with NULL; or NULL */
	const char *input;              /* or NULL for none */
	size_t output_limit;            /* of each stream; the rest is dropped; 0 for the default */
	uint64_t timeout_ms;            /* 0 for none */
	bool ends_with_us;              /* it is killed if the calling thread dies */
};

struct process_result {
	int status; /* the exit code; 128 and the number after a signal; -1 if it did not start or end */
	struct text output;
	struct text errors;
	bool truncated;
};

/*
 * Succeeds if the program ran to its end, whatever its status. -ENOENT if there is no such program;
 * -ETIMEDOUT after killing its process group. The result is filled, and must be freed, in every case.
 */
int process_run(const struct process_request *request, struct process_result *result, struct error *err);
/* Fails, quoting the program's last line of errors, unless the status is 0. */
int process_check(const struct process_request *request, const struct process_result *result,
		  struct error *err);
/* Both in one. The output may be NULL. */
int process_do(const char *const *argv, struct text *output, struct error *err);
#define RUN(err, ...) process_do((const char *[]){ __VA_ARGS__, NULL }, NULL, err)
/* Whether the program ends with status 0 within the time. Its output is dropped. */
bool process_succeeds(const char *const *argv, uint64_t timeout_ms);
void process_result_free(struct process_result *result);

/*
 * Runs in a child, so all that it can hand back is its result, its error and the bytes that it replies. Other
 * threads' locks stay held there: keep to system calls, memory and base/, with no JSON, locale or local time.
 */
typedef int process_work(const void *argument, struct text *reply, struct error *err);

/*
 * For work that may hang on a dead filesystem. Gives the work's own result, or -ETIMEDOUT with the message
 * "WHAT did not answer within ...". The reply may be NULL.
 */
int process_call(const char *what, process_work *work, const void *argument, uint64_t timeout_ms,
		 struct text *reply, struct error *err);

/* Collects those of the children given earlier that have ended, and adds this one unless it is 0. */
void process_reap_later(pid_t another);

/* Whether the variable is "1", which is how mdadm's switches are set. */
bool environment_says(const char *name);

/* Runs this program anew, in a session of its own and with no descriptor of ours. It does not wait. */
int process_detach(const char *const *argv, struct error *err);

/* The last of SIGINT, SIGHUP and SIGTERM that came while they were caught, or 0. */
extern volatile sig_atomic_t ending_signal;

/* Keeps those signals waiting for signals_catch(). */
void signals_hold(void);
/* From now on they set ending_signal, unless they are ignored. With false, they end the process again. */
void signals_catch(bool catches);
/* Blocks those and SIGUSR1 for good, and waits for one of them. Gives it, or 0 when the time is up. */
int signal_await(uint64_t milliseconds);
