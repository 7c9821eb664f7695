/*
 * Looking for a filesystem's marks before the order of the devices is known. The level, the number of slots
 * and the chunk fix the sector at which a mark lies, so the survey looks there on every device, and notes
 * which have it.
 */
#pragma once

#include "infer/model_matching.h"
#include "infer/model_slot_order.h"

#define SURVEY_MOST_COPIES 3
/* What one mark in its place adds to a score. */
#define FS_MARK_POINTS 16

/* The devices that are searched. Masks have a bit for each, and one more for a device that is missing. */
struct device_set {
	struct sampler *sampler;
	int sources[MOST_SLOTS];
	uint32_t count;
};

struct mark_hit {
	uint64_t array_sector;
	uint64_t masks[SURVEY_MOST_COPIES];
};

struct survey {
	const struct device_set *device_set;
	struct fs_marks fs_marks;
	LIST(struct mark_hit) mark_hits;
};

/* The frame's sources and, with parity, its layout do not matter. */
struct survey survey_take(const struct device_set *device_set, const struct slot_order *frame);
/* How well each device (a column) suits each slot (a row). Extra columns stand for missing devices. */
void survey_vote(const struct survey *survey, const struct slot_order *frame, const struct places *places,
		 struct matching *votes);
int survey_score(const struct survey *survey, const struct slot_order *slot_order);
void survey_free(struct survey *survey);

/* The XOR of the same bytes of every device, and the mask of those without which it would be zero. */
uint64_t device_set_sum(const struct device_set *device_set, uint64_t offset_bytes, uint8_t *sum,
			size_t length);
