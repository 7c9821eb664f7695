/* mdadm's grammar, text and exit codes, as a second front end over the same operations. */
#pragma once

/* argv[0] is the word "mdadm", or the path by which we were called. Gives the exit status. */
int compat_main(int argc, char **argv);
