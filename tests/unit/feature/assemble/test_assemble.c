#include "random.h"
#include "stage.h"
#include "unit.h"

/* The error's code, or the names of the attached disks in order. */
static struct strbuf outcome(const device_list *devices, struct assemble_options options, struct plan *plan)
{
	const array_list none = { 0 };
	const struct namespace names = { .arrays = &none };
	const struct assemble_facts facts = {
		.devices = devices,
		.uuid = stage_super(devices, 0)->uuid,
		.names = &names,
		.wanted_name = { .name = "data", .wants_link = true },
	};
	AUTO(strings_free) string_list attached = { 0 };
	struct error err = { 0 };

	if (plan_assemble(&options, &facts, plan, &err) < 0)
		return strbuf("%s", err.code);
	list_each (step, &plan->steps)
		if (step->kind == STEP_ATTACH)
			strings_add(&attached, plan->targets.items[step->target].disk.name);
	strings_sort(&attached);

	AUTO_FREE char *joined = strings_join(&attached, " ");

	return strbuf("%s", joined);
}

static void expect(const device_list *devices, struct assemble_options options, const char *expected)
{
	AUTO(plan_free) struct plan plan = { 0 };

	assert_string_equal(outcome(devices, options, &plan).text, expected);
}

static const struct assemble_options plain = { 0 }, forced = { .force = true },
				     degraded = { .degraded = true };

static void one_event_behind_is_current_only_if_the_freshest_agrees(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);

	stage_super(&devices, 0)->events++;
	expect(&devices, plain, "sda sdb");
	super_set_role(stage_super(&devices, 0), 1, ROLE_FAULTY);
	expect(&devices, plain, "sda");
}

static void an_old_dropout_whose_peers_were_replaced_is_no_split(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);
	struct super *successor = stage_super(&devices, 1);

	successor->number = 3;
	successor->events += 50;
	super_set_role(successor, 0, ROLE_SPARE);
	super_set_role(successor, 1, ROLE_SPARE);
	super_set_role(successor, 3, 1);
	expect(&devices, plain, "sdb");
}

static void a_side_that_was_made_whole_again_is_still_a_split(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID1, 0, 2);

	stage_run_alone(&devices, 1, 10);
	super_set_role(stage_super(&devices, 0), 2, 1);
	stage_run_alone(&devices, 2, 50);
	expect(&devices, degraded, "split");
}

static void force_takes_back_only_what_raid10_needs(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID10, 0x102, 4);

	stage_run_alone(&devices, 0xe, 10);
	stage_run_alone(&devices, 0xc, 10);
	stage_run_alone(&devices, 0x8, 10);
	expect(&devices, degraded, "too-few-members");
	expect(&devices, forced, "sdb sdd");
}

static void force_never_mixes_reshape_positions(UNUSED void **state)
{
	AUTO(devices_free) device_list devices = stage_members(LEVEL_RAID5, 0, 3);

	list_each (device, &devices)
		device->supers.items[0].super.features |= FEATURE_RESHAPE;
	stage_run_alone(&devices, 1, 2);
	stage_super(&devices, 0)->reshape_position = 4096;
	expect(&devices, forced, "too-few-members");
}

static void shuffle(struct random *random, device_list *devices)
{
	for (size_t i = devices->count; i > 1; i--) {
		struct device *other = &devices->items[random_below(random, (uint32_t)i)];
		const struct device last = devices->items[i - 1];

		devices->items[i - 1] = *other;
		*other = last;
	}
}

static device_list random_history(struct random *random)
{
	static const struct shape shapes[] = {
		{ LEVEL_RAID1, 0, 0, 2 }, { LEVEL_RAID1, 0, 0, 3 },      { LEVEL_RAID5, 0, 0, 4 },
		{ LEVEL_RAID6, 0, 0, 5 }, { LEVEL_RAID10, 0x102, 0, 4 }, { LEVEL_RAID10, 0x201, 0, 5 },
	};
	const struct shape shape = random_pick(random, shapes);
	device_list devices = stage_members(shape.level, shape.layout, shape.disks);
	unsigned alive = (1U << shape.disks) - 1;

	for (uint32_t mishaps = random_below(random, 4); mishaps > 0; mishaps--) {
		alive = random_one_in(random, 6) ? ~alive
						 : alive & ~(1U << random_below(random, shape.disks));
		stage_run_alone(&devices, alive, random_between(random, 1, 6));
	}
	return devices;
}

static void the_order_of_the_devices_never_matters(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int round = 0; round < 400; round++) {
		AUTO(devices_free) device_list devices = random_history(&random);
		AUTO(plan_free) struct plan plan = { 0 };
		const struct assemble_options options = round % 2 ? forced : degraded;
		const struct strbuf first = outcome(&devices, options, &plan);

		shuffle(&random, &devices);
		expect(&devices, options, first.text);
	}
}

static void what_force_writes_assembles_without_force(UNUSED void **state)
{
	struct random random = random_start(2);
	int rewritten = 0;

	for (int round = 0; round < 400; round++) {
		AUTO(devices_free) device_list devices = random_history(&random);
		AUTO(plan_free) struct plan plan = { 0 };
		const struct strbuf first = outcome(&devices, forced, &plan);

		if (plan.risk != RISK_DATA)
			continue;
		rewritten++;
		stage_apply(&plan, &devices);
		expect(&devices, degraded, first.text);
	}
	assert_true(rewritten > 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_event_behind_is_current_only_if_the_freshest_agrees),
		cmocka_unit_test(an_old_dropout_whose_peers_were_replaced_is_no_split),
		cmocka_unit_test(a_side_that_was_made_whole_again_is_still_a_split),
		cmocka_unit_test(force_takes_back_only_what_raid10_needs),
		cmocka_unit_test(force_never_mixes_reshape_positions),
		cmocka_unit_test(the_order_of_the_devices_never_matters),
		cmocka_unit_test(what_force_writes_assembles_without_force),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
