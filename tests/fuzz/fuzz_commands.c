/* Both command lines, parsed and never run. Input: one word a line. */
#include "fuzz.h"

#include "cli/parse.h"
#include "mdadm/invocation.h"

#include <getopt.h>

int fuzz_commands(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(strings_free) string_list words = { 0 };
	AUTO(invocation_free) struct invocation invocation = { 0 };
	struct call call = { 0 };
	struct error err = { 0 };

	strings_add(&words, "mdadm");
	for (char *rest = text; rest;)
		strings_add(&words, strsep(&rest, "\n"));

	const int count = (int)words.count;

	*list_add(&words) = NULL;
	if (call_parse(words.items + 1, &call, &err) < 0)
		must_be_printable(err.message);
	strings_free(&call.operands);
	list_clear(&call.options);
	optind = 0;
	invocation_parse(count, words.items, &invocation, &err);
	return 0;
}
