/* Devices and arrays in memory, for the tests of the planners. */
#pragma once

#include "assemble/plan.h"
#include "create/plan.h"

/* Blank disks /dev/sda, /dev/sdb... of 64 MiB, with serial numbers S0, S1... */
device_list stage_disks(size_t count);
/* Decodes the superblocks that the plan writes, and leaves them on the devices. */
void stage_apply(const struct plan *plan, device_list *devices);
/* The members of a new, clean array called data, as plan_create() writes them. */
device_list stage_members(enum level level, uint32_t layout, size_t count);
struct super *stage_super(const device_list *devices, size_t index);
/* The members in the mask run on for some events without the others. */
void stage_run_alone(const device_list *devices, unsigned mask, uint64_t events);
/* The array that the kernel would show for these members; the mask gives those that are in sync. */
struct array stage_array(const device_list *devices, unsigned mask);
/* The plan's writes to attributes, in order, as "name=value " each. The text holds until the next call. */
const char *stage_attributes(const struct plan *plan);
/* A request for the array data on all the devices. The caller clears its members. */
struct create_request stage_request(enum level level, const device_list *devices);
