/* What becomes of a mismatch, and the kernel's words for reads that it could not correct. */
#include "base/units.h"
#include "heal/state.h"
#include "os/file.h"
#include "os/process.h"
#include "scrub/model_inspection.h"
#include "scrub/state.h"
#include "unit.h"

enum fate {
	STAYS_OR_ENDS,
	DISPUTED,
	DOUBTFUL,
};

static struct array array_of(enum level level, uint32_t disks)
{
	const struct shape shape = { level, level == LEVEL_RAID1 ? 0 : 2, level == LEVEL_RAID1 ? 0 : 32,
				     disks };
	struct array array = {
		.state = ARRAY_CLEAN, .shape = shape, .new_shape = shape, .used_sectors = 8192
	};

	for (int slot = 0; slot < (int)disks; slot++) {
		struct member *member = list_add(&array.members);

		*member = (struct member){ .slot = slot, .data_offset = 2048 };
		STRING_SET(member->disk.name, strbuf("sd%c1", 'a' + slot).text);
	}
	return array;
}

/* Each letter stands for the contents of one member. */
static struct bad_row block_of(const char *contents, int blame)
{
	struct bad_row block = { .blame = blame };

	while (*contents)
		block.hashes[block.hash_count++] = (uint32_t)*contents++;
	return block;
}

static void agreement_is_believed_only_if_the_wrong_bytes_are_gone(UNUSED void **state)
{
	/* In the first stripe, a RAID5 has D D P, and a RAID6 Q D D P. */
	static const struct {
		enum level level;
		const char *before;
		int blame_before;
		const char *now;
		int blame_now;
		bool disturbed;
		enum fate fate;
	} cases[] = {
		{ LEVEL_RAID1, "xaa", 0, "aaa", BLAME_NONE, true, STAYS_OR_ENDS },
		{ LEVEL_RAID1, "xaa", 0, "xaa", 0, true, STAYS_OR_ENDS },
		{ LEVEL_RAID1, "xaa", 0, "xxx", BLAME_NONE, true, DOUBTFUL },
		{ LEVEL_RAID1, "xaa", 0, "xxa", 2, true, DISPUTED },
		{ LEVEL_RAID1, "xa", BLAME_UNKNOWN, "aa", BLAME_NONE, true, DOUBTFUL },
		{ LEVEL_RAID1, "xa", BLAME_UNKNOWN, "aa", BLAME_NONE, false, STAYS_OR_ENDS },
		{ LEVEL_RAID1, "xa", BLAME_UNKNOWN, "bb", BLAME_NONE, true, STAYS_OR_ENDS },
		{ LEVEL_RAID1, "xa", BLAME_UNKNOWN, "xax", 1, true, DISPUTED },
		{ LEVEL_RAID5, "axp", BLAME_UNKNOWN, "abp", BLAME_NONE, true, DOUBTFUL },
		{ LEVEL_RAID5, "axp", BLAME_UNKNOWN, "axr", BLAME_NONE, true, DOUBTFUL },
		{ LEVEL_RAID5, "axp", BLAME_UNKNOWN, "cxr", BLAME_NONE, false, DOUBTFUL },
		{ LEVEL_RAID5, "axp", BLAME_UNKNOWN, "cdr", BLAME_NONE, true, STAYS_OR_ENDS },
		{ LEVEL_RAID6, "qxbp", 1, "qabp", BLAME_NONE, true, STAYS_OR_ENDS },
		{ LEVEL_RAID6, "qxbp", 1, "sxyp", BLAME_NONE, true, DOUBTFUL },
		{ LEVEL_RAID6, "qxbp", 1, "qxyp", 0, true, DISPUTED },
		{ LEVEL_RAID6, "qxbp", 1, "scbr", 1, false, DISPUTED },
		{ LEVEL_RAID6, "qxbp", 1, "sxcr", 1, false, STAYS_OR_ENDS },
		{ LEVEL_RAID6, "qabx", 3, "qabp", BLAME_NONE, true, STAYS_OR_ENDS },
	};

	array_each (one, cases) {
		AUTO(array_free) struct array array = array_of(one->level, (uint32_t)strlen(one->now));
		const struct bad_row before = block_of(one->before, one->blame_before);
		struct bad_row now = block_of(one->now, one->blame_now);
		const bool is_doubtful = bad_row_follow(&array, &before, &now, one->disturbed);

		if ((is_doubtful ? DOUBTFUL : now.is_disputed ? DISPUTED : STAYS_OR_ENDS) != one->fate)
			fail_msg("%s to %s", one->before, one->now);
	}
}

static void
a_reshape_leaves_a_doubt_about_the_stripe_of_a_mismatch_that_was_never_located(UNUSED void **state)
{
	AUTO(array_free) struct array array = array_of(LEVEL_RAID5, 3);
	AUTO(scrub_free) struct scrub scrub = { .geometry = scrub_geometry(&array) };

	*list_add(&scrub.findings) = (struct mismatch_range){ .start = 40, .length = 8, .sectors = 8 };
	array.reshaping = true;
	inspection_note_reshape(&scrub, &array);
	inspection_describe(&scrub, &(struct check_snapshot){ 0 }, &array);
	assert_int_equal(array.damage.mismatch_sectors, 0);
	assert_int_equal(array.damage.doubtful_sectors, 16);
	assert_int_equal(scrub.inspection.doubtful.items[0].start, 72);
	assert_int_equal(scrub.inspection.doubtful.items[1].start, 104);
}

static void the_log_names_the_member_and_the_sector(UNUSED void **state)
{
	static const struct {
		const char *line;
		uint64_t sector;
	} cases[] = {
		{ "md/raid:md127: read error NOT corrected!! (sector 3000 on sdb1).", 3000 },
		{ "md/raid:md127: read error not correctable (sector 3008 on sdb1).", 3008 },
		{ "md/raid10:md127: unable to read back corrected sectors (8 sectors at 3016 on sdb1)",
		  3016 },
		{ "md/raid10:md127: read correction write failed (8 sectors at 3024 on sdb1)", 3024 },
		{ "md/raid1:md127: sdb1: unrecoverable I/O read error for block 128", 2176 },
		{ "md/raid10:md127: sdb1: unrecoverable I/O read error for block 256", 2304 },
	};
	AUTO(array_free) struct array array = array_of(LEVEL_RAID1, 2);
	struct failed_read read;

	array_each (one, cases) {
		AUTO(inspection_free) struct inspection inspection = { 0 };

		assert_true(failed_read_parse(one->line, &read));
		assert_string_equal(read.node, "md127");
		unreadables_add_logged(&inspection.unreadable, &array, &read);
		unreadables_add_logged(&inspection.unreadable, &array, &read);
		assert_int_equal(inspection.unreadable.count, 1);
		assert_int_equal(inspection.unreadable.items->sector, one->sector);
		assert_ptr_equal(unreadable_member(&array, inspection.unreadable.items),
				 &array.members.items[1]);
	}
	assert_false(
		failed_read_parse("md/raid:md127: read error corrected (8 sectors at 3000 on sdb1)", &read));
}

static void stored_records_of_each_version_show_their_damage(UNUSED void **state)
{
	static const struct {
		const char *path;
		uint64_t mismatch_sectors, doubtful_sectors;
	} cases[] = { { "tests/fixtures/scrub-v1", 16, 0 }, { "tests/fixtures/scrub-v2", 8, 16 } };

	array_each (one, cases) {
		AUTO(array_free) struct array array = array_of(LEVEL_RAID5, 3);
		AUTO(text_free) struct text line = { 0 };
		AUTO(scrub_free) struct scrub scrub = { 0 };
		struct error err;

		assert_int_equal(file_read(one->path, MIB, &line, &err), 0);
		assert_int_equal(scrub_decode(text_string(&line), &scrub, &err), 0);
		inspection_describe(&scrub, &(struct check_snapshot){ 0 }, &array);
		assert_int_equal(array.damage.mismatch_sectors, one->mismatch_sectors);
		assert_int_equal(array.damage.doubtful_sectors, one->doubtful_sectors);
	}
}

static void stored_blocks_open_only_with_the_hash_in_their_record(UNUSED void **state)
{
	char root[] = "/tmp/mdkeep-test.XXXXXX";
	const uint64_t hash = UINT64_C(17552217543718528967);
	const struct uuid uuid = { { 1 } };
	AUTO(text_free) struct text line = { 0 };
	AUTO(bad_rows_free) bad_row_list blocks = { 0 };
	struct error err;

	assert_non_null(mkdtemp(root));
	setenv("MDKEEP_STATE_ROOT", root, 1);
	assert_int_equal(file_read("tests/fixtures/mismatches-v1", MIB, &line, &err), 0);
	assert_int_equal(state_store("mismatches", uuid_text(&uuid).text, line.data, line.length, NULL, &err),
			 0);
	assert_false(bad_rows_load(&uuid, hash + 1, &blocks));
	assert_true(bad_rows_load(&uuid, hash, &blocks));
	assert_int_equal(blocks.count, 1);
	assert_int_equal(blocks.items->position, 128);
	assert_int_equal(blocks.items->blame, BLAME_UNKNOWN);
	assert_int_equal(blocks.items->hashes[2], 0x9f11cfd9);

	AUTO(process_result_free) struct process_result removed = { 0 };

	process_run(&(struct process_request){ .argv = (const char *const[]){ "rm", "-r", root, NULL } },
		    &removed, &err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agreement_is_believed_only_if_the_wrong_bytes_are_gone),
		cmocka_unit_test(
			a_reshape_leaves_a_doubt_about_the_stripe_of_a_mismatch_that_was_never_located),
		cmocka_unit_test(the_log_names_the_member_and_the_sector),
		cmocka_unit_test(stored_records_of_each_version_show_their_damage),
		cmocka_unit_test(stored_blocks_open_only_with_the_hash_in_their_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
