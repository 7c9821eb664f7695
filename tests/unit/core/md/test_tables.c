/* The kernel's tables of mounts and arrays. */
#include "unit.h"

#include "block/mounts.h"
#include "md/mdstat.h"

#include <sys/sysmacros.h>

static void the_whole_filesystem_is_preferred_where_it_can_be_seen(UNUSED void **state)
{
	AUTO(mounts_free)
	mount_list mounts = mounts_parse("20 1 9:1 / /covered rw shared:1 - ext4 disk rw\n"
					 "21 1 9:1 /home /bound rw - ext4 disk rw\n"
					 "22 1 9:1 / /my\\040data rw shared:1 master:2 - ext4 disk rw\n"
					 "23 1 9:1 /etc /later rw - ext4 disk rw\n"
					 "24 20 0:40 / /covered rw - tmpfs tmpfs rw\n"
					 "25 1 9:2 / /cut rw\n");

	assert_int_equal(mounts.count, 5);
	assert_string_equal(mounts_find(&mounts, makedev(9, 1))->point, "/my data");
	assert_string_equal(mounts_find(&mounts, makedev(9, 1))->type, "ext4");
	assert_null(mounts_find(&mounts, makedev(9, 2)));
	assert_null(mounts_find(&mounts, 0));
}

static void a_position_belongs_to_its_own_array(UNUSED void **state)
{
	AUTO(mdstat_free)
	struct mdstat mdstat =
		mdstat_parse("Personalities : [raid10] [raid6]\n"
			     "md12 : inactive sdc[0](S)\n      31744 blocks super 1.2\n\n"
			     "md1 : active raid10 sdb[2] sda[0]\n      31744 blocks super 1.2 [2/1] [U_]\n"
			     "      [=>....]  recovery =  3.2% (1024/31744) finish=0.4min speed=1024K/sec\n\n"
			     "unused devices: <none>\n");

	assert_int_equal(mdstat.entries.count, 2);
	assert_true(mdstat_find(&mdstat, "md12")->is_inactive);
	assert_false(mdstat_find(&mdstat, "md12")->has_position);
	assert_int_equal(mdstat_find(&mdstat, "md1")->done_sectors, 2048);
	assert_int_equal(mdstat_find(&mdstat, "md1")->total_sectors, 63488);
	assert_true(mdstat_has_personality(&mdstat, LEVEL_RAID10));
	assert_false(mdstat_has_personality(&mdstat, LEVEL_RAID1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_whole_filesystem_is_preferred_where_it_can_be_seen),
		cmocka_unit_test(a_position_belongs_to_its_own_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
