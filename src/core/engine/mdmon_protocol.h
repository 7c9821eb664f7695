/* The files and messages that a metadata monitor and its clients share. The pid file and socket are mdadm's.
 */
#pragma once

#include "base/text.h"

#include <sys/types.h>
#include <sys/un.h>

/* A message is its length between two marks. One with a positive length has a payload. */
#define MDMON_PING 0
#define MDMON_RESCAN (-1)
#define MDMON_REQUEST_BYTES 12

/* Bytes of the lock file. The locks are a process's own, so that the kernel tells who holds one. */
enum mdmon_lock {
	MDMON_LOCK_START, /* a monitor holds it while it replaces another */
	MDMON_LOCK_PAUSE, /* a command holds it while it changes the metadata */
};

/* The suffix is "pid", "sock", "lock", or "error" for why the last one could not start. */
struct strbuf mdmon_path(const char *container, const char *suffix);
struct sockaddr_un mdmon_address(const char *container);

/* These give a negative errno. */
int mdmon_open_locks(const char *container);
/* -EAGAIN while another process holds it. */
int mdmon_try_lock(int locks, enum mdmon_lock lock);
void mdmon_unlock(int locks, enum mdmon_lock lock);
/* Whether another process holds it. The holder is 0 if it is in another pid namespace. */
bool mdmon_is_locked(int locks, enum mdmon_lock lock, pid_t *holder);

void mdmon_limit_waits(int socket, int seconds);
/* The text may be NULL. */
int mdmon_send(int socket, int32_t length, const char *text);
/* -EMSGSIZE for the start of one with a payload. */
int mdmon_parse_request(const uint8_t bytes[MDMON_REQUEST_BYTES], int32_t *length);
/* -EMSGSIZE for a payload longer than the buffer. */
int mdmon_receive(int socket, int32_t *length, char *payload, size_t size);
