#include "mdmon/sys_log.h"

#include "base/text.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void mdmon_log(int priority, const char *node, const char *format, ...)
{
	struct strbuf message;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message.text, sizeof(message.text) - 64, format, arguments);
	va_end(arguments);
	(void)sysfs_write(
		AT_FDCWD, "/dev/kmsg",
		strbuf("<%d>mdmon[%d]: %s: %s\n", LOG_DAEMON | priority, (int)getpid(), node, message.text)
			.text);
}
