/* Small reads from a set of devices, each block read once. The caller supplies the reading. */
#pragma once

#include "model/disk.h"

#define SAMPLE_BYTES 4096

struct cached_block;

/* A source is the index of a device in the list. */
struct sampler {
	const device_list *devices;
	/* One aligned block. False if it cannot be read. */
	bool (*read)(struct sampler *sampler, size_t source, uint64_t offset_bytes,
		     uint8_t block[SAMPLE_BYTES]);
	uint64_t reads;
	struct cached_block *cache;
};

bool sampler_read(struct sampler *sampler, int source, uint64_t offset_bytes, uint8_t *bytes, size_t length);
void sampler_free(struct sampler *sampler);

void bytes_xor(uint8_t *sum, const uint8_t *bytes, size_t length);
