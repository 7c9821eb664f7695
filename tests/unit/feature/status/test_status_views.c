/* The line for Nagios, and the screen of top. */
#include "base/units.h"
#include "stage.h"
#include "status/view_nagios.h"
#include "status/view_top.h"
#include "unit.h"

static struct array *add_array(array_list *arrays, const char *name, enum level level, size_t count,
			       unsigned mask)
{
	AUTO(devices_free) device_list devices = stage_members(level, 0, count);
	struct array *array = list_add(arrays);

	*array = stage_array(&devices, mask);
	STRING_SET(array->name, name);
	return array;
}

/* It takes the arrays over. */
static struct strbuf nagios_line(array_list *arrays, int exit_code)
{
	AUTO(report_free) struct report report = report_build(arrays);
	AUTO(text_free) struct text out = { 0 };

	assert_int_equal(show_nagios(&out, &report), exit_code);
	assert_ptr_equal(strchr(out.data, '\n'), out.data + out.length - 1);
	assert_ptr_equal(strchr(out.data, '|'), strrchr(out.data, '|'));
	return strbuf("%s", out.data);
}

static void nagios_is_content_with_sound_arrays_or_none(UNUSED void **state)
{
	array_list arrays = { 0 };

	assert_string_equal(nagios_line(&arrays, 0).text, "RAID OK - no arrays | arrays=0;;;0\n");
	add_array(&arrays, "data", LEVEL_RAID6, 4, 0xf)->sync =
		(struct sync){ .action = SYNC_CHECK, .done_sectors = 1, .total_sectors = 4 };
	add_array(&arrays, "fast", LEVEL_RAID0, 2, 3);
	assert_string_equal(nagios_line(&arrays, 0).text,
			    "RAID OK - data ok, check 25.0%; fast ok | arrays=2;;;0 "
			    "'data_redundancy'=2;;;0 'fast_redundancy'=0;;;0\n");
}

static void nagios_is_critical_once_no_redundancy_is_left(UNUSED void **state)
{
	static const struct {
		enum level level;
		unsigned mask;
		bool has_slow_disk;
		int exit_code;
		const char *start;
	} cases[] = {
		{ LEVEL_RAID6, 0xf, true, 1, "RAID WARNING - data warning (/dev/sda (serial S0) is slow" },
		{ LEVEL_RAID0, 0xf, true, 1, "RAID WARNING - data warning (" },
		{ LEVEL_RAID6, 0x7, false, 1, "RAID WARNING - data degraded (" },
		{ LEVEL_RAID6, 0x3, false, 2, "RAID CRITICAL - data degraded (" },
		{ LEVEL_RAID6, 0x1, false, 2, "RAID CRITICAL - data failed (" },
	};

	array_each (one, cases) {
		array_list arrays = { 0 };

		add_array(&arrays, "first", LEVEL_RAID1, 2, 3);
		add_array(&arrays, "data", one->level, 4, one->mask)->members.items[0].slowness.is_slow =
			one->has_slow_disk;

		const struct strbuf line = nagios_line(&arrays, one->exit_code);

		if (!after_prefix(line.text, one->start))
			fail_msg("%s", line.text);
	}
}

static void no_name_or_message_breaks_the_line_for_nagios(UNUSED void **state)
{
	AUTO(text_free) struct text out = { 0 };
	array_list arrays = { 0 };

	add_array(&arrays, "a|b\n'c=d", LEVEL_RAID1, 2, 3);
	assert_non_null(strstr(nagios_line(&arrays, 0).text, "_c_d_redundancy'=1;"));
	assert_int_equal(show_nagios_failure(&out, "no array a|b\nTry this."), 3);
	assert_string_equal(out.data, "RAID UNKNOWN - no array a_b\n");
}

static struct activity busy(uint64_t iops, uint64_t latency_ms)
{
	struct activity activity = {
		.window = { { iops, iops },
			    { 256 * iops, 8 * iops },
			    { latency_ms * iops, latency_ms * iops },
			    1000 },
		.window_ms = 1000,
	};

	array_each (rate, activity.history)
		*rate = iops * (uint64_t)(rate - activity.history);
	return activity;
}

/* Ten arrays of 24. The first has a long name and an outlier, the second a check, the third a dead disk. */
static struct top top_of_240(void)
{
	array_list arrays = { 0 };
	struct top top = { 0 };

	for (size_t i = 0; i < 10; i++) {
		const char *name = i ? "data" : "größer-als-jede-spalte-der-anzeige";
		const struct array *array = add_array(&arrays, name, LEVEL_RAID6, 24, 0xffffff);

		list_each (member, &array->members)
			STRING_SET(member->disk.name,
				   strbuf("nvme%zun1", 24 * i + (size_t)member->slot).text);
	}
	arrays.items[1].sync =
		(struct sync){ SYNC_CHECK, SYNC_RUNNING, 1000, SECTORS(16384 * GIB), 123 * MIB };
	arrays.items[2].members.items[0].state = MEMBER_FAULTY;
	top.report = report_build(&arrays);
	list_each (entry, &top.report.arrays) {
		struct top_array *each = list_add(&top.arrays);

		*each = (struct top_array){ entry, busy(2400000, 1), { 0 }, 32768, 32768 };
		for (size_t i = 0; i < entry->array.members.count; i++)
			*list_add(&each->members) = busy(100000, 8);
	}
	top.arrays.items[0].members.items[7] = busy(20, 30000);
	top.arrays.items[0].members.items[7].is_outlier = true;
	return top;
}

/* top_free() would link libudev, which the cross build lacks. */
static void staged_top_free(struct top *top)
{
	list_each (each, &top->arrays)
		list_clear(&each->members);
	list_clear(&top->arrays);
	report_free(&top->report);
}

static size_t characters(const char *line)
{
	size_t count = 0;

	for (; *line; line++)
		count += ((uint8_t)*line & 0xc0) != 0x80;
	return count;
}

static void assert_fits(const struct top *top, const struct style *style, bool all_members)
{
	AUTO(text_free) struct text out = { 0 };
	size_t members = 0, marks = 0;

	show_top(&out, style, top, all_members);
	for (char *rest = out.data, *line; (line = strsep(&rest, "\n"));) {
		if (characters(line) > style->width)
			fail_msg("wider than %u columns: %s", style->width, line);
		members += after_prefix(line, "  nvme") != NULL;
		if (strstr(line, "< slow")) {
			assert_non_null(after_prefix(line, "  nvme7n1 "));
			marks++;
		}
	}
	assert_int_equal(members, all_members ? 240 : 2);
	assert_int_equal(marks, 1);
}

static void top_fits_240_members_into_the_terminal_and_marks_the_outlier(UNUSED void **state)
{
	/* Besides the usual widths, those at which a column comes or goes. */
	static const unsigned widths[] = { 40, 80, 200, 43, 44, 51, 52, 58, 59, 65, 66, 99, 100 };
	AUTO(staged_top_free) struct top top = top_of_240();

	array_each (width, widths) {
		assert_fits(&top, &(struct style){ .width = *width, .unicode = true }, true);
		assert_fits(&top, &(struct style){ .width = *width }, false);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nagios_is_content_with_sound_arrays_or_none),
		cmocka_unit_test(nagios_is_critical_once_no_redundancy_is_left),
		cmocka_unit_test(no_name_or_message_breaks_the_line_for_nagios),
		cmocka_unit_test(top_fits_240_members_into_the_terminal_and_marks_the_outlier),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
