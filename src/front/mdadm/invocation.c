/* Reads a command line by the table of options. Order matters, and letters mean what the mode makes them. */
#include "mdadm/options.h"

#include <getopt.h>

#define GETOPT_OPERAND 1
/* A long option's value is this plus the index of its name's first row. */
#define FIRST_LONG 256
#define HELP_COLUMN 34

typedef LIST(struct option) long_options;

static bool row_fits(const struct option_row *row, enum mode mode)
{
	return (row->modes & 1U << mode) != 0;
}

static int argument_kind(const struct option_row *row)
{
	if (!row->value)
		return no_argument;
	return row->value[0] == '[' ? optional_argument : required_argument;
}

/* By name, or with NULL by letter: the row for the mode; else one that chooses a mode; else the first. */
static const struct option_row *find_row(const char *name, int letter, enum mode mode)
{
	const struct option_row *other = NULL;

	for (const struct option_row *row = option_rows; row->name; row++) {
		if (name ? !streq(row->name, name) : row->letter != letter)
			continue;
		if (row_fits(row, mode))
			return row;
		if (!other)
			other = row;
	}
	return other;
}

static void add_long_option(long_options *options, const char *spelling, const char *name)
{
	const struct option_row *row = find_row(name, 0, MODE_NONE);

	if (list_any(option, options, streq(option->name, spelling)))
		return;
	*list_add(options) =
		(struct option){ spelling, argument_kind(row), NULL, FIRST_LONG + (int)(row - option_rows) };
}

static struct option *list_long_options(void)
{
	long_options options = { 0 };

	for (const struct option_row *row = option_rows; row->name; row++)
		add_long_option(&options, row->name, row->name);
	for (const struct option_alias *alias = option_aliases; alias->alias; alias++)
		add_long_option(&options, alias->alias, alias->name);
	(void)list_add(&options);
	return options.items;
}

/* A letter always takes its value, even where the long form may leave it out: "-a yes". */
static char *list_letters(enum mode mode)
{
	struct text letters = { 0 };

	text_add(&letters, "-");
	for (const struct option_row *row = option_rows; row->name; row++)
		if (row->letter && find_row(NULL, row->letter, mode) == row)
			text_addf(&letters, "%c%s", row->letter, row->value ? ":" : "");
	return text_take(&letters);
}

static int take_operand(struct invocation *call, const char *word, struct error *err)
{
	const bool follows_array = call->operands.count > 0 && call->action == ACTION_NONE;

	if (follows_array && call->mode == MODE_NONE)
		return error_usage(err, "Must give mode flag before second device name at %s", word);
	if (follows_array && call->mode == MODE_MANAGE)
		return error_usage(err, "Must give one of -a/-r/-f for subsequent devices at %s", word);
	if (follows_array && call->mode == MODE_GROW)
		return error_usage(err, "Must give -a/--add for devices to add: %s", word);
	*list_add(&call->operands) =
		(struct operand){ word, call->action, call->write_mostly, call->failfast };
	return 0;
}

static int take_option(struct invocation *call, int key, const char *value, struct error *err)
{
	const char *name = key >= FIRST_LONG ? option_rows[key - FIRST_LONG].name : NULL;
	const struct strbuf typed = name ? strbuf("--%s", name) : strbuf("-%c", key);
	const struct option_row *row = find_row(name, key, call->mode);

	if (call->mode == MODE_NONE && row->implies != MODE_NONE)
		call->mode = row->implies;
	else if (call->mode == MODE_NONE && row->modes != IN_ANY && call->operands.count > 0)
		call->mode = MODE_MANAGE;
	row = find_row(name, key, call->mode);
	if (row_fits(row, call->mode))
		return row->set(row, value, call, err);
	if (call->mode == MODE_NONE)
		return error_usage(err, "%s does not set the mode, and so cannot be the first option.",
				   typed.text);
	return error_usage(err, "option %s not valid in %s mode", typed.text, mode_name(call->mode));
}

static int conclude(struct invocation *call, struct error *err)
{
	const unsigned needs_array =
		IN(CREATE) | IN(BUILD) | IN(MANAGE) | IN(GROW) | (call->scan ? 0 : IN(ASSEMBLE));

	if (call->mode == MODE_NONE && call->operands.count > 0) {
		call->mode = MODE_MISC;
		call->action = call->operands.items[0].action = ACTION_QUERY;
	}
	if (call->mode == MODE_NONE)
		return error_usage(err, "%s", "");
	if ((needs_array & 1U << call->mode) != 0 && call->operands.count == 0)
		return error_usage(err, "an md device must be given in this mode");
	if (call->raid_devices == 1 && !call->force && call->level != LEVEL_FAULTY)
		return with_hint(error_usage(err, "'1' is an unusual number of drives for an array"), err,
				 "If you really mean it, give --force.");
	if (call->spare_devices > 0 && (call->level == LEVEL_RAID0 || call->level == LEVEL_LINEAR))
		return error_usage(err, "spare-devices setting is incompatible with raid level %s",
				   level_name(call->level));
	if (call->scan && call->verbosity < 2)
		call->brief = true;
	return 0;
}

int invocation_parse(int argc, char **argv, struct invocation *call, struct error *err)
{
	AUTO_FREE struct option *longs = list_long_options();

	*call = (struct invocation){ .level = LEVEL_UNKNOWN, .data_offset = OFFSET_AUTO };
	optind = 0;
	while (!call->version) {
		AUTO_FREE char *letters = list_letters(call->mode);
		const int key = getopt_long(argc, argv, letters, longs, NULL);

		if (key == -1)
			break;
		if (key == '?')
			return error_usage(err, "%s", "");
		TRY(key == GETOPT_OPERAND ? take_operand(call, optarg, err)
					  : take_option(call, key, optarg, err));
	}
	if (call->version || call->help || call->help_options)
		return 0;
	for (int i = optind; i < argc; i++)
		TRY(take_operand(call, argv[i], err));
	return conclude(call, err);
}

void invocation_free(struct invocation *call)
{
	list_clear(&call->operands);
}

void options_describe(enum mode mode, struct text *out)
{
	for (const struct option_row *row = option_rows; row->name; row++) {
		const size_t start = out->length;

		if (!row_fits(row, mode) || (mode != MODE_NONE && row->modes == IN_ANY))
			continue;
		if (row->letter && find_row(NULL, row->letter, mode) == row)
			text_addf(out, "  -%c, --%s", row->letter, row->name);
		else
			text_addf(out, "      --%s", row->name);
		if (argument_kind(row) == optional_argument)
			text_addf(out, "[=%s", row->value + 1);
		else if (row->value)
			text_addf(out, "=%s", row->value);
		text_addf(out, "%*s %s\n", MAX(0, HELP_COLUMN - (int)(out->length - start)), "", row->help);
	}
}
