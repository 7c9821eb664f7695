#include "cli/parse.h"
#include "cli/verbs.h"

#include <ctype.h>

#define VERB_COLUMN 16
#define OPTION_COLUMN 28

static void show_heading(struct call *call, const char *heading)
{
	text_add(&call->out, "\n");
	show(&call->out, &call->style, TONE_STRONG, "%s", heading);
	text_add(&call->out, "\n");
}

static void show_entry(struct call *call, int column, const char *term, const char *meaning)
{
	const int padding = column - (int)strlen(term);

	text_add(&call->out, "  ");
	show(&call->out, &call->style, TONE_COMMAND, "%s", term);
	if (padding < 2)
		text_addf(&call->out, "\n  %*s", column, "");
	else
		text_addf(&call->out, "%*s", padding, "");
	show_prose(&call->out, &call->style, meaning);
}

static void show_options(struct call *call, const struct verb *verb)
{
	AUTO(option_specs_free) option_specs specs = verb_options(verb);

	show_heading(call, verb ? "Options" : "Options of every verb");
	list_each (entry, &specs) {
		const struct option_spec *spec = *entry;
		const struct strbuf letter = spec->letter ? strbuf("-%c,", spec->letter) : strbuf("   ");
		const struct strbuf term =
			strbuf("%s --%s%s%s", letter.text, spec->name, spec->kind == VALUE_NONE ? "" : " ",
			       option_value_name(spec).text);

		show_entry(call, OPTION_COLUMN, term.text,
			   strbuf("%s%s", spec->help, spec->repeats ? " (repeatable)" : "").text);
	}
}

static void show_overview(struct call *call)
{
	enum verb_group group = VERB_GROUPS;

	text_add(&call->out, "Usage: mdkeep VERB [ARGUMENT]... [OPTION]...\n"
			     "       mdkeep mdadm [MDADM'S ARGUMENT]...\n"
			     "       mdkeep mdmon [OPTION]... CONTAINER\n\n"
			     "Administers and watches Linux software RAID.\n");
	list_each (verb, all_verbs()) {
		if ((*verb)->group != group)
			show_heading(call, group_title(group = (*verb)->group));
		show_entry(call, VERB_COLUMN, (*verb)->name, (*verb)->summary);
	}
	show_options(call, NULL);
	text_add(&call->out, "\nARRAY is a name, a UUID, md0 or any path to the array.\n"
			     "A verb that writes shows its plan first, and takes --dry-run and --yes.\n"
			     "Exit status: 0 done, 1 failed, 2 usage, 3 refused, 4 found trouble, 5 busy.\n"
			     "More: mdkeep VERB --help, man mdkeep\n");
}

static void show_verb(struct call *call, const struct verb *verb)
{
	AUTO(strings_free) string_list examples = { 0 };

	text_addf(&call->out, "Usage: mdkeep %s %s\n\n", verb->name, verb_synopsis(verb).text);
	show_prose(&call->out, &call->style,
		   strbuf("%c%s.", toupper(verb->summary[0]), verb->summary + 1).text);
	show_options(call, verb);
	strings_split(&examples, verb->examples ?: "", "\n");
	if (examples.count)
		show_heading(call, "Examples");
	list_each (example, &examples)
		show_command(&call->out, &call->style, 2, "", *example);
	text_addf(&call->out, "\nMore: man mdkeep-%s\n", verb_family(verb).text);
}

static void show_family(struct call *call, const char *name, const verb_list *family)
{
	text_addf(&call->out, "Usage: mdkeep %s VERB [ARGUMENT]... [OPTION]...\n\n", name);
	list_each (verb, family)
		show_entry(call, VERB_COLUMN, (*verb)->name, (*verb)->summary);
	text_addf(&call->out, "\nMore: mdkeep %s VERB --help, man mdkeep-%s\n", name, name);
}

static void add_verb(json_object *list, const struct verb *verb)
{
	AUTO(option_specs_free) option_specs specs = verb_options(verb);
	json_object *object = json_append(list, json_new());

	json_set_text(object, "name", verb->name);
	json_set_text(object, "summary", verb->summary);
	json_set_text(object, "synopsis", verb_synopsis(verb).text);
	json_set_bool(object, "writes", verb->writes);
	list_each (spec, &specs) {
		json_object *option = json_add_item(object, "options");

		json_set_text(option, "name", (*spec)->name);
		json_set_text(option, "letter", (char[]){ (*spec)->letter, 0 });
		json_set_text(option, "value", option_value_name(*spec).text);
		json_set_text(option, "help", (*spec)->help);
	}
}

static int run_help(struct call *call, struct error *err)
{
	const char *first = call_operand(call, 0);
	const struct verb *verb = NULL;

	if (first)
		TRY(verb_lookup(first, call_operand(call, 1), &verb, err));

	AUTO(verbs_free) verb_list family = verbs_of_family(first ?: "");

	if (call->json) {
		list_each (listed, first ? &family : all_verbs())
			if (!verb || verb == *listed)
				add_verb(json_list(call->json, "verbs"), *listed);
	} else if (verb) {
		show_verb(call, verb);
	} else if (first) {
		show_family(call, first, &family);
	} else {
		show_overview(call);
	}
	return 0;
}

VERB(help) = {
	.name = "help",
	.summary = "list the verbs, or explain one",
	.group = GROUP_SYSTEM,
	.operands = OPERANDS({ "VERB", VALUE_VERB, .optional = true, .repeats = true }),
	.examples = "mdkeep help replace\nmdkeep help --json",
	.paged = true,
	.run = run_help,
};

static int run_version(struct call *call, UNUSED struct error *err)
{
	if (call->json)
		json_set_text(call->json, "version", MDKEEP_VERSION);
	text_add(&call->out, "mdkeep " MDKEEP_VERSION "\n");
	return 0;
}

VERB(version) = {
	.name = "version",
	.summary = "print the version",
	.group = GROUP_SYSTEM,
	.run = run_version,
};
