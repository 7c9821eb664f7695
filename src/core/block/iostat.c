#include "block/iostat.h"

#include "os/sysfs.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

struct io_counts io_counts(dev_t number)
{
	struct io_counts counts = { 0 };
	char text[512];
	char *cursor = text;

	sysfs_read(AT_FDCWD, strbuf("/sys/dev/block/%u:%u/stat", major(number), minor(number)).text, text,
		   sizeof(text));
	array_each (column, counts.column)
		*column = strtoll(cursor, &cursor, 10);
	return counts;
}
