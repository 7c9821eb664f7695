/* Reading mdadm.conf, and the questions that it answers. */
#include "config/mdadm_conf.h"

#include "random.h"
#include "unit.h"

#define A "3aaa0122:29827cfa:5331ad66:ca767371"
#define B "b23f3c6d:aec43a9f:fd65db85:369432df"
#define CONF AUTO(mdadm_conf_free) struct mdadm_conf

static struct mdadm_conf parse(const char *text)
{
	struct mdadm_conf conf = { 0 };

	mdadm_conf_parse(&conf, "f", text, strlen(text));
	return conf;
}

static struct super super_of(const char *uuid, const char *name)
{
	struct super super = { .version = SUPER_1_2 };

	assert_true(uuid_parse(uuid, &super.uuid));
	STRING_SET(super.name, name);
	return super;
}

static enum conf_match match(const char *text, const struct super *super, const char *path)
{
	CONF conf = parse(text);

	return mdadm_conf_match(&conf, &(struct conf_member){ .super = super, .path = path }, NULL);
}

static void every_spelling_gives_the_same_array(UNUSED void **state)
{
	static const char *const texts[] = {
		"ARRAY /dev/md/data UUID=" A " spares=1\n",
		"ARRAY /dev/md/data UUID=" A " spares=1",
		"arr data uuid=3AAA0122-2982-7CFA-5331-AD66CA767371 SPARES=1\n",
		"ARRAY data UUID=3aaa0122.29827cfa.5331ad66.ca767371 spares=1 # the big one\n",
		"ARRAY\t'/dev/md/data'\tUUID=\"3aaa0122 29827cfa 5331ad66 ca767371\"\tspares=1\n",
		"ARRAY data # name\n\n# between\n  UUID=" A "\n\tspares=1\n",
		"# top\r\nARRAY /dev/md/data spares=1\r\n UUID=" A "\r\n",
		"# top\rARRAY /dev/md/data spares=1\r UUID=" A "\r",
		"\xef\xbb\xbf# top\nARRAY data UUID=" A " spares=1\n",
		"ARRAY\xc2\xa0/dev/md/data\xc2\xa0UUID=" A " spares=1\n",
		"   ARRAY UUID=" A " spares=1 data   \n",
	};

	array_each (text, texts) {
		CONF conf = parse(*text);

		assert_int_equal(conf.problems.count, 0);
		assert_int_equal(conf.arrays.count, 1);
		assert_string_equal(conf.arrays.items[0].path, "/dev/md/data");
		assert_string_equal(uuid_text(&conf.arrays.items[0].uuid).text, A);
		assert_int_equal(conf.arrays.items[0].spares, 1);
	}
}

static void settings_are_read(UNUSED void **state)
{
	CONF conf = parse(
		"MAIL a@x, b@x\nMAILADDR c@x\nMAILF RAID  watch <r@x>\nPRO /bin/tell\n"
		"HOME <ignore> box\nMONITORDELAY 30\nDEVICES /dev/sd* PARTITIONS\n"
		"CREATE owner=root group=disk mode=0660 auto=yes metadata=1.0 names=yes bbl=no symlinks=no\n"
		"PART-POLICY domain=d path=pci-* type=disk action=spare\n"
		"SYSFS name=/dev/md/r sync_speed_max=1000\n");

	assert_int_equal(conf.problems.count, 0);
	assert_int_equal(conf.mail_addresses.count, 3);
	assert_string_equal(conf.mail_addresses.items[0], "a@x");
	assert_string_equal(conf.mail_from, "RAID watch <r@x>");
	assert_string_equal(conf.program, "/bin/tell");
	assert_string_equal(mdadm_conf_homehost(&conf, NULL, "system"), "box");
	assert_true(conf.ignore_homehost);
	assert_int_equal(conf.monitor_delay, 30);
	assert_true(mdadm_conf_allows_device(&conf, "/dev/vda", NULL));
	assert_int_equal(conf.create.mode, 0660);
	assert_int_equal(conf.create.version, SUPER_1_0);
	assert_true(conf.create.names && conf.create.no_bad_block_log && conf.create.no_symlinks);
	assert_true(conf.policies.items[0].for_partitions);
	assert_int_equal(conf.policies.items[0].action, CONF_ACTION_SPARE);
	assert_string_equal(conf.sysfs.items[0].attributes.items[0].value, "1000");
}

static void a_wrong_line_is_named_and_the_rest_counts(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "ARRY /dev/md1 UUID=" B, "'ARRY' is not a keyword" },
		{ "UUID=" B, "indent it" },
		{ "INACTIVE-ARRAY /dev/md1 UUID=" B, "make it ARRAY" },
		{ "ARRAY /dev/md1 UUID=b23f", "32 hex digits" },
		{ "ARRAY /dev/md1 level=raid1", "has no UUID=" },
		{ "ARRAY /dev/sda UUID=" B, "not an array's name" },
		{ "ARRAY /dev/md/../x UUID=" B, "not an array's name" },
		{ "ARRAY md1 colour=red UUID=" B, "'colour=red' is not a tag" },
		{ "ARRAY md1 spares=-1 UUID=" B, "whole number" },
		{ "ARRAY md1 name='open", "not closed" },
		{ "PROGRAM /bin/tell --loudly", "'--loudly' is ignored" },
		{ "MAILADDR", "nothing after it" },
		{ "DEVICE sda", "full path" },
		{ "AUTO 1.x", "+ or -" },
		{ "POLICY pth=pci-* action=spare", "whole line is ignored" },
		{ "SYSFS name=a ../../x=1", "outside" },
		{ "\x1b[2J x", "\\x1b" },
	};

	array_each (wrong, cases) {
		CONF conf = parse(strbuf("# top\n%s\nARRAY md0 UUID=" A "\n", (*wrong)[0]).text);
		AUTO_FREE char *text =
			conf.problems.count ? conf_problem_text(conf.problems.items) : xstrdup("");

		if (!after_prefix(text, "f:2: ") || !strstr(text, (*wrong)[1]))
			fail_msg("%s gave \"%s\"", (*wrong)[0], text);
		assert_non_null(mdadm_conf_find(&conf, A));
		assert_int_equal(conf.policies.count, 0);
	}
}

static void an_indented_keyword_starts_a_line(UNUSED void **state)
{
	CONF conf = parse("AUTO +1.x\n homehost -all\n  ARRAY md0 UUID=" A "\n  ARRAY md1 UUID=" B "\n");

	assert_int_equal(conf.auto_rules.count, 3);
	assert_int_equal(conf.arrays.count, 2);
	assert_int_equal(conf.problems.count, 2);
}

static void repeats_merge_and_conflicts_stay_local(UNUSED void **state)
{
	CONF twice = parse("ARRAY /dev/md/0 UUID=" A "\nARRAY /dev/md0 metadata=1.2 spares=2 UUID=" A "\n");
	CONF renamed = parse("ARRAY a UUID=" A "\nARRAY b UUID=" B "\nARRAY c UUID=" A "\n");
	CONF remade = parse("ARRAY a UUID=" A "\nARRAY a UUID=" B "\n");

	assert_int_equal(twice.arrays.count, 1);
	assert_int_equal(twice.arrays.items[0].spares, 2);
	assert_true(twice.problems.items[0].harmless);

	assert_string_equal(mdadm_conf_find(&renamed, A)->path, "/dev/md/a");
	assert_true(mdadm_conf_find(&renamed, A)->conflicted);
	assert_false(mdadm_conf_find(&renamed, B)->conflicted);
	assert_false(renamed.problems.items[0].harmless);

	assert_true(mdadm_conf_find(&remade, B)->conflicted);
}

static void members_are_matched(UNUSED void **state)
{
	const struct super super = super_of(A, "box:data");

	assert_int_equal(match("ARRAY x UUID=" A " name=old:name", &super, "/dev/sda"), CONF_MATCH_ONE);
	assert_int_equal(match("ARRAY x UUID=" B " name=box:data", &super, "/dev/sda"), CONF_MATCH_NONE);
	assert_int_equal(match("ARRAY x name=data", &super, "/dev/sda"), CONF_MATCH_ONE);
	assert_int_equal(match("ARRAY x name=other:data", &super, "/dev/sda"), CONF_MATCH_NONE);
	assert_int_equal(match("ARRAY x metadata=01.02 UUID=" A, &super, "/dev/sda"), CONF_MATCH_ONE);
	assert_int_equal(match("ARRAY x metadata=0.90 UUID=" A, &super, "/dev/sda"), CONF_MATCH_NONE);
	assert_int_equal(match("ARRAY x super-minor=0", &super, "/dev/sda"), CONF_MATCH_NONE);
	assert_int_equal(match("ARRAY x devices=/dev/sdx,/dev/sd[ab]", &super, "/dev/sda"), CONF_MATCH_ONE);
	assert_int_equal(match("ARRAY x devices=/dev/sd*", &super, NULL), CONF_MATCH_NONE);
	assert_int_equal(match("ARRAY x devices=/dev/sdb UUID=" A, &super, "/dev/sda"), CONF_MATCH_NONE);
	assert_int_equal(match("ARRAY <ignore> UUID=" A, &super, "/dev/sda"), CONF_MATCH_IGNORED);
	assert_int_equal(match("ARRAY x name=data\nARRAY y devices=/dev/sda", &super, "/dev/sda"),
			 CONF_MATCH_AMBIGUOUS);
	assert_int_equal(match("ARRAY x name=data\nARRAY y UUID=" A, &super, "/dev/sda"), CONF_MATCH_ONE);
}

static void auto_takes_the_first_match(UNUSED void **state)
{
	const struct super super = super_of(A, "box:data");
	CONF local = parse("AUTO +imsm homehost -all\nAUTO +all\n");
	CONF old = parse("AUTO -0.90\n");
	CONF ignoring = parse("HOMEHOST <ignore>\n");
	CONF claiming = parse("HOMEHOST <ignore>\nARRAY data UUID=" B);

	assert_true(mdadm_conf_allows_auto(&local, &super, "box"));
	assert_false(mdadm_conf_allows_auto(&local, &super, "bo"));
	assert_false(mdadm_conf_allows_auto(&local, &super, NULL));
	assert_true(mdadm_conf_allows_auto(&old, &super, NULL));
	assert_true(mdadm_conf_names_as_local(&ignoring, &super, NULL, "other"));
	assert_false(mdadm_conf_names_as_local(&claiming, &super, NULL, "other"));
	assert_null(mdadm_conf_homehost(&old, "<none>", "box"));
}

static void a_copy_that_lags_is_noticed(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "# note\nMAILADDR x\nARRAY /dev/md/0 UUID=" A "\nARRAY b UUID=" B, "" },
		{ "ARRAY b UUID=" B, "it does not list /dev/md0" },
		{ "ARRAY /dev/md1 UUID=" A, "it has another name for /dev/md0" },
		{ "ARRAY <ignore> UUID=" A, "it ignores /dev/md0" },
		{ "AUTO -all\nARRAY /dev/md0 UUID=" A, "its AUTO line differs" },
		{ "DEVICE /dev/sda\nARRAY /dev/md0 UUID=" A, "its DEVICE lines differ" },
	};
	CONF conf = parse("ARRAY /dev/md0 UUID=" A);

	array_each (pair, cases) {
		CONF copy = parse((*pair)[0]);

		assert_string_equal(mdadm_conf_lag(&conf, &copy).text, (*pair)[1]);
	}
}

static void limits_are_reported(UNUSED void **state)
{
	AUTO(text_free) struct text text = { 0 };
	CONF wide = { 0 };

	for (unsigned i = 0; i < CONF_MAX_ARRAYS + 500; i++)
		text_addf(&text, "ARRAY UUID=%032x\n", i);

	CONF many = parse(text_string(&text));

	assert_int_equal(many.arrays.count, CONF_MAX_ARRAYS);
	assert_int_equal(many.problems.count, CONF_MAX_PROBLEMS + 1);
	text_addf(&text, "%*s", (int)CONF_MAX_BYTES, "");

	CONF large = parse(text_string(&text));

	assert_int_equal(large.arrays.count, 0);
	assert_non_null(strstr(large.problems.items[0].message, "limit"));
	mdadm_conf_parse(&wide, "f", "A\0R\0R\0", 6);
	assert_non_null(strstr(wide.problems.items[0].message, "UTF-16"));
}

static void any_bytes_are_survived(UNUSED void **state)
{
	static const char sample[] =
		"DEVICE /dev/sd*\nARRAY md0 name='a b' UUID=" A "\n  devices=/dev/a,/dev/b\n"
		"POLICY domain=d action=spare\nSYSFS name=a b=c\nAUTO +1.x\nMAILFROM a b\n";
	static const char odd[] = "\n\r\t '\"#=,/\xff\xc2";
	struct random random = random_start(1);

	for (int round = 0; round < 5000; round++) {
		const size_t length = random_below(&random, sizeof(sample));
		AUTO_FREE char *text = xmemdup(sample, length + 1);
		CONF conf = { 0 };

		for (int i = 0; i < 4; i++)
			text[random_between(&random, 0, length)] = odd[random_below(&random, sizeof(odd))];
		mdadm_conf_parse(&conf, "f", text, length + 1);
		list_each (problem, &conf.problems)
			assert_null(strpbrk(problem->message, "\n\r\xff"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_gives_the_same_array),
		cmocka_unit_test(settings_are_read),
		cmocka_unit_test(a_wrong_line_is_named_and_the_rest_counts),
		cmocka_unit_test(an_indented_keyword_starts_a_line),
		cmocka_unit_test(repeats_merge_and_conflicts_stay_local),
		cmocka_unit_test(members_are_matched),
		cmocka_unit_test(auto_takes_the_first_match),
		cmocka_unit_test(a_copy_that_lags_is_noticed),
		cmocka_unit_test(limits_are_reported),
		cmocka_unit_test(any_bytes_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
