#include "os/systemd.h"

#include "os/process.h"

#include <unistd.h>

#define SYSTEMCTL_TIMEOUT_MS 10000

bool systemd_is_usable(void)
{
	return !environment_says("MDADM_NO_SYSTEMCTL") && access("/run/systemd/system", F_OK) == 0;
}

bool systemd_queue(const char *command, const char *unit)
{
	return systemd_is_usable() &&
	       process_succeeds((const char *[]){ "systemctl", "--no-block", command, unit, NULL },
				SYSTEMCTL_TIMEOUT_MS);
}
