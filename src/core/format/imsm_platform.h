/* What Intel's firmware says that it can boot from. */
#pragma once

#include "format/container.h"

#define IMSM_TABLE_BYTES 38
#define INTEL_PCI_VENDOR 0x8086

enum imsm_table_level {
	IMSM_TABLE_RAID0 = 1,
	IMSM_TABLE_RAID1 = 2,
	IMSM_TABLE_RAID10 = 4,
	IMSM_TABLE_RAID1E = 8,
	IMSM_TABLE_RAID5 = 16,
};

struct imsm_table {
	uint16_t version[4];
	uint16_t levels; /* of enum imsm_table_level */
	uint16_t chunks; /* bit n stands for 2^(n+1) KiB */
	uint16_t array_disks;
	uint16_t total_disks;
	uint8_t array_volumes;
	uint8_t controller_volumes;
	bool has_large_volumes; /* of 2 TiB and more */
	bool has_large_disks;
	bool has_other_nvme; /* NVMe disks of other makers than Intel */
	bool is_enterprise;
	const char *license; /* of VROC, which only a VMD controller needs */
	bool is_evaluation;
	bool is_assumed; /* plain NVMe, for which the firmware publishes none */
};

bool imsm_table_decode(const uint8_t bytes[IMSM_TABLE_BYTES], struct imsm_table *table);
/* Searches an image of the legacy option ROM area for the table of an Intel PCI device. */
bool imsm_table_from_rom(const uint8_t *area, size_t length, uint16_t device_id, struct imsm_table *table);
struct imsm_table imsm_table_for_nvme(void);

/* "Virtual RAID on CPU"; "8.0.0.4006"; "raid0", "raid1". */
struct strbuf imsm_table_product(const struct imsm_table *table);
struct strbuf imsm_table_version(const struct imsm_table *table);
string_list imsm_table_levels(const struct imsm_table *table);
/* The smallest chunk that it supports above so many bytes, or 0. */
uint64_t imsm_table_next_chunk(const struct imsm_table *table, uint64_t bytes);

/* The chunk of a new volume. A NULL table, here and below, stands for no platform and has no limits. */
uint32_t imsm_default_chunk(const struct imsm_table *table);
/* Refuses a volume of the container that the firmware could not start. */
int imsm_table_check(const struct imsm_table *table, const struct container *container, uint32_t volume,
		     struct error *err);
