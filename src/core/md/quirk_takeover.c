/*
 * RAID0 counts on its queue to cut every request down to one chunk. A request that was cut for the old level,
 * and then waited out the takeover, is longer: all past its second chunk is read from, or written to, the
 * wrong place. So the queue gets RAID0's limit first.
 */
#include "md/quirk.h"

#include "md/md.h"

#include <unistd.h>

#define LIMIT "../queue/max_sectors_kb"
/* Linux 6.1 does not wait for requests that were cut under the old limit. */
#define SETTLE_MICROSECONDS 50000

int md_write_raid0(const char *node)
{
	uint64_t missing, chunk_bytes, limit_kib;

	/* Only a running array of a redundant level has this. */
	if (md_get_u64(node, "degraded", &missing) < 0)
		return md_write(node, "level", "raid0");
	TRY(md_get_u64(node, "chunk_size", &chunk_bytes));
	TRY(md_get_u64(node, LIMIT, &limit_kib));
	/* A mirror has no chunk, and becomes a RAID0 of one member. */
	if (!chunk_bytes || limit_kib <= chunk_bytes / 1024)
		return md_write(node, "level", "raid0");
	TRY(md_write(node, LIMIT, strbuf("%" PRIu64, chunk_bytes / 1024).text));
	usleep(SETTLE_MICROSECONDS);

	const int result = md_write(node, "level", "raid0");

	/* Zero lifts the limit; Linux 6.1 has no word for that, and the takeover does it. */
	if (md_write(node, LIMIT, "0") < 0 && result < 0)
		md_write(node, LIMIT, strbuf("%" PRIu64, limit_kib).text);
	return result;
}
