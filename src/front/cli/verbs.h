/* The table of verbs, and the words for its parts that the help and the manual share. */
#pragma once

#include "cli/verb.h"

typedef LIST(const struct verb *) verb_list;
typedef LIST(const struct option_spec *) option_specs;

#define spec_each(spec, first) for (typeof(*(first)) *spec = (first); (spec) && (spec)->name; (spec)++)

/* By group, and then by name. */
const verb_list *all_verbs(void);
const struct verb *verb_find(const char *name);
/* "config" for "config save"; the name itself if it is one word. */
struct strbuf verb_family(const struct verb *verb);
/* "save" for "config save"; NULL if the name is one word. */
const char *verb_subcommand(const struct verb *verb);
/* The verbs whose first word this is. */
verb_list verbs_of_family(const char *family);
void verbs_free(verb_list *verbs);
const char *group_title(enum verb_group group);

/* Its own options, and then the common ones that apply to it. With NULL, those that every verb takes. */
option_specs verb_options(const struct verb *verb);
void option_specs_free(option_specs *specs);
/* Whether every verb takes it. */
bool option_is_general(const struct option_spec *spec);
/* "SIZE", "always|never|auto", "SIZE|max"; empty for a flag. */
struct strbuf option_value_name(const struct option_spec *spec);
/* What follows the verb's name: "ARRAY DEV [OPTION]...". */
struct strbuf verb_synopsis(const struct verb *verb);
