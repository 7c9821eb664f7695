#include "cli/verbs.h"

/* The linker marks the ends of the section that VERB() fills. */
extern const struct verb *const __start_verbs[], *const __stop_verbs[];

enum {
	COMMON_DRY_RUN,
	COMMON_YES,
	COMMON_NO_PAGER,
	COMMON_JSON,
	COMMON_COLOR,
	COMMON_MDADM_CONF,
	COMMON_HELP,
};

static const struct option_spec common_options[] = {
	[COMMON_DRY_RUN] = { "dry-run", 'n', .help = "show the plan, and change nothing" },
	[COMMON_YES] = { "yes", 'y', .help = "agree to the plan unasked; this lifts no safety check" },
	[COMMON_NO_PAGER] = { "no-pager", .help = "never page the output" },
	[COMMON_JSON] = { "json", .help = "print JSON instead of text" },
	[COMMON_COLOR] = { "color", .kind = VALUE_CHOICE, .value = "WHEN", .choices = "auto always never",
			   .help = "use colour: auto, always or never" },
	[COMMON_MDADM_CONF] = { "mdadm-conf", .kind = VALUE_FILE, .help = "use this file as mdadm.conf" },
	[COMMON_HELP] = { "help", 'h', .help = "show the help" },
};

static int compare_verbs(const void *left, const void *right)
{
	const struct verb *a = *(const struct verb *const *)left, *b = *(const struct verb *const *)right;

	return COMPARE(a->group, b->group) ?: strcmp(a->name, b->name);
}

const verb_list *all_verbs(void)
{
	static verb_list verbs;

	if (!verbs.count) {
		for (const struct verb *const *entry = __start_verbs; entry < __stop_verbs; entry++)
			*list_add(&verbs) = *entry;
		list_sort(&verbs, compare_verbs);
	}
	return &verbs;
}

const struct verb *verb_find(const char *name)
{
	for (const struct verb *const *entry = __start_verbs; entry < __stop_verbs; entry++)
		if (streq((*entry)->name, name))
			return *entry;
	return NULL;
}

struct strbuf verb_family(const struct verb *verb)
{
	return strbuf("%.*s", (int)strcspn(verb->name, " "), verb->name);
}

const char *verb_subcommand(const struct verb *verb)
{
	const char *blank = strchr(verb->name, ' ');

	return blank ? blank + 1 : NULL;
}

verb_list verbs_of_family(const char *family)
{
	verb_list verbs = { 0 };

	list_each (verb, all_verbs())
		if (streq(verb_family(*verb).text, family))
			*list_add(&verbs) = *verb;
	return verbs;
}

void verbs_free(verb_list *verbs)
{
	list_clear(verbs);
}

const char *group_title(enum verb_group group)
{
	static const char *const titles[VERB_GROUPS] = {
		[GROUP_LOOK] = "Looking",      [GROUP_ARRAYS] = "Arrays",      [GROUP_MEMBERS] = "Members",
		[GROUP_UPKEEP] = "Upkeep",     [GROUP_MONITOR] = "Monitoring", [GROUP_RECOVERY] = "Recovery",
		[GROUP_SYSTEM] = "The system",
	};

	return titles[group];
}

static bool takes_common(const struct verb *verb, const struct option_spec *common)
{
	const ptrdiff_t index = common - common_options;

	spec_each (own, verb ? verb->options : NULL)
		if (streq(own->name, common->name))
			return false;
	if (index == COMMON_DRY_RUN || index == COMMON_YES)
		return verb && verb->writes;
	return true;
}

option_specs verb_options(const struct verb *verb)
{
	option_specs specs = { 0 };

	spec_each (own, verb ? verb->options : NULL)
		*list_add(&specs) = own;
	array_each (common, common_options)
		if (takes_common(verb, common))
			*list_add(&specs) = common;
	return specs;
}

void option_specs_free(option_specs *specs)
{
	list_clear(specs);
}

bool option_is_general(const struct option_spec *spec)
{
	array_each (common, common_options)
		if (spec == common)
			return takes_common(NULL, common);
	return false;
}

struct strbuf option_value_name(const struct option_spec *spec)
{
	static const char *const names[] = {
		[VALUE_NONE] = "",       [VALUE_TEXT] = "TEXT",
		[VALUE_ARRAY] = "ARRAY", [VALUE_DEVICE] = "DEV",
		[VALUE_FILE] = "FILE",   [VALUE_VERB] = "VERB",
		[VALUE_CHOICE] = "",     [VALUE_SIZE] = "SIZE",
		[VALUE_COUNT] = "N",     [VALUE_DURATION] = "DURATION",
		[VALUE_LEVEL] = "LEVEL",
	};
	AUTO(strings_free) string_list words = { 0 };

	if (spec->value)
		return strbuf("%s", spec->value);
	strings_split(&words, names[spec->kind], " ");
	strings_split(&words, spec->choices ?: "", " ");

	AUTO_FREE char *joined = strings_join(&words, "|");

	return strbuf("%s", joined);
}

struct strbuf verb_synopsis(const struct verb *verb)
{
	AUTO(text_free) struct text text = { 0 };

	spec_each (operand, verb->operands)
		text_addf(&text, operand->optional ? "[%s%s] " : "%s%s ", operand->name,
			  operand->repeats ? "..." : "");
	spec_each (option, verb->options)
		if (option->replaces_operands)
			text_addf(&text, "| --%s ", option->name);
	spec_each (option, verb->options)
		if (option->required)
			text_addf(&text, "--%s %s ", option->name, option_value_name(option).text);
	return strbuf("%s[OPTION]...", text_string(&text));
}
