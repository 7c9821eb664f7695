#include "unit.h"

#include "alert/config.h"
#include "base/units.h"
#include "block/smart.h"

struct sample_policy {
	uint64_t every;
};

static int parse_every(const char *value, void *policy, struct error *err)
{
	return setting_interval(value, &((struct sample_policy *)policy)->every, err);
}

static const struct sample_policy sample_defaults = { 7 };
static const struct settings_section sample_section = {
	.name = "sample",
	POLICY(sample_defaults),
	.keys = SETTING_KEYS({ .name = "every", .parse = parse_every, .per_array = true },
			     { .name = "only_here", .parse = parse_every }),
};
SETTINGS_SECTION(sample_section);

static struct settings parsed(const char *text)
{
	struct settings settings = { 0 };

	settings_parse(&settings, "f", text, strlen(text));
	settings_finish(&settings, &(struct error){ 0 });
	return settings;
}

static void spellings_of_one_file_agree(UNUSED void **state)
{
	static const char *const texts[] = {
		"[alert ops]\ntype = webhook\nurl = http://h/a#b;c\nseverity = critical\n",
		"\xef\xbb\xbf[alert ops]\r\ntype = webhook\r\nurl = http://h/a#b;c\r\nseverity = critical",
		"[alert ops]\rtype=webhook\rurl=http://h/a#b;c\rseverity\xc2\xa0=\xc2\xa0"
		"critical\r",
		"; x\n [ Alert  \"ops\" ] # y\n\tTYPE: Webhook ; z\n  url = 'http://h/a#b;c' # z\n  Severity "
		"= CRITICAL\n",
		"[alert ops]\ntype = mail\nurl = \"http://h/a#b;c\"\n[monitor]\n[alert ops]\ntype = "
		"webhook\nseverity = critical",
	};

	array_each (text, texts) {
		AUTO(settings_free) struct settings settings = parsed(*text);
		struct destination destination = { 0 };

		assert_int_equal(settings.problems.count, 0);
		assert_string_equal(settings.blocks.items[0].label, "ops");
		settings_apply(&settings.blocks.items[0], &alert_section, &destination);
		assert_int_equal(destination.transport, TRANSPORT_WEBHOOK);
		assert_int_equal(destination.severity, SEVERITY_CRITICAL);
		assert_string_equal(destination.url, "http://h/a#b;c");
	}
}

static void each_mistake_names_its_line(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "remind = 1d", "f:1: \"remind\" stands before the first [heading]" },
		{ "\n[alarm]\nx = 1",
		  "f:2: there is no section [alarm]; the sections are alert, array, monitor" },
		{ "[monitor\nremind = 1d", "f:1: a heading ends with ]" },
		{ "[monitor]\n\nremind", "f:3: expected KEY = VALUE" },
		{ "[monitor]\r\nremnid = 1d", "f:2: [monitor] has no key \"remnid\"; its keys are remind," },
		{ "[monitor]\nremind = soon", "f:2: remind = soon: expected a duration" },
		{ "[monitor]\nremind = # later", "f:2: remind has no value" },
		{ "[monitor x]", "f:1: [monitor] takes no name" },
		{ "[array]", "f:1: the heading needs the array's name" },
		{ "[array a]\nsample.only_here = 1d", "f:2: [array] has no key" },
		{ "#\n[alert a]", "f:2: this alert needs type" },
		{ "[alert a]\ntype = webhook", "f:1: type webhook needs either url or url_file" },
		{ "[alert a]\ntype = smtp\nurl = http://h\nto = x",
		  "f:1: type smtp needs a url that starts with smtp" },
		{ "[alert a]\ntype = webhook\nurl = file:///s3cret", "f:3: url = ...: expected an address" },
	};

	array_each (each, cases) {
		AUTO(settings_free) struct settings settings = parsed((*each)[0]);

		assert_true(settings.problems.count > 0);
		if (!after_prefix(settings.problems.items[0], (*each)[1]))
			fail_msg("%s", settings.problems.items[0]);
	}
}

static void an_array_overrides_by_name_or_uuid(UNUSED void **state)
{
	AUTO(settings_free)
	struct settings settings =
		parsed("[array data]\nsample.every = weekly\n[sample]\nevery = 1h\nbad line\n"
		       "[array 00000001-0000-0000-0000-000000000000]\nSample.Every = never\n");
	struct sample_policy policy;

	assert_int_equal(settings.problems.count, 1);
	settings_fill(&(struct settings){ 0 }, &sample_section, NULL, &policy);
	assert_int_equal(policy.every, 7);
	settings_fill(&settings, &sample_section, &(struct array){ .name = "other" }, &policy);
	assert_int_equal(policy.every, HOUR);
	settings_fill(&settings, &sample_section, &(struct array){ .name = "data" }, &policy);
	assert_int_equal(policy.every, WEEK);
	settings_fill(&settings, &sample_section, &(struct array){ .uuid.bytes[3] = 1 }, &policy);
	assert_int_equal(policy.every, 0);
}

static void long_lines_are_whole_or_refused(UNUSED void **state)
{
	AUTO_FREE char *fits = xasprintf("[monitor]\nheartbeat_url = http://h/%03000d", 1);
	AUTO_FREE char *too_long = xasprintf("[monitor]\nheartbeat_url = http://h/%05000d\nremind = 1h", 1);
	AUTO(settings_free) struct settings whole = parsed(fits);
	AUTO(settings_free) struct settings refused = parsed(too_long);
	struct monitor_policy policy;

	settings_fill(&whole, &monitor_section, NULL, &policy);
	assert_int_equal(strlen(policy.heartbeat_url), 3009);
	settings_fill(&refused, &monitor_section, NULL, &policy);
	assert_null(policy.heartbeat_url);
	assert_int_equal(policy.remind, HOUR);
	assert_string_equal(refused.problems.items[0], "f:2: the line is longer than 4000 bytes");
}

static void smartctl_is_understood(UNUSED void **state)
{
	struct smart smart;
	struct error err;

	assert_int_equal(
		smart_parse("{\"smart_status\":{\"passed\":false},\"nvme_smart_health_information_log\":"
			    "{\"percentage_used\":104,\"media_errors\":3}}",
			    &smart, &err),
		0);
	assert_string_equal(smart_worsening(NULL, &smart).text,
			    "it expects to fail, its rated life is used up, uncorrectable errors: 3");
	assert_string_equal(smart_worsening(&smart, &smart).text, "");
	assert_int_equal(
		smart_parse("{\"smartctl\":{\"messages\":[{\"string\":\"Device is in STANDBY mode\"}]}}",
			    &smart, &err),
		-EAGAIN);
	assert_int_equal(smart_parse("{\"smart_status\":[1]}", &smart, &err), -EOPNOTSUPP);
	assert_int_equal(smart_parse("smartctl 6.6", &smart, &err), -EIO);
}

static void heat_alone_is_no_failure(UNUSED void **state)
{
	static const struct {
		const char *status;
		int celsius;
		bool failing, too_hot;
	} cases[] = {
		{ "\"nvme\":{\"value\":2}", 83, false, true },
		{ "\"nvme\":{\"value\":2}", -8, false, false },
		{ "\"nvme\":{\"value\":6}", 83, true, true },
		{ "\"nvme\":{\"value\":1}", 83, true, false },
		{ "\"scsi\":{\"asc\":11,\"ascq\":1}", 68, false, true },
		{ "\"scsi\":{\"asc\":93,\"ascq\":1}", 45, true, false },
		{ "\"scsi\":{\"asc\":93,\"ascq\":1}", 68, true, true },
	};
	struct smart smart;
	struct error err;

	array_each (one, cases) {
		const struct strbuf report =
			strbuf("{\"smart_status\":{\"passed\":false,%s},\"temperature\":{\"current\":%d}}",
			       one->status, one->celsius);

		assert_int_equal(smart_parse(report.text, &smart, &err), 0);
		assert_int_equal(smart.failing, one->failing);
		assert_int_equal(smart.too_hot, one->too_hot);
	}
}

static void an_attribute_counts_as_smartctl_names_and_prints_it(UNUSED void **state)
{
	struct smart smart;
	struct error err;

	assert_int_equal(
		smart_parse(
			"{\"smart_status\":{\"passed\":true},\"ata_smart_attributes\":{\"table\":["
			"{\"id\":5,\"name\":\"Reallocated_Sector_Ct\",\"raw\":{\"value\":131072003,"
			"\"string\":\"3 (0 2000)\"}},"
			"{\"id\":197,\"name\":\"Current_Pending_ECC_Cnt\",\"raw\":{\"value\":1,\"string\":"
			"\"1\"}},"
			"{\"id\":198,\"name\":\"Host_Reads_GiB\",\"raw\":{\"value\":900,\"string\":\"900\"}},"
			"{\"id\":199,\"name\":\"UDMA_CRC_Error_Count\",\"raw\":{\"value\":7,\"string\":\"7\"}"
			"}]}}",
			&smart, &err),
		0);
	assert_string_equal(smart_worsening(NULL, &smart).text, "reallocated sectors: 3, link errors: 7");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings_of_one_file_agree),
		cmocka_unit_test(each_mistake_names_its_line),
		cmocka_unit_test(an_array_overrides_by_name_or_uuid),
		cmocka_unit_test(long_lines_are_whole_or_refused),
		cmocka_unit_test(smartctl_is_understood),
		cmocka_unit_test(heat_alone_is_no_failure),
		cmocka_unit_test(an_attribute_counts_as_smartctl_names_and_prints_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
