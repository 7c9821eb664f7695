/* For a whole new disk: which table it gets, and which array gets each partition. Nothing here writes. */
#pragma once

#include "member/op.h"
#include "member/plan_swap.h"

struct swap {
	array_list arrays;
	struct disk old;  /* its number is 0 if it is gone, or not known */
	struct disk lost; /* what the purpose points to */
	struct disk model;
	struct device device;
	struct swap_facts facts;
	bool is_ready; /* the new disk has its partitions already */
};

int gather_swap(const struct swap_request *request, struct swap *swap, struct error *err);
void swap_free(struct swap *swap);
