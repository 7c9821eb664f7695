/* The passes of a disk test. */
#pragma once

#include "patrol/op_test.h"

/* Over a disk that has been claimed. It refuses, having written nothing, one that turns out to hold data. */
int test_surface(int fd, struct disk_test *test, struct error *err);
