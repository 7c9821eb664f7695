/* mdmon's command line. */
#pragma once

#include <stdbool.h>

/* "mdmon", and "@dmon", by which systemd knows to spare a process. */
bool is_mdmon_name(const char *program);
int mdmon_main(int argc, char **argv);
