#include "cli/parse.h"

#include "base/units.h"
#include "cli/verbs.h"

#define LONGEST_TYPO 32

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
	const size_t rows = strlen(a), columns = strlen(b);
	size_t cost[LONGEST_TYPO + 1][LONGEST_TYPO + 1];

	if (rows > LONGEST_TYPO || columns > LONGEST_TYPO)
		return SIZE_MAX;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

struct guess {
	const char *typed;
	struct strbuf best;
	size_t distance;
};

static void consider(struct guess *guess, const char *word)
{
	const size_t length = strlen(guess->typed);
	const size_t distance =
		length > 1 && after_prefix(word, guess->typed) ? 1 : edit_distance(guess->typed, word);

	if (distance <= 1U + (length > 5) && (!guess->best.text[0] || distance < guess->distance)) {
		guess->best = strbuf("%s", word);
		guess->distance = distance;
	}
}

static int unknown_verb(const char *word, struct error *err)
{
	struct guess guess = { .typed = word };

	list_each (verb, all_verbs())
		consider(&guess, verb_family(*verb).text);
	if (guess.best.text[0])
		return with_hint(error_usage(err, "there is no verb %s", shell_word(word).text), err,
				 "Did you mean: mdkeep %s", guess.best.text);
	return with_hint(error_usage(err, "there is no verb %s", shell_word(word).text), err,
			 "The verbs are listed by: mdkeep --help");
}

static int needs_subcommand(const char *family, const char *given, struct error *err)
{
	AUTO(verbs_free) verb_list verbs = verbs_of_family(family);
	AUTO(strings_free) string_list words = { 0 };

	list_each (verb, &verbs)
		strings_add(&words, verb_subcommand(*verb));

	AUTO_FREE char *choices = strings_join(&words, ", ");

	return with_hint(error_usage(err, "%s needs one of these after it: %s%s%s", family, choices,
				     given ? "; not " : "", given ? shell_word(given).text : ""),
			 err, "See: mdkeep %s --help", family);
}

int verb_lookup(const char *first, const char *second, const struct verb **verb, struct error *err)
{
	*verb = second ? verb_find(strbuf("%s %s", first, second).text) : NULL;
	if (!*verb && !strchr(first, ' '))
		*verb = verb_find(first);
	if (*verb)
		return 0;

	AUTO(verbs_free) verb_list family = verbs_of_family(first);

	if (!family.count)
		return unknown_verb(first, err);
	return second ? needs_subcommand(first, second, err) : 0;
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

static bool is_choice(const struct option_spec *spec, const char *value)
{
	AUTO(strings_free) string_list choices = { 0 };

	strings_split(&choices, spec->choices ?: "", " ");
	return strings_contain(&choices, value);
}

/* What the value should have been, or NULL if it is right. */
static const char *read_value(struct given_option *given)
{
	const char *text = given->text;
	enum level level;
	uint32_t count = 0;
	uint64_t bare;

	switch (given->spec->kind) {
	case VALUE_CHOICE:
		return "";
	case VALUE_SIZE:
		if (size_parse(text, 1, &given->number) && size_parse(text, KIB, &bare) &&
		    bare == given->number)
			return NULL;
		return "a size with a unit, such as 512K or 2G";
	case VALUE_DURATION:
		return duration_parse(text, &given->number) ? NULL : "a duration, such as 90s, 30min or 2h";
	case VALUE_COUNT:
		if (!parse_u32(text, &count))
			return "a whole number";
		given->number = count;
		return NULL;
	case VALUE_LEVEL:
		return level_parse(text, &level) ? NULL : "a level: linear, 0, 1, 4, 5, 6 or 10";
	default:
		return *text ? NULL : "a value";
	}
}

static int check_value(struct given_option *given, struct error *err)
{
	const struct option_spec *spec = given->spec;
	const char *wanted = is_choice(spec, given->text) ? NULL : read_value(given);

	if (!wanted)
		return 0;

	AUTO(strings_free) string_list forms = { 0 };

	if (*wanted)
		strings_add(&forms, wanted);
	strings_split(&forms, spec->choices ?: "", " ");

	AUTO_FREE char *joined = strings_join(&forms, " or ");

	return error_usage(err, "--%s takes %s, not %s", spec->name, joined, shell_word(given->text).text);
}

struct parser {
	char *const *next;
	struct call *call;
	option_specs specs;
};

static void parser_free(struct parser *parser)
{
	option_specs_free(&parser->specs);
}

/* The attached value, or NULL, is what followed "=" or the letter. */
static int take_option(struct parser *parser, const struct option_spec *spec, const char *attached,
		       struct error *err)
{
	struct given_option given = { .spec = spec, .text = attached };

	if (spec->kind == VALUE_NONE && attached)
		return error_usage(err, "--%s takes no value", spec->name);
	if (spec->kind != VALUE_NONE) {
		if (!attached && *parser->next && !after_prefix(*parser->next, "--"))
			given.text = *parser->next++;
		if (!given.text)
			return error_usage(err, "--%s needs a value: --%s %s", spec->name, spec->name,
					   option_value_name(spec).text);
		TRY(check_value(&given, err));
		list_each (earlier, &parser->call->options)
			if (earlier->spec == spec && !spec->repeats && !streq(earlier->text, given.text))
				return error_usage(err, "--%s is given twice, with different values",
						   spec->name);
	}
	*list_add(&parser->call->options) = given;
	return 0;
}

static int unknown_option(const struct parser *parser, const char *word, const char *name, struct error *err)
{
	const struct verb *verb = parser->call->verb;
	struct guess guess = { .typed = name };

	list_each (spec, &parser->specs)
		consider(&guess, (*spec)->name);

	const int result = error_usage(err, "%s has no option %s", verb->name, shell_word(word).text);

	if (guess.best.text[0])
		error_set_hint(err, "Did you mean --%s?", guess.best.text);
	else if (streq(name, "force"))
		error_set_hint(err, "Each check has an override of its own, which its refusal names.");
	return result;
}

static int take_long(struct parser *parser, const char *word, struct error *err)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *option = xstrndup(word, strcspn(word, "="));

	list_each (spec, &parser->specs)
		if (streq((*spec)->name, option + 2))
			return take_option(parser, *spec, equals ? equals + 1 : NULL, err);
	return unknown_option(parser, option, option + 2, err);
}

static int take_letters(struct parser *parser, const char *letters, struct error *err)
{
	for (; *letters; letters++) {
		const struct option_spec *found = NULL;

		list_each (spec, &parser->specs)
			if (!found && (*spec)->letter == *letters)
				found = *spec;
		if (!found)
			return unknown_option(parser, strbuf("-%c", *letters).text, "", err);
		if (found->kind != VALUE_NONE)
			return take_option(parser, found, letters[1] ? letters + 1 : NULL, err);
		TRY(take_option(parser, found, NULL, err));
	}
	return 0;
}

static int check_operands(const struct call *call, struct error *err)
{
	const struct verb *verb = call->verb;
	const struct option_spec *instead = NULL;
	size_t most = 0;

	spec_each (option, verb->options) {
		instead = instead ?: option->replaces_operands ? option : NULL;
		if (option->replaces_operands && option_given(call, option->name))
			return call->operands.count ? error_usage(err, "--%s cannot go with %s", option->name,
								  shell_word(call->operands.items[0]).text)
						    : 0;
	}
	spec_each (operand, verb->operands) {
		if (!operand->optional && call->operands.count <= most)
			return error_usage(err, "%s needs %s%s%s", verb->name, operand->name,
					   instead ? " or --" : "", instead ? instead->name : "");
		most = operand->repeats ? SIZE_MAX : most + 1;
	}
	if (call->operands.count > most)
		return error_usage(err, "%s is one word too many for %s",
				   shell_word(call->operands.items[most]).text, verb->name);
	if (strings_contain(&call->operands, ""))
		return error_usage(err, "an argument of %s is empty", verb->name);
	return 0;
}

/* The verb's name lies at these words, or NULL, which are passed over. */
static int parse_arguments(char *const *words, char *const *const name[2], struct call *call,
			   struct error *err)
{
	AUTO(parser_free) struct parser parser = { words, call, verb_options(call->verb) };
	bool options_ended = false;

	while (*parser.next) {
		char *const *word = parser.next++;

		if (word == name[0] || word == name[1])
			continue;
		if (options_ended || !is_option(*word))
			strings_add(&call->operands, *word);
		else if (streq(*word, "--"))
			options_ended = true;
		else if (after_prefix(*word, "--"))
			TRY(take_long(&parser, *word, err));
		else
			TRY(take_letters(&parser, *word + 1, err));
	}
	TRY(check_operands(call, err));
	spec_each (option, call->verb->options)
		if (option->required && !option_given(call, option->name) &&
		    !(option->required_unless && option_given(call, option->required_unless)))
			return error_usage(err, "%s needs --%s %s", call->verb->name, option->name,
					   option_value_name(option).text);
	return 0;
}

bool words_hold_flag(char *const *words, const char *flag)
{
	for (; *words && !streq(*words, "--"); words++)
		if (streq(*words, flag))
			return true;
	return false;
}

/* Passes over common options. The result points at NULL, or at the first other word. */
static char *const *skip_common_options(char *const *words)
{
	AUTO(option_specs_free) option_specs specs = verb_options(&(const struct verb){ .writes = true });

	for (bool matched = true; matched && *words;) {
		matched = false;
		list_each (entry, &specs) {
			const struct option_spec *spec = *entry;
			const char *rest = after_prefix(*words, strbuf("--%s", spec->name).text);

			matched = rest ? !*rest || *rest == '='
				       : streq(*words, (char[]){ '-', spec->letter, 0 });
			if (matched) {
				words += 1 + (spec->kind != VALUE_NONE && rest && !*rest && words[1]);
				break;
			}
		}
	}
	return words;
}

/* For the help, which is given whatever else is wrong with the line. */
static void keep_general_options(char *const *words, struct call *call)
{
	AUTO(parser_free) struct parser parser = { words, call, verb_options(NULL) };

	while (*parser.next) {
		const char *word = *parser.next++;

		if (after_prefix(word, "--"))
			(void)take_long(&parser, word, IGNORED);
	}
}

static int not_a_verb(char *const *words, const char *word, struct error *err)
{
	AUTO(text_free) struct text line = { 0 };

	for (; *words; words++) {
		text_add(&line, " ");
		text_add_shell_word(&line, *words);
	}
	return with_hint(error_usage(err, "a verb must come first, not %s", shell_word(word).text), err,
			 "The verbs are listed by: mdkeep --help\nFor mdadm's options, run: mdkeep mdadm%s",
			 text_string(&line));
}

int call_parse(char *const *words, struct call *call, struct error *err)
{
	const bool wants_help = words_hold_flag(words, "--help") || words_hold_flag(words, "-h");
	char *const *name[2] = { skip_common_options(words), NULL };
	const char *first = *name[0];

	if (first && (streq(first, "--version") || streq(first, "-V")))
		first = "version";
	if (first && is_option(first))
		return not_a_verb(words, first, err);
	if (!first && !wants_help)
		return with_hint(
			error_usage(err, "a verb is needed"), err,
			"To see how the arrays are: mdkeep status\nTo list the verbs: mdkeep --help");
	if (first) {
		char *const *second = skip_common_options(name[0] + 1);

		TRY(verb_lookup(first, *second && !is_option(*second) ? *second : NULL, &call->verb, err));
		name[1] = call->verb && verb_subcommand(call->verb) ? second : NULL;
	}
	if (wants_help) {
		strings_split(&call->operands, call->verb ? call->verb->name : first ?: "", " ");
		call->verb = verb_find("help");
		keep_general_options(words, call);
		return 0;
	}
	if (!call->verb)
		return needs_subcommand(first, NULL, err);

	const int result = parse_arguments(words, name, call, err);

	if (result < 0 && !err->hint[0])
		error_set_hint(err, "Usage: mdkeep %s %s\nSee: mdkeep %s --help", call->verb->name,
			       verb_synopsis(call->verb).text, call->verb->name);
	return result;
}
