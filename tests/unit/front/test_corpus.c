/* The fuzzers' seeds, and all that they have found. */
#include "../../fuzz/fuzz.h"
#include "os/file.h"
#include "unit.h"

static void replay(const char *name, int (*target)(const uint8_t *data, size_t size))
{
	const struct strbuf folder = strbuf("tests/fuzz/corpus/%s", name);
	AUTO(strings_free) string_list files = { 0 };
	struct error err = { 0 };

	assert_int_equal(directory_list(folder.text, &files, &err), 0);
	assert_true(files.count > 0);
	list_each (file, &files) {
		AUTO(text_free) struct text input = { 0 };

		assert_int_equal(file_read(strbuf("%s/%s", folder.text, *file).text, 1 << 20, &input, &err),
				 0);
		assert_int_equal(target((const uint8_t *)text_string(&input), input.length), 0);
	}
}

#define DEFINE_TEST(name)                                                                                    \
	static void replay_##name(UNUSED void **state)                                                       \
	{                                                                                                    \
		replay(#name, fuzz_##name);                                                                  \
	}
#define LIST_TEST(name) cmocka_unit_test(replay_##name),

FUZZ_TARGETS(DEFINE_TEST)

int main(void)
{
	const struct CMUnitTest tests[] = { FUZZ_TARGETS(LIST_TEST) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
