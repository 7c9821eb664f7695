/* The search for a geometry: model.c proposes hypotheses, and model_hypothesis.c weighs them. */
#pragma once

#include "infer/model.h"

#define MOST_STARTS 32
#define MOST_SIZES 6

/* A data offset, and the signature found there, if any. */
struct start {
	uint64_t offset;
	const char *content;
	uint64_t content_bytes;
	struct places places;
};

struct hypothesis {
	struct slot_order slot_order;
	const struct start *start;
	size_t survey;
	int score;
	unsigned continuity;
	size_t serial; /* keeps the order of equals */
};

struct search {
	const struct device_set *device_set;
	uint64_t device_sectors; /* of the smallest */
	struct start starts[MOST_STARTS];
	size_t start_count;
	LIST(struct survey) surveys;
	LIST(struct hypothesis) hypotheses;
	struct matching votes;
};

/* The used sizes that the tools would have chosen. The first is the largest. */
size_t search_list_sizes(const struct search *search, const struct shape *shape, uint64_t offset,
			 uint64_t *sizes);
/* Orders the devices as its survey votes, and adds it. */
void hypothesis_propose(struct search *search, struct hypothesis hypothesis);
/* Answers from the hypotheses so far. Gives whether the first explains so much that no more need be tried. */
bool hypotheses_conclude(struct search *search, struct inference *inference);
void sizes_add(uint64_t *sizes, size_t *count, uint64_t size);
