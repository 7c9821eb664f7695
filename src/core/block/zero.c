#include "block/zero.h"

#include "base/alloc.h"
#include "base/code.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PIECE_BYTES GIB
/* A disk that writes its zeros out is slower than 2 GB/s. */
#define LEAST_BYTES_PER_MS (2 * MIB)
#define GRACE_MS 3000
#define SAMPLE_BYTES (4 * KIB)

static uint64_t queue_limit(const struct disk *disk, const char *name, uint64_t otherwise)
{
	const struct strbuf path =
		strbuf("/sys/dev/block/%u:%u/queue/%s", major(disk->whole), minor(disk->whole), name);
	uint64_t value;

	return sysfs_number(AT_FDCWD, path.text, &value) == 0 ? value : otherwise;
}

bool disk_zeroes_itself(const struct disk *disk)
{
	/* Linux 6.17 says it outright. Before, a disk with WRITE SAME and no discard is one that spins. */
	return disk->number && queue_limit(disk, "write_zeroes_max_bytes", 0) &&
	       (queue_limit(disk, "discard_max_bytes", 0) ||
		queue_limit(disk, "write_zeroes_unmap_max_bytes", 0));
}

int zero_range(int fd, const struct disk *disk, uint64_t offset_bytes, uint64_t length, struct error *err)
{
	const uint64_t range[] = { offset_bytes, length };

	if (ioctl(fd, BLKZEROOUT, range) < 0 || fsync(fd) < 0)
		return error_errno(err, errno, "cannot zero %s", disk_label(disk).text);
	return 0;
}

static bool reads_as_zeros(int fd, uint64_t offset_bytes)
{
	AUTO_FREE uint8_t *bytes = xalloc_aligned(SAMPLE_BYTES);

	return read_at(fd, bytes, SAMPLE_BYTES, offset_bytes) == 0 && bytes_are_all(bytes, SAMPLE_BYTES, 0);
}

static int give_up(const struct disk *disk, const char *why, struct error *err)
{
	return error_fail(err, code_name(CODE_SLOW_ZEROING), "%s %s", disk_label(disk).text, why);
}

int zero_quickly(int fd, const struct disk *disk, uint64_t offset_bytes, uint64_t length, struct error *err)
{
	const uint64_t start_ms = clock_ms();

	for (uint64_t done = 0, piece; done < length; done += piece) {
		/* The first is small, as it may turn out to be written. */
		piece = MIN(length - done, done ? PIECE_BYTES : PIECE_BYTES / 8);
		if (clock_ms() - start_ms > GRACE_MS + done / LEAST_BYTES_PER_MS)
			return give_up(disk, "is slow to zero itself", err);
		/* Unlike BLKZEROOUT, this lets the disk unmap, and never falls back on writing. */
		if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(offset_bytes + done),
			      (off_t)piece) < 0)
			return give_up(disk, strbuf("does not zero itself: %s", errno_text(errno)).text, err);
		if (piece >= SAMPLE_BYTES && !reads_as_zeros(fd, offset_bytes + done))
			return give_up(disk, "does not read as zeros where it says that it is", err);
	}
	return fsync(fd) < 0 ? error_errno(err, errno, "cannot zero %s", disk_label(disk).text) : 0;
}
