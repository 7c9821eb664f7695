/* What a verb asks about its command line. */
#include "cli/verbs.h"

static void require_option(const struct call *call, const char *name)
{
	AUTO(option_specs_free) option_specs specs = verb_options(call->verb);

	if (list_any(spec, &specs, streq((*spec)->name, name)))
		return;
	abort();
}

static const struct given_option *find(const struct call *call, const char *name)
{
	list_each (given, &call->options)
		if (streq(given->spec->name, name))
			return given;
	require_option(call, name);
	return NULL;
}

bool option_given(const struct call *call, const char *name)
{
	return find(call, name);
}

const char *option_text(const struct call *call, const char *name)
{
	const struct given_option *given = find(call, name);

	return given ? given->text : NULL;
}

bool option_is(const struct call *call, const char *name, const char *word)
{
	const char *text = option_text(call, name);

	return text && streq(text, word);
}

uint64_t option_number(const struct call *call, const char *name, uint64_t fallback)
{
	const struct given_option *given = find(call, name);

	return given ? given->number : fallback;
}

enum level option_level(const struct call *call, const char *name)
{
	const char *text = option_text(call, name);
	enum level level;

	return text && level_parse(text, &level) ? level : LEVEL_UNKNOWN;
}

string_list option_list(const struct call *call, const char *name)
{
	string_list values = { 0 };

	require_option(call, name);
	list_each (given, &call->options)
		if (streq(given->spec->name, name))
			strings_add(&values, given->text);
	return values;
}

const char *call_operand(const struct call *call, size_t index)
{
	return index < call->operands.count ? call->operands.items[index] : NULL;
}
