/*
 * RAID50 and RAID60: a RAID0, the top, over groups that are RAID5 or RAID6 arrays. All are ordinary md
 * arrays. Only their UUIDs tie them together: the top's ends in a zero byte, and a group has its number
 * there.
 */
#pragma once

#include "model/array.h"

#define MAX_GROUPS 255

struct uuid nested_top_uuid(const struct uuid *any);
/* Groups count from 1. */
struct uuid nested_group_uuid(const struct uuid *top, uint32_t number);
/* "data.g1" */
struct strbuf nested_group_name(const char *top_name, uint32_t number);
bool array_is_group_of(const struct array *group, const struct array *top);
/* Whether both are groups of one of the arrays. */
bool arrays_are_siblings(const array_list *arrays, const struct array *a, const struct array *b);
/* Whether it is worth looking for groups under it. */
bool array_may_be_top(const struct array *array);
/* The name of the top, if the superblock is that of a group; else empty. */
struct strbuf super_nested_name(const struct super *super);
bool array_may_await_groups(const struct array *array);
/* A top cannot start before its groups, so it needs the option that they need. */
void array_take_cause_of_groups(struct array *top, const array_list *arrays);
