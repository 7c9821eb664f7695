/* What the transports send, against the limits of those who receive it. */
#include "unit.h"

#include "alert/deliver.h"
#include "view/event.h"

static json_object *event_saying(const char *message, const char *host)
{
	AUTO(event_free)
	struct event event = event_make("Fail", SEVERITY_CRITICAL, NULL, NULL, "%s", message);
	json_object *object = json_event(&event);

	json_event_stamp(object, "1f", 1700000000, host);
	return object;
}

static char *repeated(const char *piece, size_t times)
{
	struct text text = { 0 };

	while (times--)
		text_add(&text, piece);
	return text_take(&text);
}

static void names_beside_addresses_are_no_recipients(UNUSED void **state)
{
	AUTO(strings_free)
	string_list addresses =
		mail_addresses("\"Ops, night\" <a@x>; root (the admin, always), b@x c@x, \"d\"@x");
	AUTO_FREE char *joined = strings_join(&addresses, "|");

	assert_string_equal(joined, "a@x|root|b@x|c@x|\"d\"@x");
}

static void a_mail_is_ascii_in_short_lines(UNUSED void **state)
{
	AUTO_FREE char *wide = repeated("\xf0\x9f\x92\xbe", 40);
	AUTO_FREE char *many = repeated("somebody@example.org, ", 60);
	AUTO(json_free) json_object *event = event_saying(wide, wide);
	const struct destination destination = { .from = "\"K\xc3\xa4llare\" <raid@example.org>",
						 .to = many };
	AUTO_FREE char *mail = mail_compose(&destination, event, "");
	AUTO(strings_free) string_list lines = { 0 };

	assert_non_null(
		after_prefix(mail, "From: =?UTF-8?Q?K=C3=A4llare?=\n <raid@example.org>\nTo: somebody@"));
	strings_split(&lines, mail, "\n");
	list_each (line, &lines)
		assert_in_range(strlen(*line), 1, strstr(*line, "somebody") ? 100 : 76);
	for (const char *at = mail; *at; at++)
		assert_in_range((unsigned char)*at, '\n', '~');
}

static void discord_gets_at_most_2000_characters(UNUSED void **state)
{
	AUTO_FREE char *message = repeated("*", 5000);
	AUTO(json_free) json_object *event = event_saying(message, "nas");
	AUTO(strings_free) string_list headers = { 0 };
	AUTO_FREE char *body = payload_make(FORMAT_DISCORD, event, &headers);
	AUTO(json_free) json_object *sent = json_parse_object(body);

	assert_in_range(strlen(json_text_at(sent, "content")), 1800, 2000);
}

static void a_fault_starts_in_alertmanager_when_it_happened(UNUSED void **state)
{
	AUTO(json_free) json_object *event = event_saying("A disk has failed.", "nas");
	AUTO(strings_free) string_list headers = { 0 };

	json_set_text(event, "fault", "DegradedArray/md0");

	AUTO_FREE char *body = payload_make(FORMAT_ALERTMANAGER, event, &headers);

	assert_non_null(strstr(body, "\"startsAt\":\"2023-11-14T22:13:20Z\",\"endsAt\":\"2"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_beside_addresses_are_no_recipients),
		cmocka_unit_test(a_mail_is_ascii_in_short_lines),
		cmocka_unit_test(discord_gets_at_most_2000_characters),
		cmocka_unit_test(a_fault_starts_in_alertmanager_when_it_happened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
