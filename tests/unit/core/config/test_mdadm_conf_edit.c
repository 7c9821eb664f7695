/* Recording arrays in mdadm.conf. */
#include "config/mdadm_conf_edit.h"

#include "unit.h"

#define A "3aaa0122:29827cfa:5331ad66:ca767371"
#define B "b23f3c6d:aec43a9f:fd65db85:369432df"
#define NEW_LINE "ARRAY /dev/md/data metadata=1.2 UUID=" A "\n"

static struct conf_wanted wanted_at(const char *path, const char *uuid)
{
	struct conf_wanted wanted = {
		.path = path, .version = SUPER_1_2, .has_spares = true, .name = "box:data"
	};

	assert_true(uuid_parse(uuid, &wanted.uuid));
	return wanted;
}

/* Also asserts that a second save changes nothing. */
static void assert_edit(const char *before, const struct conf_wanted *wanted, size_t count, const char *after)
{
	AUTO(conf_edit_free) struct conf_edit first = { 0 };
	AUTO(conf_edit_free) struct conf_edit second = { 0 };
	struct error err;

	assert_int_equal(mdadm_conf_edit(before, strlen(before), wanted, count, &first, &err), 0);
	assert_string_equal(text_string(&first.text), after);
	assert_int_equal(first.changes.count == 0, streq(before, after));
	assert_int_equal(mdadm_conf_edit(after, strlen(after), wanted, count, &second, &err), 0);
	assert_string_equal(text_string(&second.text), after);
	assert_int_equal(second.changes.count, 0);
}

static void only_what_must_change_does(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "", NEW_LINE },
		{ "# mine\r\nMAILADDR root", "# mine\r\nMAILADDR root\n" NEW_LINE },
		{ "arr md3 uuid=" A " spare-group=g # x\n", "arr md3 uuid=" A " spare-group=g # x\n" },
		{ "ARRAY <ignore> UUID=" A "\n", "ARRAY <ignore> UUID=" A "\n" },
		{ "ARRAY md3 level=raid1 num-devices=2 name=old:x UUID=" A " spares=1 # x\n",
		  "ARRAY md3 UUID=" A " # x\n" },
		{ "ARRAY md3\n  level=1 UUID=" A "\n", "ARRAY md3\n   UUID=" A "\n" },
		{ "ARRAY data devices=/dev/sda,/dev/sdb\n", "ARRAY data UUID=" A "\n" },
		{ "ARRAY data UUID=3aaa\n", "ARRAY data UUID=" A "\n" },
		{ "ARRAY md3 name=data\n", "ARRAY md3 UUID=" A " name=data\n" },
		{ "ARRAY devices=/dev/mapper/* UUID=" A, "ARRAY /dev/md/data devices=/dev/mapper/* UUID=" A },
		{ NEW_LINE NEW_LINE, NEW_LINE "# " NEW_LINE },
		{ "ARRAY data\n# x\n UUID=" B "\nAUTO -all\n",
		  "# ARRAY data\n# x\n # UUID=" B "\nAUTO -all\n" NEW_LINE },
	};
	const struct conf_wanted wanted = wanted_at("/dev/md/data", A);

	array_each (pair, cases)
		assert_edit((*pair)[0], &wanted, 1, (*pair)[1]);
}

static void an_array_that_lost_its_name_keeps_a_line(UNUSED void **state)
{
	const struct conf_wanted wanted[] = { wanted_at("/dev/md/data_0", B), wanted_at("/dev/md/data", A) };

	assert_edit("ARRAY data UUID=" B "\n", wanted, 2, "ARRAY /dev/md/data_0 UUID=" B "\n" NEW_LINE);
	assert_edit("ARRAY data UUID=" B "\n" NEW_LINE, wanted, 2,
		    "ARRAY /dev/md/data_0 UUID=" B "\n" NEW_LINE);
}

static void spares_are_kept_unless_known(UNUSED void **state)
{
	struct conf_wanted wanted = wanted_at("/dev/md0", A);

	wanted.spares = 2;
	assert_edit("ARRAY md0 UUID=" A " spares=1\n", &wanted, 1, "ARRAY md0 spares=2 UUID=" A "\n");
	wanted.has_spares = false;
	assert_edit("ARRAY md0 UUID=" A " spares=1\n", &wanted, 1, "ARRAY md0 UUID=" A " spares=1\n");
}

static void odd_names_are_read_back(UNUSED void **state)
{
	static const char *const paths[] = { "/dev/md/a b", "/dev/md/it's", "/dev/md/\"q\" 'r'",
					     "/dev/md/a=b#c", "/dev/md/x\xc2\xa0y" };
	struct error err;

	array_each (path, paths) {
		AUTO(conf_edit_free) struct conf_edit edit = { 0 };
		AUTO(mdadm_conf_free) struct mdadm_conf conf = { 0 };
		const struct conf_wanted wanted = wanted_at(*path, A);

		assert_int_equal(mdadm_conf_edit("", 0, &wanted, 1, &edit, &err), 0);
		mdadm_conf_parse(&conf, "f", text_string(&edit.text), edit.text.length);
		assert_int_equal(conf.problems.count, 0);
		assert_string_equal(conf.arrays.items[0].path, *path);
	}
}

static void what_cannot_be_written_is_refused(UNUSED void **state)
{
	AUTO(conf_edit_free) struct conf_edit broken = { 0 };
	AUTO(conf_edit_free) struct conf_edit wide = { 0 };
	const struct conf_wanted two_lines = wanted_at("/dev/md/a\nPROGRAM x", A),
				 plain = wanted_at("/dev/md0", A);
	struct error err;

	assert_int_equal(mdadm_conf_edit("", 0, &two_lines, 1, &broken, &err), -EPERM);
	assert_int_equal(mdadm_conf_edit("#\0 \0", 4, &plain, 1, &wide, &err), -EPERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_must_change_does),
		cmocka_unit_test(an_array_that_lost_its_name_keeps_a_line),
		cmocka_unit_test(spares_are_kept_unless_known),
		cmocka_unit_test(odd_names_are_read_back),
		cmocka_unit_test(what_cannot_be_written_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
