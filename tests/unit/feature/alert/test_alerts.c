/* From snapshots to the spool, on a clock of the test's own. */
#include "unit.h"

#include "alert/saved_state.h"
#include "base/units.h"
#include "os/file.h"
#include "view/event.h"

struct rig {
	struct router router;
	struct saved_state saved;
	bool is_first;
	char taken[4096];
};

static struct monitor_config *monitor_config_with(const char *name)
{
	struct monitor_config *config = monitor_config_hold(NEW(struct monitor_config));

	settings_fill(&config->settings, &monitor_section, NULL, &config->policy);
	monitor_config_add(config, "all", TRANSPORT_PROGRAM);
	monitor_config_add(config, name, TRANSPORT_WEBHOOK)->severity = SEVERITY_WARNING;
	return config;
}

static void configure(struct rig *rig, const char *name)
{
	AUTO(monitor_config_release) struct monitor_config *config = monitor_config_with(name);

	router_configure(&rig->router, config);
}

static int begin(void **state)
{
	struct rig *rig = *state = NEW(struct rig);

	*rig = (struct rig){ .router = { .now = 1000000, .now_ms = 1000 }, .is_first = true };
	configure(rig, "ops");
	return 0;
}

static int end(void **state)
{
	AUTO_FREE struct rig *rig = *state;

	router_free(&rig->router);
	saved_state_free(&rig->saved);
	return 0;
}

static void pass(struct rig *rig, uint64_t seconds)
{
	rig->router.now += (int64_t)seconds;
	rig->router.now_ms += 1000 * seconds;
	router_release(&rig->router, false);
	router_remind(&rig->router);
}

/* A letter for each slot: a disk in sync, in upper case if it has failed; - for none. Serials are the
 * letters. */
static struct array mirror(const char *slots, const char *prefix)
{
	struct array array = { .name = "data",
			       .node = "md0",
			       .device = "/dev/md0",
			       .uuid.bytes = { 1 },
			       .state = ARRAY_CLEAN,
			       .shape = { .level = LEVEL_RAID1, .disks = (uint32_t)strlen(slots) } };

	array.new_shape = array.shape;
	for (int slot = 0; slots[slot]; slot++) {
		const bool failed = slots[slot] < 'a';

		if (slots[slot] == '-')
			continue;

		struct member *member = list_add(&array.members);

		member->state = failed ? MEMBER_FAULTY : MEMBER_IN_SYNC;
		member->slot = member->last_slot = failed ? NO_SLOT : slot;
		member->disk.serial[0] = (char)(slots[slot] | ' ');
		STRING_SET(member->disk.name, strbuf("%s%s", prefix, member->disk.serial).text);
		STRING_SET(member->disk.path, strbuf("/dev/%s", member->disk.name).text);
	}
	array_find_vacancies(&array);
	return array;
}

/* With NULL, there is no array. */
static void look_at(struct rig *rig, const char *slots, const char *prefix, uint64_t grace_ms)
{
	const struct outlook outlook = { .expected = &rig->router.config->expected,
					 .now_ms = rig->router.now_ms,
					 .is_first = TAKE(rig->is_first) };
	AUTO(events_free) event_list events = { 0 };
	observation_list now = { 0 };

	if (slots)
		observations_add(&now, mirror(slots, prefix));
	observations_compare(&rig->saved.observations, &now, &outlook, &events);

	AUTO(conditions_free) condition_list conditions = observations_conditions(&now, &outlook);

	router_review(&rig->router, &(struct review){ &now, &events, &conditions, grace_ms, false });
	observations_free(&rig->saved.observations);
	rig->saved.observations = now;
}

static void look(struct rig *rig, const char *slots)
{
	look_at(rig, slots, "sd", 0);
}

/* Empties a queue. Gives each event's name, with its disk's serial, and "!" if it is critical. */
static const char *take(struct rig *rig, const char *name)
{
	AUTO(text_free) struct text text = { 0 };
	struct queue *queue = spool_queue(&rig->router.spool, name);

	for (const struct alert *alert; (alert = spool_next(&rig->router.spool, name));) {
		AUTO(json_free) json_object *event = json_parse_object(alert->line);

		text_addf(&text, "%s%s%s%s%s", text.length ? " " : "", json_text_at(event, "event"),
			  json_at(event, "member") ? ":" : "", json_text_at(event, "member.serial"),
			  json_event_severity(event) == SEVERITY_CRITICAL ? "!" : "");
		STRING_SET(queue->sending, alert->id);
		spool_delivered(&rig->router.spool, queue);
		router_tell_of_drops(&rig->router);
	}
	STRING_SET(rig->taken, text_string(&text));
	return rig->taken;
}

static void severity_follows_redundancy_and_recovery_follows_the_fault(void **state)
{
	static const char *const history[] = { "abc", "aBc", "a-c", "a-C", "adC", "ade" };

	array_each (slots, history)
		look(*state, *slots);
	assert_string_equal(take(*state, "ops"), "Fail:b Fail:c! Recovered");
	assert_string_equal(
		take(*state, "all"),
		"Fail:b Fail:c! RebuildFinished SpareActive:d RebuildFinished SpareActive:e Recovered");
}

static void a_disk_that_is_half_gone_keeps_its_serial(UNUSED void **state)
{
	for (uint64_t attachment = 7; attachment <= 8; attachment++) {
		AUTO(observation_free) struct observation before = { .array = mirror("a", "sd") };
		AUTO(observation_free) struct observation now = { .array = mirror("A", "sd") };

		*list_add(&before.attachments) = 7;
		*list_add(&now.attachments) = attachment;
		now.array.members.items[0].disk.serial[0] = '\0';
		observation_inherit(&now, &before);
		assert_string_equal(now.array.members.items[0].disk.serial, attachment == 7 ? "a" : "");
	}
}

static void a_rebuild_that_has_just_ended_does_not_begin_again(UNUSED void **state)
{
	const struct outlook outlook = { .expected = &(expectation_list){ 0 } };
	AUTO(observations_free) observation_list before = { 0 };
	AUTO(events_free) event_list events = { 0 };

	for (int look = 0; look < 5; look++) {
		struct array array = mirror("ab", "sd");
		observation_list now = { 0 };

		if (look == 1)
			array.sync = (struct sync){ .action = SYNC_RECOVER, .phase = SYNC_RUNNING };
		observations_add(&now, array);
		observations_compare(&before, &now, &outlook, &events);
		observations_free(&before);
		before = now;
	}
	assert_false(list_any(event, &events, after_prefix(event->name, "Rebuild")));
}

/* Whether a first look at a RAID5 that rebuilds its last slot finds it degraded. */
static bool is_told_as_degraded(struct intent intent, bool is_young)
{
	const struct outlook outlook = { .expected = &(expectation_list){ 0 }, .is_first = true };
	AUTO(observations_free) observation_list now = { 0 };
	AUTO(events_free) event_list events = { 0 };
	struct array array = mirror("abc", "sd");

	array.shape = array.new_shape =
		(struct shape){ .level = LEVEL_RAID5, .chunk_sectors = 128, .disks = 3 };
	array.used_sectors = 1024;
	array.members.items[2].state = MEMBER_REBUILDING;
	array.sync = (struct sync){ .action = SYNC_RECOVER, .phase = SYNC_RUNNING };
	array.intent = intent;
	observations_add(&now, array)->is_young = is_young;
	observations_compare(&(observation_list){ 0 }, &now, &outlook, &events);

	AUTO(conditions_free) condition_list conditions = observations_conditions(&now, &outlook);

	return list_any(condition, &conditions, streq(condition->event.name, "DegradedArray"));
}

static void a_rebuild_of_a_young_raid5_is_not_taken_for_its_first_sync(UNUSED void **state)
{
	assert_true(is_told_as_degraded((struct intent){ .is_own = true }, true));
	assert_false(is_told_as_degraded((struct intent){ .is_own = true, .is_building = true }, false));
	assert_false(is_told_as_degraded((struct intent){ 0 }, true));
	assert_true(is_told_as_degraded((struct intent){ 0 }, false));
}

static void mute(struct rig *rig, uint8_t array, uint64_t seconds)
{
	AUTO(monitor_config_release) struct monitor_config *config = monitor_config_with("ops");

	monitor_config_add(config, "history", TRANSPORT_HISTORY);
	router_configure(&rig->router, config);
	*list_add(&rig->router.mutes) =
		(struct mute){ { .bytes = { array } }, rig->router.now, rig->router.now + (int64_t)seconds };
}

static void a_fault_that_comes_and_goes_under_a_mute_is_only_recorded(void **state)
{
	look(*state, "abc");
	mute(*state, 1, HOUR);
	look(*state, "aBc");
	look(*state, "abc");
	pass(*state, 2 * HOUR);
	assert_string_equal(take(*state, "ops"), "");
	assert_string_equal(take(*state, "all"), "");
	assert_non_null(strstr(take(*state, "history"), "Fail:b"));
}

static void a_fault_that_outlasts_a_mute_is_told_once_at_its_end(void **state)
{
	struct rig *rig = *state;

	look(rig, "abc");
	mute(rig, 1, HOUR);
	look(rig, "aBc");
	assert_true(router_remind(&rig->router) <= rig->router.now_ms + 1000 * (HOUR + 1));
	pass(rig, HOUR - 1);
	assert_string_equal(take(rig, "ops"), "");
	pass(rig, 2);
	assert_string_equal(take(rig, "ops"), "DegradedArray:b");
	pass(rig, MINUTE);
	assert_string_equal(take(rig, "ops"), "");
	look(rig, "abc");
	assert_string_equal(take(rig, "ops"), "Recovered");
}

static void a_mute_hides_neither_a_lost_array_nor_the_end_of_a_known_fault(void **state)
{
	look(*state, "ab");
	look(*state, "aB");
	mute(*state, 1, HOUR);
	look(*state, "ab");
	assert_string_equal(take(*state, "ops"), "Fail:b! Recovered");
	look(*state, "AB");
	assert_non_null(strstr(take(*state, "ops"), "Fail:a!"));
}

static void the_mute_of_another_array_hides_nothing(void **state)
{
	look(*state, "abc");
	mute(*state, 2, HOUR);
	look(*state, "aBc");
	assert_string_equal(take(*state, "ops"), "Fail:b");
}

static void a_stop_is_no_recovery(void **state)
{
	look(*state, "a-");
	look(*state, NULL);
	assert_string_equal(take(*state, "all"), "DegradedArray! DeviceDisappeared FaultClosed");
}

static void a_passing_fault_is_not_told(void **state)
{
	look(*state, NULL);
	look_at(*state, "a-", "sd", 2000);
	look_at(*state, "ab", "sd", 2000);
	pass(*state, 2 * DAY);
	assert_string_equal(take(*state, "ops"), "");
}

static void reminders_go_on_until_acknowledged_and_again_when_it_worsens(void **state)
{
	struct rig *rig = *state;

	look(rig, "ab-");
	pass(rig, DAY - 1);
	assert_string_equal(take(rig, "ops"), "DegradedArray");
	pass(rig, 1);
	assert_string_equal(take(rig, "ops"), "DegradedArray");
	rig->router.faults.items[0].is_acknowledged = true;
	pass(rig, WEEK);
	look(rig, "ab-");
	assert_string_equal(take(rig, "ops"), "");
	look(rig, "aB-");
	pass(rig, DAY);
	assert_string_equal(take(rig, "ops"), "Fail:b! DegradedArray:b!");
}

static void a_flapping_disk_does_not_flood_and_its_last_state_is_told(void **state)
{
	struct rig *rig = *state;

	look(rig, "abc");
	for (int i = 0; i < 1000; i++) {
		look(rig, "abC");
		look(rig, "abc");
		pass(rig, 1);
	}
	assert_in_range(spool_count(&rig->router.spool, "ops"), 11, 20);
	assert_non_null(strstr(take(rig, "ops"), "Flapping:c"));
	look(rig, "abC");
	pass(rig, 15 * MINUTE);
	assert_true(has_suffix(take(rig, "ops"), "Recovered Fail:c"));
	/* Another disk is not held back. */
	look(rig, "aBC");
	assert_string_equal(take(rig, "ops"), "Fail:b!");
}

static void raise_plain(struct rig *rig, const char *name, enum severity severity)
{
	AUTO(event_free) struct event event = event_make(name, severity, NULL, NULL, "x");

	router_route(&rig->router, json_event(&event));
	router_tell_of_drops(&rig->router);
}

static void a_full_queue_drops_the_least_severe_and_says_so(void **state)
{
	struct rig *rig = *state;

	rig->router.config->policy.spool_limit = 4;
	raise_plain(rig, "A", SEVERITY_CRITICAL);
	raise_plain(rig, "B", SEVERITY_INFO);
	raise_plain(rig, "C", SEVERITY_WARNING);
	raise_plain(rig, "D", SEVERITY_INFO);
	raise_plain(rig, "E", SEVERITY_CRITICAL);
	assert_string_equal(take(rig, "ops"), "A! C E! AlertsDropped");
	assert_int_equal(spool_queue(&rig->router.spool, "all")->dropped, 2);
	assert_string_equal(take(rig, "all"), "A! C E! AlertsDropped AlertsDropped");
}

static void attempts_back_off_and_a_malformed_alert_does_not_block_for_ever(void **state)
{
	struct rig *rig = *state;
	struct spool *spool = &rig->router.spool;
	struct queue *queue = spool_queue(spool, "ops");

	raise_plain(rig, "A", SEVERITY_WARNING);
	raise_plain(rig, "B", SEVERITY_WARNING);
	for (uint64_t i = 0; i < 120; i++) {
		assert_int_equal(spool_count(spool, "ops"), 2);
		STRING_SET(queue->sending, spool_next(spool, "ops")->id);
		spool_failed(spool, queue, &(struct retry_hint){ .is_refusal = i >= 100 }, "no", 0);
		assert_int_equal(queue->retry_ms, i < 9 ? 1000 << i : 300000);
	}
	assert_string_equal(take(rig, "ops"), "B AlertsDropped");
}

static void a_renamed_destination_inherits_the_alerts(void **state)
{
	raise_plain(*state, "A", SEVERITY_WARNING);
	configure(*state, "oncall");
	assert_string_equal(take(*state, "oncall"), "A");
}

static void the_first_stored_format_is_read_and_disks_are_known_by_serial_after_a_boot(void **state)
{
	struct rig *rig = *state;
	AUTO(text_free) struct text text = { 0 };
	struct error err;

	assert_int_equal(file_read("tests/fixtures/monitor-state-v1", MIB, &text, &err), 0);
	assert_int_equal(saved_state_parse(text.data, &rig->saved, &rig->router, &err), 0);
	assert_true(rig->saved.other_boot);

	AUTO_FREE char *again = saved_state_text(&rig->saved.observations, &rig->router);

	assert_string_equal(strstr(again, "{\"seed\""), strstr(text.data, "{\"seed\""));
	assert_string_equal(take(rig, "ops"), "Fail:c");
	look_at(rig, "a--", "vd", 0);
	assert_string_equal(take(rig, "ops"), "Fail:b!");
	assert_string_equal(rig->saved.observations.items[0].array.vacancies.items[1].last_disk.serial, "c");
	assert_true(saved_state_parse("{\"version\":2}", &rig->saved, &rig->router, &err) < 0);
	assert_string_equal(err.code, "newer-state");
}

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(severity_follows_redundancy_and_recovery_follows_the_fault),
		cmocka_unit_test(a_disk_that_is_half_gone_keeps_its_serial),
		cmocka_unit_test(a_rebuild_that_has_just_ended_does_not_begin_again),
		cmocka_unit_test(a_rebuild_of_a_young_raid5_is_not_taken_for_its_first_sync),
		RIG_TEST(a_fault_that_comes_and_goes_under_a_mute_is_only_recorded),
		RIG_TEST(a_fault_that_outlasts_a_mute_is_told_once_at_its_end),
		RIG_TEST(a_mute_hides_neither_a_lost_array_nor_the_end_of_a_known_fault),
		RIG_TEST(the_mute_of_another_array_hides_nothing),
		RIG_TEST(a_stop_is_no_recovery),
		RIG_TEST(a_passing_fault_is_not_told),
		RIG_TEST(reminders_go_on_until_acknowledged_and_again_when_it_worsens),
		RIG_TEST(a_flapping_disk_does_not_flood_and_its_last_state_is_told),
		RIG_TEST(a_full_queue_drops_the_least_severe_and_says_so),
		RIG_TEST(attempts_back_off_and_a_malformed_alert_does_not_block_for_ever),
		RIG_TEST(a_renamed_destination_inherits_the_alerts),
		RIG_TEST(the_first_stored_format_is_read_and_disks_are_known_by_serial_after_a_boot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
