/* From the words of a command line to a call. Options may stand anywhere, and are never abbreviated. */
#pragma once

#include "cli/verb.h"

/*
 * The words follow the program's name, and end with NULL. A request for help or for the version becomes a
 * call of that verb. On failure the call holds what was understood so far.
 */
int call_parse(char *const *words, struct call *call, struct error *err);
/* The one or two words of a verb's name. A word such as "config" alone gives no verb and no error. */
int verb_lookup(const char *first, const char *second, const struct verb **verb, struct error *err);
/* Whether the flag stands before any "--": for what must be known even if the rest cannot be parsed. */
bool words_hold_flag(char *const *words, const char *flag);
