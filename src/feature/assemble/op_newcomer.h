/* What mdadm.conf says of one device that udev has found. */
#pragma once

#include "assemble/op_common.h"

/* A device that has appeared, and what mdadm.conf says of it. */
struct newcomer_facts {
	const struct device *device;
	string_list links; /* its other paths; empty where no line could ask for them */
	struct conf_treatment treatment;
	struct found_array found_array; /* its superblock is NULL if it has none */
	bool is_local;
	bool insists;
};

/* Fills in what mdadm.conf says, given the device. The superblock may be NULL. */
void newcomer_match(struct context *context, const struct super *super, struct newcomer_facts *facts);
/* Refuses, after that, a device that may not be assembled unasked. */
int newcomer_check_allowed(struct context *context, const struct newcomer_facts *facts, struct error *err);
void newcomer_facts_free(struct newcomer_facts *facts);
