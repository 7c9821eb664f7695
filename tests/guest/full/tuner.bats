# The tuner on the real driver, with loads that take a while to tell.
TEST_TIMEOUT=400
load ../lib
use tuning

cache_is_above() {
	(($(md_get "$1" stripe_cache_size) > $2))
}

# start_writes ARRAY: more at once than the default cache holds.
start_writes() {
	while dd if=/dev/zero of="$1" bs=16M count=2 oflag=direct status=none; do :; done 3>&- &
	LOAD=$!
}

# late_disks VARIABLE: four with a latency of 50 ms.
late_disks() {
	local -n _disks=$1
	local _disk
	while ((${#_disks[@]} < 4)); do
		null_disk _disk 32 50
		_disks+=("$_disk")
	done
}

@test "an idle sync of any level is never held back" {
	local level position
	slow_disks 4
	start_tuner
	for level in 1 6 10; do
		quick_array /dev/md0 "$level" "${SLOW[@]}"
		# The first open has the kernel read the partition table.
		: </dev/md0
		md_set md0 sync_action check
		wait_until runs_freely
		sync_position position
		wait_until has_passed $((position + 60000))
		mdkeep stop md0
	done
	refute grep 'held back' monitor.log
}

@test "an idle rebuild on disks that answer at once is never held back" {
	local name head
	for name in first second; do
		loop_disk head 8M
		dmsetup create "$name" <<<"0 16384 linear $head 0"$'\n'"16384 4194304 zero"
		dmsetup mknodes "$name"
	done
	quick_array /dev/md0 1 /dev/mapper/first missing
	: </dev/md0
	start_tuner
	mdadm --quiet /dev/md0 --add /dev/mapper/second
	wait_until -t 60 md_is md0 degraded 0
	assert_contains 'may run freely' "$(<monitor.log)"
	refute grep 'held back' monitor.log
}

@test "work on another partition of its disks holds a check back" {
	local disk
	slow_disks 2
	for disk in "${SLOW[@]}"; do
		partition "$disk" 4G +
	done
	quick_array /dev/md0 1 "${SLOW[@]/%/p1}"
	start_tuner
	md_set md0 sync_action check
	wait_until has_passed 60000
	refute grep 'held back' monitor.log
	start_reads "${SLOW[1]}p2" 64k
	wait_until is_held
	run -0 mdkeep status md0
	assert_contains 'other work uses its disks'
	stop_load
	wait_until runs_freely
}

@test "reading a member itself holds a check back" {
	slow_disks 3
	quick_array /dev/md0 5 "${SLOW[@]}"
	start_tuner
	md_set md0 sync_action check
	wait_until runs_freely
	start_reads "${SLOW[0]}" 1M
	wait_until is_held
	stop_load
	wait_until runs_freely
}

@test "a rebuild's floor rises when another disk fails, and it keeps moving" {
	local floor position
	slow_disks 5
	quick_array /dev/md0 6 "${SLOW[@]:0:4}" missing
	start_tuner
	start_reads /dev/md0
	mdadm --quiet /dev/md0 --add "${SLOW[4]}"
	wait_until file_contains monitor.log 'with redundancy 1'
	read -r floor _ </sys/block/md0/md/sync_speed_min
	mdadm --quiet /dev/md0 --fail "${SLOW[0]}"
	wait_until file_contains monitor.log 'with redundancy 0'
	(($(cut -d' ' -f1 /sys/block/md0/md/sync_speed_min) > 2 * floor))
	sync_position position
	wait_until has_passed $((position + 10000))
}

@test "bounds hold for each array, and mode = off restores on reload" {
	slow_disks 2
	quick_array /dev/md0 1 "${SLOW[@]}"
	md_set md0 sync_action check
	start_tuner 'sync_speed_max = 2G' 'sync_speed_min = 5M' '[array md0]' 'tune.sync_speed_max = 9M'
	wait_until limit_within 9216 9216
	start_reads /dev/md0
	wait_until limit_within 5120 5120
	echo 'tune.mode = off' >>/etc/mdkeep/mdkeep.conf
	kill -HUP "$MONITOR_PID"
	wait_until is_untouched
}

@test "a value that the admin sets meanwhile outlasts the load and the stop" {
	slow_disks 2
	quick_array /dev/md0 1 "${SLOW[@]}"
	md_set md0 sync_action check
	start_reads /dev/md0
	start_tuner
	wait_until is_held
	md_set md0 sync_speed_max 4321
	wait_until file_contains monitor.log 'leaving sync_speed_max at 4321'
	stop_load
	stop_monitor
	assert_md md0 sync_speed_max '4321 (local)'
	assert_md md0 sync_speed_min '1000 (system)'
}

@test "limits that a tuner and its guard both died with go at the next start" {
	slow_disks 2
	quick_array /dev/md0 1 "${SLOW[@]}"
	md_set md0 sync_action check
	start_reads /dev/md0
	start_tuner
	wait_until is_held
	local guard
	guard=$(pgrep --parent "$MONITOR_PID" md-guard)
	kill -KILL "$guard" "$MONITOR_PID"
	stop_load
	is_held
	start_tuner
	wait_until runs_freely
}

@test "caches grow with writes within one budget, and a stop restores them" {
	local first=() second=()
	late_disks first
	late_disks second
	quick_array /dev/md0 5 "${first[@]}"
	quick_array /dev/md1 5 "${second[@]}"
	start_tuner 'stripe_cache_budget = 32M'
	start_writes /dev/md0
	wait_until md_is md0 stripe_cache_size 1792
	start_writes /dev/md1
	wait_until md_is md1 stripe_cache_size 1024
	assert_md md0 stripe_cache_size 1024
	stop_monitor
	assert_md md0 stripe_cache_size 256
	assert_md md1 stripe_cache_size 256
}

@test "writes to an array that never turns clean are noticed" {
	local disks=()
	late_disks disks
	quick_array /dev/md0 5 "${disks[@]}"
	md_set md0 safe_mode_delay 0
	fill /dev/md0 1 4K
	start_tuner
	pause 2
	assert_md md0 array_state active
	start_writes /dev/md0
	wait_until cache_is_above md0 256
}

in_flight_below() {
	local stripes round
	for round in 1 2 3 4 5; do
		read -r stripes </sys/block/md0/md/stripe_cache_active
		((stripes < $1)) || return
		pause 0.1
	done
}

# Entries that are in use stay.
outgrows_its_cache() {
	md_set md0 stripe_cache_size 8192
	! in_flight_below 4000 && md_set md0 stripe_cache_size 256 && ! in_flight_below 3500
}

@test "what the kernel adds to the cache in a long sync is trimmed" {
	slow_disks 3
	quick_array /dev/md0 5 "${SLOW[@]}"
	md_set md0 stripe_cache_size 8192
	md_set md0 sync_action check
	wait_until has_passed 1000
	wait_until -t 150 outgrows_its_cache
	start_tuner
	wait_until in_flight_below 3500
	runs_freely
}

@test "a cache gives way when memory runs short" {
	local disks=() available
	late_disks disks
	quick_array /dev/md0 5 "${disks[@]}"
	start_tuner
	start_writes /dev/md0
	wait_until cache_is_above md0 2048
	stop_load
	mkdir hog
	mount -t tmpfs -o size=100% hog hog
	available=$(awk '/MemAvailable/ { print $2 }' /proc/meminfo)
	fallocate -l $((available - 60000))K hog/file
	wait_until file_contains monitor.log 'memory is short'
	assert_md md0 stripe_cache_size 256
}

# The kernel alone hangs about once in 500 rounds. A dead guard's record is the quickest way to have mdkeep make
# that many writes; it is played from the end.
@test "a cache that is resized as a sync ends does not hang the array" {
	local uuid round file
	mdadm_create /dev/md0 5 3 --size 64K --chunk 64
	sync_speed fast
	uuid=$(md_get md0 uuid)
	mkdir -p /run/mdkeep/guard
	round=$(printf "\nmd0 $uuid %s" 'stripe_cache_size 300' 'sync_action check' 'array_state clean')
	for file in 1 2; do
		printf 'guard 1%s' "$(printf "$round%.0s" {1..1000})" >"/run/mdkeep/guard/$file"
	done
	nice -n 19 mdkeep scrub start md0 --wait || (($? == 5))
	assert_md md0 stripe_cache_size 300
	assert_equal "$(ls /run/mdkeep/guard)" ''
}
