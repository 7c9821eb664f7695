# A slow leg of a mirror, under fio.
# vm: disks=2x64M memory=1024
load ../lib
use native
use monitor
use slow
TEST_TIMEOUT=900

@test "a slow leg is named and spared the reads, across a restart, until it recovers" {
	webhook_settings
	delayed_mirror
	fill /dev/md/data 1 4M
	start_monitor
	"${RANDOM_READS[@]}" --runtime=800 >/dev/null 3>&- &
	local reader=$! state=dev-${LEGS[1]##*/}/state
	sleep 30
	refute find_event SlowDisk
	set_delay "${LEGS[1]}" 200
	wait_until -t 120 find_event SlowDisk
	assert_json .member.device "${LEGS[1]}"
	assert_equal "$(md_get /dev/md/data "$state")" in_sync,write_mostly
	assert_health data warning 1
	stop_monitor
	rm -r /run/mdkeep
	start_monitor
	set_delay "${LEGS[1]}" 4
	wait_until -t 600 md_is /dev/md/data "$state" in_sync
	kill "$reader"
	wait_until mdkeep status --check
	verify /dev/md/data 1 4M
}
