/* The native verbs. */
#pragma once

/* The words follow the program's name, and end with NULL. Gives the exit status. */
int cli_main(char *const *words);
