/* The last good copy of each file and address that a delivery needs, for when the root array is gone. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* As file_read(), but where that fails, gives what it gave last. */
int cache_read(const char *path, size_t limit, struct text *content, struct error *err);
/* Looks a host up. False if that fails. */
bool cache_look_up(const char *host);
/* Its addresses as they were last found, with commas between them; empty if they never were. */
struct text cache_addresses(const char *host);
