/*
 * Pools: disks of any sizes, cut into slices. The slices of one size make a tier, an ordinary md array, and
 * LVM joins the tiers. A tier's UUID marks it as one, and has the pool's redundancy and its own number. See
 * docs/internals/formats.md.
 */
#pragma once

#include "model/array.h"

#define POOL_LEVEL "mixed"
#define POOL_VOLUME "data"
#define MOST_TIERS 63

struct uuid pool_new_uuid(const struct uuid *random, uint32_t redundancy);
/* Its UUID as text, which names no other pool. */
struct strbuf pool_word(const struct uuid *tier);
/* 0 unless the UUID is that of a pool or of a tier. */
uint32_t pool_redundancy(const struct uuid *uuid);
/* From 1; 0 for a pool itself, and for any other array. */
uint32_t pool_tier(const struct uuid *uuid);
bool uuid_is_pool(const struct uuid *uuid);
/* "tank.t1" */
struct strbuf tier_name(const char *pool, uint32_t number);
/* "tank", from the name of a tier. */
struct strbuf pool_name(const char *tier);
/* Whether the array of this name and UUID is a tier of the pool that a name, a UUID or its volume's path
 * means. */
bool tier_is_of(const char *name, const struct uuid *uuid, const char *word);
/* The pool as a running array with nothing in it but its names. */
struct array pool_of_tier(const struct array *tier);
