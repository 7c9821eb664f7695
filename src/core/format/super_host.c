/* A 0.90 superblock has no name, so the second half of its UUID holds the start of its host's SHA-1. */
#include "format/sha1.h"
#include "format/super.h"

#define MARK_BYTES 8

/* In the order in which a UUID is printed: the digest's bytes are stored as they come, and read as words. */
static void host_mark(const char *host, uint8_t mark[MARK_BYTES])
{
	uint8_t digest[SHA1_BYTES];
	uint32_t words[MARK_BYTES / sizeof(uint32_t)];

	sha1(host, strlen(host), digest);
	memcpy(words, digest, sizeof(words));
	array_each (word, words)
		*word = be32toh(*word);
	memcpy(mark, words, MARK_BYTES);
}

void super_uuid_set_host(struct uuid *uuid, const char *host)
{
	host_mark(host, uuid->bytes + MARK_BYTES);
}

bool super_uuid_has_host(const struct uuid *uuid, const char *host)
{
	struct uuid marked = *uuid;

	super_uuid_set_host(&marked, host);
	return uuid_equal(&marked, uuid);
}
