/*
 * Linux 7.3 takes a repair that is interrupted for a resync that is: it marks the rest of the array as
 * unsynced. A resync then follows, and an array that is stopped meanwhile is dirty, so that it will not start
 * degraded.
 */
#include "md/quirk.h"

#include "md/md.h"

static bool reads(const char *node, const char *attribute, const char *word)
{
	struct strbuf value;

	return md_get(node, attribute, &value) == 0 && streq(value.text, word);
}

bool md_freeze_repair(const char *node)
{
	if (!reads(node, "sync_action", "repair") || !reads(node, "resync_start", "none") ||
	    md_write(node, "sync_action", "frozen") < 0)
		return false;
	if (!reads(node, "resync_start", "none"))
		md_write(node, "resync_start", "none");
	return true;
}
