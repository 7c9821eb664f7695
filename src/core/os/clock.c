#include "os/clock.h"

#include "os/file.h"

#include <sys/random.h>
#include <time.h>

#define LONGEST_PAUSE_MS 50

uint64_t clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

int64_t clock_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec;
}

void sleep_ms(uint64_t milliseconds)
{
	struct timespec left = { (time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000 };

	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		continue;
}

struct backoff backoff_for(uint64_t milliseconds)
{
	return (struct backoff){ .end_ms = clock_ms() + milliseconds, .pause_ms = 1 };
}

bool backoff_wait(struct backoff *backoff)
{
	if (clock_ms() >= backoff->end_ms)
		return false;
	sleep_ms(backoff->pause_ms);
	backoff->pause_ms = MIN(2 * backoff->pause_ms, LONGEST_PAUSE_MS);
	return true;
}

const char *boot_id(void)
{
	static _Thread_local char id[40];
	AUTO(text_free) struct text text = { 0 };

	if (!id[0] && file_read("/proc/sys/kernel/random/boot_id", sizeof(id), &text, IGNORED) == 0 &&
	    text.length)
		STRING_SET(id, string_trim(text.data));
	return id;
}

int random_fill(void *bytes, size_t length, struct error *err)
{
	for (size_t done = 0; done < length;) {
		const ssize_t got = getrandom((uint8_t *)bytes + done, length - done, 0);

		if (got < 0 && errno != EINTR)
			return error_errno(err, errno, "cannot get random numbers");
		done += (size_t)MAX(got, 0);
	}
	return 0;
}
