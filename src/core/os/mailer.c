#include "os/mailer.h"

#include <unistd.h>

bool mailer_exists(void)
{
	return access("/usr/sbin/sendmail", X_OK) == 0 || access("/usr/lib/sendmail", X_OK) == 0;
}
