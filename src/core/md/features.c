/* What this kernel's md can do. Distributions backport it freely, so no version is asked for. */
#include "md/md.h"

#include "os/file.h"

#include <unistd.h>

bool md_records_block_size(void)
{
	return md_load(LEVEL_UNKNOWN, IGNORED) == 0 &&
	       access("/sys/module/md_mod/parameters/check_new_feature", F_OK) == 0;
}

/* Only a device tells the kinds, so without one an empty one is made for the moment. */
bool md_has_lockless_bitmap(void)
{
	AUTO(strings_free) string_list nodes = md_nodes();
	struct strbuf kinds = { 0 };

	if (nodes.count) {
		md_get(nodes.items[0], "bitmap_type", &kinds);
	} else if (md_load(LEVEL_UNKNOWN, IGNORED) == 0) {
		int fd = md_open_new(EMPTY_NODE, IGNORED);

		md_get(EMPTY_NODE, "bitmap_type", &kinds);
		md_discard_empty(&fd);
	}
	return strstr(kinds.text, "llbitmap");
}

bool md_has_bitmap_location(const char *node)
{
	return md_get(node, "bitmap/location", &(struct strbuf){ 0 }) == 0;
}
