#include "patrol/sys_test.h"

#include "base/units.h"
#include "block/zero.h"
#include "os/clock.h"
#include "os/file.h"
#include "patrol/plan_test.h"

#include <unistd.h>

#define PIECE_BYTES (4 * MIB)
#define PROGRESS_MS 1000

struct surface {
	int fd;
	struct disk_test *test;
	uint64_t seed;
	uint8_t *wanted, *found;
};

/* A fault of the disk goes into the test's failure. */
typedef int piece_work(struct surface *surface, uint64_t offset, size_t length, struct error *err);

static int note_fault(struct surface *surface, int result, const char *what, uint64_t offset)
{
	if (result < 0)
		surface->test->failure =
			strbuf("it cannot be %s near byte %" PRIu64 ": %s", what, offset, errno_text(result));
	return 0;
}

static int survey(struct surface *surface, uint64_t offset, size_t length, struct error *err)
{
	const int result = read_at(surface->fd, surface->found, length, offset);
	const size_t blank = result < 0 ? length : test_blank_length(surface->found, length);

	if (blank < length)
		return with_hint(error_refuse(err, "holds-data",
					      "%s holds data at byte %" PRIu64 "; nothing was written",
					      disk_label(&surface->test->disk).text, offset + blank),
				 err, "The test overwrites all of it. To give that up, add --wipe.");
	return note_fault(surface, result, "read", offset);
}

static int write_pattern(struct surface *surface, uint64_t offset, size_t length, UNUSED struct error *err)
{
	test_pattern_fill(surface->wanted, length, offset, surface->seed);
	return note_fault(surface, write_at(surface->fd, surface->wanted, length, offset), "written", offset);
}

static int verify(struct surface *surface, uint64_t offset, size_t length, UNUSED struct error *err)
{
	const int result = read_at(surface->fd, surface->found, length, offset);

	test_pattern_fill(surface->wanted, length, offset, surface->seed);
	if (result == 0 && memcmp(surface->found, surface->wanted, length) != 0)
		surface->test->failure =
			strbuf("it returns other data than was written near byte %" PRIu64, offset);
	return note_fault(surface, result, "read", offset);
}

static int zero(struct surface *surface, uint64_t offset, size_t length, UNUSED struct error *err)
{
	memset(surface->wanted, 0, length);
	return note_fault(surface, write_at(surface->fd, surface->wanted, length, offset), "written", offset);
}

static int run_pass(struct surface *surface, const char *label, piece_work *work, uint64_t *bytes_per_second,
		    struct error *err)
{
	struct disk_test *test = surface->test;
	struct progress progress = { .label = strbuf("%s", label), .total_bytes = BYTES(test->disk.sectors) };
	const uint64_t start_ms = clock_ms();
	uint64_t shown_ms = start_ms;

	while (progress.done_bytes < progress.total_bytes && !test->failure.text[0]) {
		const size_t length = (size_t)MIN(PIECE_BYTES, progress.total_bytes - progress.done_bytes);
		const uint64_t before_ms = clock_ms();

		TRY(work(surface, progress.done_bytes, length, err));

		const uint64_t now_ms = clock_ms();

		test->slowest_ms = MAX(test->slowest_ms, now_ms - before_ms);
		progress.done_bytes += length;
		progress.bytes_per_second = progress.done_bytes / MAX(now_ms - start_ms, 1) * 1000;
		if (now_ms - shown_ms >= PROGRESS_MS) {
			test->progress(test->argument, &progress);
			shown_ms = now_ms;
		}
	}
	if (!test->failure.text[0] && fsync(surface->fd) < 0)
		note_fault(surface, -errno, "flushed", progress.done_bytes);
	if (bytes_per_second && !test->failure.text[0])
		*bytes_per_second = progress.bytes_per_second;
	return 0;
}

int test_surface(int fd, struct disk_test *test, struct error *err)
{
	AUTO_FREE uint8_t *wanted = xalloc_aligned(PIECE_BYTES);
	AUTO_FREE uint8_t *found = xalloc_aligned(PIECE_BYTES);
	struct surface surface = { fd, test, 0, wanted, found };

	TRY(random_fill(&surface.seed, sizeof(surface.seed), err));
	if (!test->wipe)
		TRY(run_pass(&surface, "read", survey, NULL, err));
	TRY(run_pass(&surface, "write", write_pattern, &test->write_bytes_per_second, err));
	TRY(run_pass(&surface, "verify", verify, &test->read_bytes_per_second, err));
	if (!test->failure.text[0] && disk_zeroes_itself(&test->disk) &&
	    zero_quickly(fd, &test->disk, 0, BYTES(test->disk.sectors), IGNORED) == 0)
		return 0;
	return run_pass(&surface, "zero", zero, NULL, err);
}
