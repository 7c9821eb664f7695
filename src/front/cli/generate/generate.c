/*
 * Run by the build: `generate TEMPLATE` prints a manual page or a completion script with the lines that stand
 * for verbs and options filled in. man/README.md lists them.
 */
#include "cli/verbs.h"
#include "os/file.h"

#include <ctype.h>

#define LARGEST_TEMPLATE ((size_t)1 << 20)

/* Hyphens become minus signs, so that options can be searched for and pasted. */
static void print_roff(const char *string)
{
	for (const char *c = string; *c; c++) {
		if (*c == '-')
			printf("\\-");
		else if (*c == '\\')
			printf("\\e");
		else
			printf("%s%c", c == string && strchr(".'", *c) ? "\\&" : "", *c);
	}
}

static void print_in_font(char font, const char *string)
{
	printf("\\f%c", font);
	print_roff(string);
	printf("\\fR");
}

static void print_sentence(const char *words)
{
	print_roff(strbuf("%c%s.", toupper(words[0]), words + 1).text);
	printf("\n");
}

static void print_head(const char *family, const verb_list *verbs, const char *summary)
{
	struct strbuf title = strbuf("mdkeep-%s", family);

	for (char *c = title.text; *c; c++)
		*c = (char)toupper(*c);
	printf(".TH %s 8 @DATE@ \"mdkeep @VERSION@\" \"System Administration\"\n.SH NAME\n", title.text);
	print_roff(strbuf("mdkeep-%s - %s", family, *summary ? summary : verbs->items[0]->summary).text);
	printf("\n.SH SYNOPSIS\n");
	list_each (verb, verbs) {
		printf("%s.B mdkeep ", verb == verbs->items ? "" : ".br\n");
		print_roff((*verb)->name);
		printf("\n");
		print_roff(verb_synopsis(*verb).text);
		printf("\n");
	}
}

static void print_option(const struct option_spec *spec)
{
	printf(".TP\n");
	if (spec->letter) {
		print_in_font('B', strbuf("-%c", spec->letter).text);
		printf(", ");
	}
	print_in_font('B', strbuf("--%s", spec->name).text);
	if (spec->kind != VALUE_NONE) {
		printf(" ");
		print_in_font('I', option_value_name(spec).text);
	}
	printf("\n");
	print_sentence(spec->help);
	if (spec->repeats)
		printf("It can be given more than once.\n");
}

static void print_options(const struct verb *verb, bool with_general_ones)
{
	AUTO(option_specs_free) option_specs specs = verb_options(verb);

	list_each (spec, &specs)
		if (with_general_ones || !option_is_general(*spec))
			print_option(*spec);
}

static void print_option_section(const verb_list *verbs)
{
	printf(".SH OPTIONS\n");
	if (verbs->count <= 1) {
		print_options(verbs->count ? verbs->items[0] : NULL, true);
		return;
	}
	list_each (verb, verbs) {
		printf(".SS mdkeep ");
		print_roff((*verb)->name);
		printf("\n");
		print_sentence((*verb)->summary);
		print_options(*verb, false);
	}
	printf(".SS All of them\n");
	print_options(NULL, true);
}

static void print_verbs(void)
{
	enum verb_group group = VERB_GROUPS;

	list_each (entry, all_verbs()) {
		const struct verb *verb = *entry;

		if (verb->group != group)
			printf(".SS %s\n", group_title(group = verb->group));
		printf(".TP\n");
		print_in_font('B', verb->name);
		printf("\n");
		print_sentence(verb->summary);
		printf("See\n.BR mdkeep\\-");
		print_roff(verb_family(verb).text);
		printf(" (8).\n");
	}
}

/* A quoted word that bash, zsh and fish all read alike, on a continued line. */
static void print_row(const char *format, ...) PRINTF(1, 2);

static void print_row(const char *format, ...)
{
	AUTO(text_free) struct text row = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&row, format, arguments);
	va_end(arguments);
	printf("\t'");
	for (const char *c = text_string(&row); *c; c++)
		printf(strchr("'\\", *c) ? "'\\%c'" : "%c", *c);
	printf("' \\\n");
}

static const char *completion_kind(enum value_kind kind)
{
	switch (kind) {
	case VALUE_NONE:
		return "flag";
	case VALUE_ARRAY:
		return "array";
	case VALUE_DEVICE:
		return "device";
	case VALUE_FILE:
		return "file";
	case VALUE_VERB:
		return "verb";
	default:
		return "word";
	}
}

static void print_option_rows(const struct verb *verb)
{
	AUTO(option_specs_free) option_specs specs = verb_options(verb);

	list_each (entry, &specs) {
		const struct option_spec *spec = *entry;
		const char *levels = spec->kind == VALUE_LEVEL ? "linear 0 1 4 5 6 10 " : "";

		print_row("option|%s|--%s|%s|%s|%s%s|%s", verb ? verb->name : "", spec->name,
			  spec->letter ? strbuf("-%c", spec->letter).text : "", completion_kind(spec->kind),
			  levels, spec->choices ?: "", spec->help);
	}
}

/* Rows of TYPE|VERB|NAME|LETTER|KIND|CHOICES|HELP. A word is one that can follow the verb so far. */
static void print_table(void)
{
	AUTO(strings_free) string_list families = { 0 };

	print_option_rows(NULL);
	print_row("word||mdadm||||take mdadm's arguments");
	print_row("operand|mdadm|many||file||");
	list_each (entry, all_verbs()) {
		const struct verb *verb = *entry;
		const struct strbuf family = verb_family(verb);
		const char *second = verb_subcommand(verb);

		if (!strings_contain(&families, family.text))
			print_row("word||%s||||%s", family.text,
				  second ? group_title(verb->group) : verb->summary);
		strings_add(&families, family.text);
		if (second)
			print_row("word|%s|%s||||%s", family.text, second, verb->summary);
		spec_each (operand, verb->operands)
			print_row("operand|%s|%s||%s||", verb->name, operand->repeats ? "many" : "one",
				  completion_kind(operand->kind));
		print_option_rows(verb);
	}
}

static int fill_line(const char *line, const char *family, struct error *err)
{
	AUTO(verbs_free) verb_list verbs = verbs_of_family(family);
	const char *summary = after_prefix(line, "@HEAD@");

	if (summary && !verbs.count)
		return error_usage(err, "@HEAD@ is for the page of a verb, and there is no verb \"%s\"",
				   family);
	if (summary)
		print_head(family, &verbs, summary + strspn(summary, " "));
	else if (streq(line, "@OPTIONS@"))
		print_option_section(&verbs);
	else if (streq(line, "@VERBS@"))
		print_verbs();
	else if (streq(line, "@TABLE@"))
		print_table();
	else
		printf("%s\n", line);
	return 0;
}

static int generate(const char *path, struct error *err)
{
	AUTO(text_free) struct text template = { 0 };
	const char *name = after_prefix(basename(path), "mdkeep-") ?: "";
	const struct strbuf family = strbuf("%.*s", (int)strcspn(name, "."), name);

	TRY(file_read(path, LARGEST_TEMPLATE, &template, err));
	for (char *rest = template.data; rest && *rest;)
		TRY(fill_line(strsep(&rest, "\n"), family.text, err));
	return fflush(stdout) == 0 ? 0 : error_errno(err, errno, "cannot write");
}

int main(int argc, char **argv)
{
	struct error err = { .message = "one template is needed" };

	if (argc == 2 && generate(argv[1], &err) == 0)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s: %s\n", argv[argc - 1], err.message);
	return EXIT_FAILURE;
}
