#include "reshape/driver_knobs.h"

#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

static const char *const names[] = { "sync_max", "sync_completed", "suspend_lo", "suspend_hi" };

int reshape_knobs_open(struct reshape_knobs *knobs, const char *node, bool may_be_absent, struct error *err)
{
	knobs->node = node;
	for (enum reshape_knob knob = 0; knob < RESHAPE_KNOBS; knob++) {
		knobs->fds[knob] = open(strbuf("/sys/block/%s/md/%s", node, names[knob]).text,
					(knob == KNOB_COMPLETED ? O_RDONLY : O_RDWR) | O_CLOEXEC);
		if (knobs->fds[knob] < 0 && !(may_be_absent && errno == ENOENT))
			return error_errno(err, errno, "cannot open %s of /dev/%s", names[knob], node);
	}
	return 0;
}

void reshape_knobs_close(struct reshape_knobs *knobs)
{
	array_each (fd, knobs->fds)
		close_fd(fd);
}

struct strbuf reshape_knob_get(const struct reshape_knobs *knobs, enum reshape_knob knob, bool *is_stopped)
{
	struct strbuf value;
	const ssize_t length = pread(knobs->fds[knob], value.text, sizeof(value.text) - 1, 0);

	value.text[MAX(length, 0)] = '\0';
	*is_stopped |= length < 0 && errno == ENODEV;
	return value;
}

int reshape_knob_set(const struct reshape_knobs *knobs, enum reshape_knob knob, uint64_t number,
		     bool *is_stopped, struct error *err)
{
	const struct strbuf value = strbuf("%" PRIu64, number);

	while (pwrite(knobs->fds[knob], value.text, strlen(value.text), 0) < 0) {
		*is_stopped |= errno == ENODEV;
		if (errno != EINTR)
			return error_errno(err, errno, "cannot set %s of /dev/%s", names[knob], knobs->node);
	}
	return 0;
}
