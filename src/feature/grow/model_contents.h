/* What lies on an array, and how far it reaches. */
#pragma once

#include "model/disk.h"

/* Something that has a device open. Both texts are safe to print. */
struct device_user {
	struct strbuf name;
	struct strbuf advice; /* on how to make it let go */
	uint64_t sectors; /* where its use ends; 0 if there is no user, UINT64_MAX if that cannot be told */
};

struct array_contents {
	struct content content; /* its type is empty if nothing is recognised */
	uint64_t sectors;       /* where it ends; 0 if that cannot be told */
	uint64_t gpt_sectors;   /* the size that its GPT was written for; 0 if it has none that is intact */
	bool gpt_is_damaged;
	uint64_t btrfs_device; /* its number in a Btrfs */
	struct device_user user;
};

/* All that is needed lies in this many bytes at the start of the device. */
#define VOLUME_HEAD_BYTES ((size_t)68 * 1024)

/*
 * How much of its device a filesystem or volume says that it uses. The type is blkid's word. In bytes; 0
 * where the type is unknown or the header makes no sense.
 */
uint64_t volume_size(const char *type, const uint8_t head[VOLUME_HEAD_BYTES]);
/* Where the payload of a LUKS volume starts, in bytes; 0 if that cannot be told. */
uint64_t volume_luks_payload(const uint8_t head[VOLUME_HEAD_BYTES]);
uint64_t volume_btrfs_device(const uint8_t head[VOLUME_HEAD_BYTES]);
