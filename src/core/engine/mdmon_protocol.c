#include "engine/mdmon_protocol.h"

#include "state/paths.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define START_MARK UINT32_C(0x5a5aa5a5)
#define END_MARK UINT32_C(0xa5a55a5a)

struct message_head {
	uint32_t mark;
	int32_t length;
};

struct strbuf mdmon_path(const char *container, const char *suffix)
{
	AUTO_FREE char *folder = state_dir_path(STATE_MDADM, NULL);

	return strbuf("%s/%s.%s", folder, container, suffix);
}

struct sockaddr_un mdmon_address(const char *container)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	STRING_SET(address.sun_path, mdmon_path(container, "sock").text);
	return address;
}

int mdmon_open_locks(const char *container)
{
	TRY(state_dir_make(STATE_MDADM, NULL, IGNORED));

	const int fd =
		open(mdmon_path(container, "lock").text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd < 0 ? negative_errno(errno) : fd;
}

static struct flock lock_range(enum mdmon_lock lock)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = lock, .l_len = 1 };
}

int mdmon_try_lock(int locks, enum mdmon_lock lock)
{
	const struct flock range = lock_range(lock);

	return fcntl(locks, F_SETLK, &range) < 0 ? negative_errno(errno) : 0;
}

void mdmon_unlock(int locks, enum mdmon_lock lock)
{
	struct flock range = lock_range(lock);

	range.l_type = F_UNLCK;
	fcntl(locks, F_SETLK, &range);
}

bool mdmon_is_locked(int locks, enum mdmon_lock lock, pid_t *holder)
{
	struct flock range = lock_range(lock);

	if (fcntl(locks, F_GETLK, &range) < 0 || range.l_type == F_UNLCK)
		return false;
	*holder = range.l_pid;
	return true;
}

void mdmon_limit_waits(int socket, int seconds)
{
	const struct timeval limit = { .tv_sec = seconds };

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

static int transferred(ssize_t count, size_t wanted)
{
	if (count < 0)
		return errno == EAGAIN ? -ETIMEDOUT : negative_errno(errno);
	return (size_t)count == wanted ? 0 : -ECONNRESET;
}

static int send_bytes(int socket, const void *bytes, size_t length)
{
	return transferred(TEMP_FAILURE_RETRY(send(socket, bytes, length, MSG_NOSIGNAL)), length);
}

static int receive_bytes(int socket, void *bytes, size_t length)
{
	return transferred(TEMP_FAILURE_RETRY(recv(socket, bytes, length, MSG_WAITALL)), length);
}

int mdmon_send(int socket, int32_t length, const char *text)
{
	const struct message_head head = { START_MARK, length };
	const uint32_t end = END_MARK;

	TRY(send_bytes(socket, &head, sizeof(head)));
	if (length > 0)
		TRY(send_bytes(socket, text, (size_t)length));
	return send_bytes(socket, &end, sizeof(end));
}

int mdmon_parse_request(const uint8_t bytes[MDMON_REQUEST_BYTES], int32_t *length)
{
	struct message_head head;
	uint32_t end;

	memcpy(&head, bytes, sizeof(head));
	memcpy(&end, bytes + sizeof(head), sizeof(end));
	*length = head.length;
	if (head.mark == START_MARK && head.length > 0)
		return -EMSGSIZE;
	return head.mark == START_MARK && end == END_MARK ? 0 : -EPROTO;
}

int mdmon_receive(int socket, int32_t *length, char *payload, size_t size)
{
	struct message_head head;
	uint32_t end;

	TRY(receive_bytes(socket, &head, sizeof(head)));
	if (head.mark != START_MARK)
		return -EPROTO;
	*length = head.length;
	if (head.length > 0 && (size_t)head.length > size)
		return -EMSGSIZE;
	if (head.length > 0)
		TRY(receive_bytes(socket, payload, (size_t)head.length));
	TRY(receive_bytes(socket, &end, sizeof(end)));
	return end == END_MARK ? 0 : -EPROTO;
}
