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
	struct device_user user;
};
