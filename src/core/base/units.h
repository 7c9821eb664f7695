/* Sizes and durations, to and from the way people write them. */
#pragma once

#include "base/text.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
#define TIB (KIB * GIB)

/* md counts in 512-byte sectors on every disk. */
#define SECTOR_BYTES UINT64_C(512)
#define SECTORS(bytes) ((bytes) / SECTOR_BYTES)
#define BYTES(sectors) (SECTOR_BYTES * (sectors))

#define MINUTE UINT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)

/* "512K", "1.5 GiB", "8s" (sectors), "100B". Units are powers of 1024; a bare number counts in bare_unit. */
bool size_parse(const char *string, uint64_t bare_unit, uint64_t *bytes);
/* The same, with a unit; but "4TB" and its like are powers of 1000, as on a disk's label. */
bool disk_size_parse(const char *string, uint64_t *bytes);
/* "512 KiB", "1.5 GiB". */
struct strbuf size_text(uint64_t bytes);

/* "90" (seconds), "45 min", "1h30m", "2 weeks". */
bool duration_parse(const char *string, uint64_t *seconds);
/* The two largest units: "2 h 5 min". */
struct strbuf duration_text(uint64_t seconds);
/* "0.25 ms", "48 ms". */
struct strbuf latency_text(uint64_t microseconds);
