#include "os/module.h"

#include "os/process.h"

#include <unistd.h>

#define MODPROBE_TIMEOUT_MS 20000

bool module_load(const char *name)
{
	const struct strbuf path = strbuf("/sys/module/%s", name);
	const struct process_request request = { .argv = (const char *const[]){ "modprobe", "-q", name,
										NULL },
						 .timeout_ms = MODPROBE_TIMEOUT_MS };
	AUTO(process_result_free) struct process_result result = { 0 };

	/* modprobe also succeeds for what is built in, which sysfs may not list. */
	return access(path.text, F_OK) == 0 ||
	       (process_run(&request, &result, IGNORED) == 0 && result.status == 0);
}
