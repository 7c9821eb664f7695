/* Each target feeds any bytes to a parser, and what comes out to those who use it. A finding aborts. */
#pragma once

#include "base/text.h"

#define FUZZ_TARGETS(F)                                                                                      \
	F(commands)                                                                                          \
	F(contents) F(ddf) F(imsm) F(mdadm_conf) F(metadata) F(monitor) F(settings) F(stored) F(sysfs)

#define DECLARE_TARGET(name) int fuzz_##name(const uint8_t *data, size_t size);
FUZZ_TARGETS(DECLARE_TARGET)

#define must(condition) ((condition) ? (void)0 : abort())

/* Text for people may hold line breaks, and no other control character. */
static inline void must_be_printable(const char *text)
{
	for (const char *c = text; *c; c++)
		must(((uint8_t)*c >= ' ' && *c != 0x7f) || *c == '\n');
}
