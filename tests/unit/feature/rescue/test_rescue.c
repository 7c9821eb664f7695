/* The pure parts of rescue. Whole cases run on the real driver, in tests/guest. */
#include "base/units.h"
#include "os/file.h"
#include "rescue/plan.h"
#include "rescue/state.h"
#include "samples.h"
#include "unit.h"

#define MOST_DEVICES 8

static int best_by_search(const struct matching *matching, size_t row, unsigned taken)
{
	int best = row == matching->size ? 0 : INT32_MIN;

	for (size_t column = 0; row < matching->size && column < matching->size; column++)
		if (!(taken >> column & 1)) {
			const int sum = matching->gain[row][column] +
					best_by_search(matching, row + 1, taken | 1U << column);

			best = MAX(best, sum);
		}
	return best;
}

static void a_matching_is_the_best_permutation(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int round = 0; round < 500; round++) {
		struct matching matching = { .size = 1 + random_below(&random, 6) };
		size_t columns[MATCHING_MOST];
		unsigned taken = 0;
		int sum = 0;

		for (size_t cell = 0; cell < 36; cell++)
			matching.gain[cell / 6][cell % 6] = (int)random_below(&random, 20) - 5;
		matching_solve(&matching, columns);
		for (size_t row = 0; row < matching.size; row++) {
			sum += matching.gain[row][columns[row]];
			taken |= 1U << columns[row];
		}
		assert_int_equal(taken, (1U << matching.size) - 1);
		assert_int_equal(sum, best_by_search(&matching, 0, 0));
	}
}

struct liar {
	struct fs_probe fs_probe;
	struct random random;
	unsigned fs_marks;
};

static void write_start(struct random *random, uint8_t *bytes)
{
	static const uint8_t xfs[] = { 'X', 'F', 'S', 'B', 0, 0, 0x10, 0 }, xfs_sizes[] = { 2, 0, 2, 0 };

	if (random_one_in(random, 4)) {
		memcpy(bytes + 512, "LABELONE", 9);
		memcpy(bytes + 536, "LVM2 001", 9);
	} else if (random_one_in(random, 2)) {
		memcpy(bytes, xfs, sizeof(xfs));
		memcpy(bytes + 102, xfs_sizes, sizeof(xfs_sizes));
		memset(bytes + 520, 0, 4);
		bytes[124] %= 40;
	} else {
		memset(bytes + 1044, 0, 8);
		memset(bytes + 1112, 0, 4);
		bytes[1048] = (uint8_t)random_below(random, 4);
		bytes[1080] = 0x53;
		bytes[1081] = 0xef;
		bytes[1113] = 1;
		bytes[1120] &= 0x7f;
	}
}

/* Says that every mark is found, whatever the noise that it gives. */
static bool lie(struct fs_probe *fs_probe, const struct fs_mark *fs_mark, uint8_t *bytes)
{
	struct liar *liar = (struct liar *)fs_probe;
	const bool is_sparse = random_one_in(&liar->random, 2);

	random_bytes(&liar->random, bytes, fs_mark->length);
	for (size_t i = 0; is_sparse && i < fs_mark->length; i++)
		bytes[i] = bytes[i] % 4 ? 0 : bytes[i] >> 6;
	if (fs_mark->length == FS_MARK_MOST_BYTES && fs_mark->weight == FS_MARK_LIKELY) {
		write_start(&liar->random, bytes);
		return fs_mark->test(fs_mark, bytes);
	}
	fs_mark->test(fs_mark, bytes);
	liar->fs_marks++;
	return true;
}

static void forget_date(UNUSED struct fs_probe *fs_probe, UNUSED uint64_t offset_bytes,
			UNUSED uint64_t generation)
{
}

static void a_walk_through_noise_ends_soon(UNUSED void **state)
{
	struct liar liar = { .fs_probe = { .seek = lie, .date = forget_date }, .random = random_start(2) };
	unsigned most = 0;

	for (int round = 0; round < 400; round++) {
		liar.fs_marks = 0;
		fs_probe_walk(&liar.fs_probe);
		most = MAX(most, liar.fs_marks);
	}
	assert_in_range(most, 100, 3000);
}

static bool read_zeros(UNUSED struct sampler *sampler, UNUSED size_t source, UNUSED uint64_t offset_bytes,
		       uint8_t block[SAMPLE_BYTES])
{
	memset(block, 0, SAMPLE_BYTES);
	return true;
}

/* Members drop out one by one, each at its own time, and some are lost for good. */
static device_list stage_dropouts(struct random *random, struct shape *shape, bool *is_present)
{
	struct geometry_request request = sample_request(random);
	device_list devices = { 0 };
	struct super super;

	*shape = request.shape = sample_shape(random, MOST_DEVICES);
	request.consistency = CONSISTENCY_RESYNC;

	const uint64_t sectors = sample_member(random, &request, &super);
	const uint32_t first = random_below(random, super.shape.disks);

	super.events = 10;
	super.foreign_endian = false;
	for (uint32_t i = 0; i < super.shape.disks; i++) {
		super.number = (first + i) % super.shape.disks;
		is_present[super.number] = !i || !random_one_in(random, 5);
		if (is_present[super.number]) {
			struct device *device = list_add(&devices);

			device->disk = (struct disk){ .number = 1 + i, .whole = 1 + i, .sectors = sectors };
			STRING_SET(device->disk.path, strbuf("/dev/sd%c", 'a' + i).text);
			*list_add(&device->supers) =
				(struct found_super){ .verdict = SUPER_SOUND, .super = super };
		}
		if (super.shape.level != LEVEL_RAID1 && super.shape.level != LEVEL_RAID10 && i < 2 &&
		    random_one_in(random, 2)) {
			super.roles[super.number] = ROLE_FAULTY;
			super.events += 10;
		}
	}
	return devices;
}

static uint32_t first_plan_slots(const device_list *devices)
{
	AUTO(sampler_free) struct sampler sampler = { .devices = devices, .read = read_zeros };
	const struct rescue_facts facts = { .sampler = &sampler,
					    .records = &(claim_list){ 0 },
					    .arrays = &(array_list){ 0 } };
	AUTO(cases_free) case_list cases = rescue_study(&facts);
	const struct recovery *recovery;
	uint32_t slots = 0;
	struct error err;

	if (rescue_choose(&cases, 0, &recovery, &err) < 0) {
		assert_string_equal(err.code, "hopeless");
		return 0;
	}
	list_each (member, &recovery->members) {
		assert_int_equal(member->super.events, recovery->members.items[0].super.events);
		slots |= 1U << super_role(&member->super) % 32;
	}
	return slots;
}

static int by_falling_path(const void *a, const void *b)
{
	return strcmp(((const struct device *)b)->disk.path, ((const struct device *)a)->disk.path);
}

static void there_is_a_plan_just_when_enough_is_left_in_any_order(UNUSED void **state)
{
	struct random random = random_start(3);

	for (int round = 0; round < 200; round++) {
		bool is_present[MOST_DEVICES];
		struct shape shape;
		AUTO(devices_free) device_list devices = stage_dropouts(&random, &shape, is_present);
		const uint32_t slots = first_plan_slots(&devices);

		assert_int_equal(slots != 0, shape_redundancy(&shape, is_present) >= 0);
		list_sort(&devices, by_falling_path);
		assert_int_equal(first_plan_slots(&devices), slots);
	}
}

static void saved_superblocks_of_version_1_still_open(UNUSED void **state)
{
	AUTO(saved_supers_free) struct saved_supers saved = { 0 };
	AUTO(saved_supers_free) struct saved_supers again = { 0 };
	AUTO(text_free) struct text bytes = { 0 };
	struct error err;

	assert_int_equal(file_read("tests/fixtures/saved-supers-v1", MIB, &bytes, &err), 0);
	assert_int_equal(saved_supers_decode(bytes.data, bytes.length, &saved, &err), 0);
	assert_int_equal(saved.members.count, 2);
	assert_string_equal(saved.members.items[1].disk.serial, "DISK1");
	assert_int_equal(super_role(&saved.members.items[1].super), 1);
	text_free(&bytes);
	saved_supers_encode(&saved, &bytes);
	assert_int_equal(saved_supers_decode(bytes.data, bytes.length, &again, &err), 0);
	assert_memory_equal(again.members.items[1].super.raw, saved.members.items[1].super.raw, SUPER_BYTES);
	strstr(bytes.data, "fc4e2ba9")[40] ^= 1;
	assert_true(saved_supers_decode(bytes.data, bytes.length, &again, &err) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_matching_is_the_best_permutation),
		cmocka_unit_test(a_walk_through_noise_ends_soon),
		cmocka_unit_test(there_is_a_plan_just_when_enough_is_left_in_any_order),
		cmocka_unit_test(saved_superblocks_of_version_1_still_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
