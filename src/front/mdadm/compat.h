/* Compatibility mode: mdadm's options, text and exit codes, over the same operations.
 */
#pragma once

/* argv[0] is the word "mdadm", or the path by which we were called. Gives the exit status. */
int compat_main(int argc, char **argv);
