/* The test of a new disk: what it may overwrite, what it writes, and what passes. */
#pragma once

#include "model/smart.h"
#include "plan/plan.h"

/* Without wipe, the first pass makes sure that there is nothing to lose, so nobody is asked. */
int plan_disk_test(const struct device *device, bool wipe, struct plan *plan, struct error *err);

/* Each sector holds its own number, so that a disk that is smaller than it claims is found out. */
void test_pattern_fill(uint8_t *bytes, size_t length, uint64_t offset_bytes, uint64_t seed);
/* The length of the start that is blank, or is left from an earlier test. */
size_t test_blank_length(const uint8_t *bytes, size_t length);
/* What its SMART has against a new disk; empty if nothing. */
struct strbuf test_smart_objection(const struct smart *before, const struct smart *after);
