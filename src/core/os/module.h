#pragma once

#include <stdbool.h>

/* Runs modprobe unless the kernel has a module of that name, and gives whether it has one afterwards. */
bool module_load(const char *name);
