/* Seeded test data and checksums, cheap enough for an emulated CPU. Block devices bypass the page cache. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES ((size_t)1024 * 1024)
#define WORD_BYTES sizeof(uint64_t)
#define ODD_CONSTANT UINT64_C(0x9e3779b97f4a7c15)

struct range {
	const char *path;
	int fd;
	uint64_t at;
	uint64_t end;
};

static _Alignas(4096) uint64_t buffer[BUFFER_BYTES / WORD_BYTES];

static uint64_t parse_size(const char *text)
{
	static const char units[] = "KMGT";
	char *end;
	uint64_t value = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, *end) : NULL;

	if (end == text || (*end && (!unit || end[1])))
		errx(2, "bad number '%s'", text);
	return unit ? value << (10 * (unit - units + 1)) : value;
}

/* `bounds` holds `count` of SIZE and OFFSET. */
static struct range open_range(const char *path, int flags, char **bounds, int count)
{
	struct range range = { .path = path, .fd = open(path, flags | O_CLOEXEC, 0644) };
	struct stat status;

	if (range.fd < 0 || fstat(range.fd, &status) < 0)
		err(1, "%s", path);
	range.at = count > 1 ? parse_size(bounds[1]) : 0;
	range.end = count > 0 ? range.at + parse_size(bounds[0]) : (uint64_t)lseek(range.fd, 0, SEEK_END);
	if (S_ISBLK(status.st_mode) && range.at % 4096 == 0 && (count == 0 || range.end % 4096 == 0))
		fcntl(range.fd, F_SETFL, O_DIRECT);
	return range;
}

static size_t next_length(const struct range *range)
{
	return range->end - range->at < BUFFER_BYTES ? (size_t)(range->end - range->at) : BUFFER_BYTES;
}

static size_t read_next(const struct range *range)
{
	ssize_t length = pread(range->fd, buffer, next_length(range), (off_t)range->at);

	if (length < 0)
		err(1, "%s: read at byte %" PRIu64, range->path, range->at);
	if (length == 0)
		errx(1, "%s ends at byte %" PRIu64, range->path, range->at);
	return (size_t)length;
}

static inline uint64_t mix(uint64_t value)
{
	value *= ODD_CONSTANT;
	return value ^ (value >> 29);
}

/* Checks that the range holds whole words, and gives the counter of its first. */
static uint64_t first_counter(const struct range *range, const char *seed)
{
	if (range->at % WORD_BYTES || range->end % WORD_BYTES || range->end <= range->at)
		errx(2, "%s: size and offset must be multiples of 8, and the size above 0", range->path);
	return mix(mix(parse_size(seed) + 1)) + range->at / WORD_BYTES;
}

static int fill(struct range range, const char *seed)
{
	uint64_t counter = first_counter(&range, seed);

	while (range.at < range.end) {
		size_t length = next_length(&range);

#pragma GCC unroll 8
		for (size_t i = 0; i < length / WORD_BYTES; i++)
			buffer[i] = mix(counter++);
		if (pwrite(range.fd, buffer, length, (off_t)range.at) != (ssize_t)length)
			err(1, "%s: write at byte %" PRIu64, range.path, range.at);
		range.at += length;
	}
	if (fsync(range.fd) < 0)
		err(1, "%s: flush", range.path);
	return 0;
}

static int verify(struct range range, const char *seed)
{
	uint64_t counter = first_counter(&range, seed);
	uint64_t wrong = 0;
	uint64_t first = 0;

	while (range.at < range.end) {
		size_t length = read_next(&range);

		for (size_t i = 0; i < length / WORD_BYTES; i++)
			if (buffer[i] != mix(counter++) && wrong++ == 0)
				first = range.at + i * WORD_BYTES;
		range.at += length;
	}
	if (wrong)
		errx(1, "%s: %" PRIu64 " bytes are wrong, from byte %" PRIu64, range.path, wrong * WORD_BYTES,
		     first);
	return 0;
}

static int sum(struct range range)
{
	uint64_t hash = range.end - range.at;

	while (range.at < range.end) {
		size_t length = read_next(&range);
		size_t words = (length + WORD_BYTES - 1) / WORD_BYTES;

		memset((char *)buffer + length, 0, words * WORD_BYTES - length);
#pragma GCC unroll 8
		for (size_t i = 0; i < words; i++)
			hash = mix(hash + buffer[i] + 1);
		range.at += length;
	}
	close(range.fd);
	printf("%016" PRIx64 "\n", hash);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc >= 4 && strcmp(argv[1], "fill") == 0)
		return fill(open_range(argv[2], O_WRONLY | (argc > 4 ? O_CREAT : 0), argv + 4, argc - 4),
			    argv[3]);
	if (argc >= 4 && strcmp(argv[1], "verify") == 0)
		return verify(open_range(argv[2], O_RDONLY, argv + 4, argc - 4), argv[3]);
	if (argc >= 4 && strcmp(argv[1], "sum-range") == 0)
		return sum(open_range(argv[2], O_RDONLY, argv + 3, argc - 3));
	if (argc < 3 || strcmp(argv[1], "sum") != 0)
		errx(2, "usage: fill|verify PATH SEED [SIZE [OFFSET]], sum PATH..., sum-range PATH SIZE "
			"[OFFSET]");
	for (int i = 2; i < argc; i++)
		sum(open_range(argv[i], O_RDONLY, NULL, 0));
	return 0;
}
