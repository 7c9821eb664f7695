/* An array's attributes in sysfs, with no guard against a hang. */
#include "md/md.h"

#include "md/quirk.h"
#include "os/sysfs.h"

#include <fcntl.h>

static struct strbuf attribute_path(const char *node, const char *attribute)
{
	return strbuf("/sys/block/%s/md/%s", node, attribute);
}

int md_get(const char *node, const char *attribute, struct strbuf *value)
{
	return sysfs_text(AT_FDCWD, attribute_path(node, attribute).text, value->text, sizeof(value->text));
}

int md_get_u64(const char *node, const char *attribute, uint64_t *value)
{
	return sysfs_number(AT_FDCWD, attribute_path(node, attribute).text, value);
}

int md_write(const char *node, const char *attribute, const char *value)
{
	return sysfs_write(AT_FDCWD, attribute_path(node, attribute).text, value);
}
