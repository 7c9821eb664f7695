#include "os/module.h"

#include "os/process.h"

#include <unistd.h>

#define MODPROBE_TIMEOUT_MS 20000

bool module_load(const char *name)
{
	/* modprobe also succeeds for what is built in, which sysfs may not list. */
	return access(strbuf("/sys/module/%s", name).text, F_OK) == 0 ||
	       process_succeeds((const char *[]){ "modprobe", "-q", name, NULL }, MODPROBE_TIMEOUT_MS);
}
