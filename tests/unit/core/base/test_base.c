#include "base/error.h"
#include "base/index.h"
#include "base/units.h"
#include "base/uuid.h"
#include "random.h"
#include "unit.h"

#include <sys/sysmacros.h>

static void sizes_are_read_as_people_write_them(UNUSED void **state)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} good[] = { { "512K", 512 * KIB }, { " 1.5 GiB ", 1536 * MIB }, { "8s", 4096 }, { "100B", 100 },
		     { "7", 7 * KIB },      { "18tb", 18 * TIB } };
	static const char *const bad[] = { "",    "K",    "-1",     "1X",
					   "1K2", "0x10", "16384P", "99999999999999999999" };
	uint64_t bytes;

	array_each (row, good) {
		assert_true(size_parse(row->text, KIB, &bytes));
		assert_int_equal(bytes, row->bytes);
	}
	array_each (text, bad)
		assert_false(size_parse(*text, KIB, &bytes));
}

static void a_printed_size_or_duration_reads_back_nearly(UNUSED void **state)
{
	struct random random = random_start(1);

	assert_string_equal(size_text(1536 * MIB).text, "1.5 GiB");
	assert_string_equal(size_text(UINT64_MAX).text, "16.0 EiB");
	assert_string_equal(duration_text(2 * HOUR + 5 * MINUTE + 9).text, "2 h 5 min");
	for (int round = 0; round < 5000; round++) {
		const uint64_t value = random_extreme(&random) >> 5;
		uint64_t seen;

		assert_true(size_parse(size_text(value).text, 1, &seen));
		assert_in_range(seen, value - value / 16, value + value / 16);
		assert_true(duration_parse(duration_text(value).text, &seen));
		assert_in_range(seen, value - value / 24, value);
	}
}

static void durations_need_their_units(UNUSED void **state)
{
	uint64_t seconds;

	assert_true(duration_parse("1h30m", &seconds) && seconds == 90 * MINUTE);
	assert_true(duration_parse("2 weeks", &seconds) && seconds == 2 * WEEK);
	assert_true(duration_parse("90", &seconds) && seconds == 90);
	assert_false(duration_parse("1h30", &seconds) || duration_parse("", &seconds) ||
		     duration_parse("soon", &seconds));
}

static void numbers_are_digits_that_fit(UNUSED void **state)
{
	uint64_t wide;
	uint32_t narrow;

	assert_true(parse_u64("18446744073709551615", &wide) && wide == UINT64_MAX);
	assert_false(parse_u64("18446744073709551616", &wide) || parse_u64("", &wide) ||
		     parse_u64("+1", &wide));
	assert_false(parse_u32("4294967296", &narrow));
}

static void uuids_read_back_in_any_spelling(UNUSED void **state)
{
	struct uuid uuid, swapped;

	assert_true(uuid_parse("0123ABCD-4567-89ab-cdef-001122334455", &uuid));
	assert_string_equal(uuid_text(&uuid).text, "0123abcd:456789ab:cdef0011:22334455");
	swapped = uuid_swap_words(&uuid);
	assert_string_equal(uuid_text(&swapped).text, "cdab2301:ab896745:1100efcd:55443322");
	assert_false(uuid_parse("0123abcd", &uuid) ||
		     uuid_parse("0123abcd:456789ab:cdef0011:223344556", &uuid));
	assert_false(uuid_is_null(&uuid));
}

static void a_strangers_text_stays_text(UNUSED void **state)
{
	struct random random = random_start(2);

	assert_string_equal(printable("d\xc3\xa9j\x1b[2J\n\xff").text, "d\xc3\xa9j\\x1b[2J\\x0a\\xff");
	assert_string_equal(shell_word("/dev/md0").text, "/dev/md0");
	assert_string_equal(shell_word("it's $HOME").text, "'it'\\''s $HOME'");
	assert_string_equal(shell_word("a\nb").text, "$'a\\x0ab'");
	assert_string_equal(shell_word("").text, "''");
	for (int round = 0; round < 3000; round++) {
		AUTO(text_free) struct text once = { 0 };
		AUTO(text_free) struct text twice = { 0 };
		char noise[33] = { 0 };

		random_bytes(&random, noise, 32);

		const struct strbuf shown = printable(noise);

		for (const char *c = shown.text; *c; c++)
			assert_true((uint8_t)*c >= ' ' && *c != 0x7f);
		text_add_utf8(&once, noise);
		text_add_utf8(&twice, text_string(&once));
		assert_string_equal(text_string(&once), text_string(&twice));
	}
}

static void lists_split_sort_and_join(UNUSED void **state)
{
	AUTO(strings_free) string_list list = { 0 };
	AUTO_FREE char *joined = NULL;
	char small[4];

	strings_split(&list, " sda10,sda2,, sdb sda1 x y", ", ");
	strings_sort(&list);
	free(list.items[3]);
	list_remove(&list, 3);
	joined = strings_join(&list, "|");
	assert_string_equal(joined, "sda1|sda2|sda10|x|y");
	assert_false(STRING_SET(small, "four"));
	assert_string_equal(small, "fou");
}

static void errors_carry_kind_cause_and_hint(UNUSED void **state)
{
	struct error err;

	assert_int_equal(error_errno(&err, EACCES, "cannot open %s", "x"), -EACCES);
	assert_non_null(strstr(err.hint, "root"));
	assert_true(error_refuse(&err, "holds-data", "it holds %s", "ext4") < 0);
	assert_string_equal(err.hint, "");
	error_add_prefix(&err, "sda");
	error_add_line(&err, "label %d", 1);
	assert_string_equal(err.message, "sda: it holds ext4\n  label 1");
	assert_int_equal(err.kind, ERROR_REFUSED);
	assert_int_equal(error_errno(&err, -EBUSY, "%s", err.message), -EBUSY);
	assert_int_equal(err.kind, ERROR_BUSY);
}

static void the_stored_hash_is_fnv_1a(UNUSED void **state)
{
	assert_int_equal(hash_of("foobar", 6), UINT64_C(0x85944171f73967e8));
}

static void a_text_that_is_cut_says_so(UNUSED void **state)
{
	char text[2 * sizeof(struct strbuf)] = { 0 };

	memset(text, 'x', sizeof(text) - 1);
	assert_true(has_suffix(strbuf("%s", text).text, "x..."));
	assert_non_null(strstr(printable(text).text, "x..."));
	assert_non_null(strstr(shell_word(text).text, "x..."));
	assert_string_equal(strbuf("%.3s", text).text, "xxx");
}

/* Few keys, so that many items share one; 0 stands for an item that has none yet. */
static void an_index_finds_what_a_search_of_the_list_finds(UNUSED void **state)
{
	AUTO(index_free) struct index index = { 0 };
	LIST(uint64_t) keys = { 0 };

	for (uint32_t step = 0; step < 3000; step++) {
		const uint64_t draw = hash_of(&step, sizeof(step)) >> 16, key = draw % 61;
		const size_t position = keys.count ? (size_t)(draw >> 8) % keys.count : 0;

		if (keys.count && step % 3 == 0) {
			const size_t gone = step % 2 ? position : keys.count - 1;

			list_remove(&keys, gone);
			index_remove(&index, gone);
		} else if (keys.count && key && !keys.items[position]) {
			index_add(&index, position, keys.items[position] = key);
		} else if ((*list_add(&keys) = step % 5 ? key : 0)) {
			index_add(&index, keys.count - 1, key);
		}

		const uint64_t sought = 1 + step % 60;
		size_t count = 0;

		index_each (item, &keys, &index, sought)
			count++;
		assert_int_equal(count, list_sum(size_t, item, &keys, *item == sought));
		assert_ptr_equal(index_find(item, &keys, &index, sought, true),
				 list_find(item, &keys, *item == sought));
	}
	list_clear(&keys);
}

static void a_device_number_has_two_parts(UNUSED void **state)
{
	static const char *const wrong[] = { "", "8", "8:", ":1", "8:1:2", "8:x", "4294967296:0" };
	dev_t number = 0;

	assert_true(parse_device_number("259:1048575", &number));
	array_each (text, wrong)
		assert_false(parse_device_number(*text, &number));
	assert_true(number == makedev(259, 1048575));
}

static void one_odd_byte_is_noticed_anywhere(UNUSED void **state)
{
	uint8_t bytes[4] = { 0 };

	assert_true(bytes_are_all(bytes, sizeof(bytes), 0));
	assert_false(bytes_are_all(bytes, sizeof(bytes), 0xff));
	array_each (byte, bytes) {
		*byte = 1;
		assert_false(bytes_are_all(bytes, sizeof(bytes), 0));
		*byte = 0;
	}
}

static void removing_items_keeps_the_order_of_the_rest(UNUSED void **state)
{
	LIST(int) numbers = { 0 };

	for (int i = 0; i < 7; i++)
		*list_add(&numbers) = i;
	list_remove_if(number, &numbers, *number % 3 != 2);
	assert_int_equal(numbers.count, 2);
	assert_memory_equal(numbers.items, ((int[]){ 2, 5 }), 2 * sizeof(int));
	list_clear(&numbers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_text_that_is_cut_says_so),
		cmocka_unit_test(sizes_are_read_as_people_write_them),
		cmocka_unit_test(a_printed_size_or_duration_reads_back_nearly),
		cmocka_unit_test(durations_need_their_units),
		cmocka_unit_test(numbers_are_digits_that_fit),
		cmocka_unit_test(uuids_read_back_in_any_spelling),
		cmocka_unit_test(a_strangers_text_stays_text),
		cmocka_unit_test(lists_split_sort_and_join),
		cmocka_unit_test(an_index_finds_what_a_search_of_the_list_finds),
		cmocka_unit_test(errors_carry_kind_cause_and_hint),
		cmocka_unit_test(the_stored_hash_is_fnv_1a),
		cmocka_unit_test(a_device_number_has_two_parts),
		cmocka_unit_test(one_odd_byte_is_noticed_anywhere),
		cmocka_unit_test(removing_items_keeps_the_order_of_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
