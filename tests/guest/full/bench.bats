# mdkeep bench, with the real fio.
# vm: disks=3x64M:bps=20M:iops=400,1x64M:bps=4M:iops=80 memory=2048
load ../lib
TEST_TIMEOUT=300

@test "by default nothing is written, and the slow disk is named" {
	local before after
	mdadm_create /dev/md0 5 4
	count_io before writes "${DISKS[@]}"
	run -4 mdkeep bench md0 --time 1
	count_io after writes "${DISKS[@]}"
	assert_equal "$after" "$before"
	assert_contains "Slow disk: ${DISKS[3]} (serial DISK3)"
	refute_contains "Slow disk: ${DISKS[0]}"
	assert_matches 'md0 +seq-read .* [0-9]+%'
}

@test "writes need a place of their own" {
	mdadm_create /dev/md0 1 2
	mdadm --create /dev/md1 --quiet --run --level 1 --raid-devices 2 "${DISKS[2]}" missing
	mkfs.ext4 -q /dev/md0
	mkdir mounted
	run -3 mdkeep bench md0 --profile seq-write
	run -3 mdkeep bench md0 --directory mounted
	run -3 mdkeep bench md0 --destroy md1 --yes
	run -3 mdkeep bench md0 --destroy "${DISKS[0]}" --yes
	run -3 mdkeep bench md0 --destroy md0
	assert_contains 'ext4'
	run -2 mdkeep bench md0 --time 0
	mount /dev/md0 mounted
	run -3 mdkeep bench md0 --destroy md0 --yes
	assert_contains 'mounted on'
	run -3 mdkeep bench md0 --directory mounted --size 1G
}

@test "a scratch file harms nothing and does not stay" {
	mdadm_create /dev/md0 5 3
	mkfs.ext4 -q /dev/md0
	mkdir 'a:b c'
	mount /dev/md0 'a:b c'
	truncate -s 4M 'a:b c/kept'
	fill 'a:b c/kept' 1 4M
	run -0 mdkeep bench md0 --directory 'a:b c' --size 8M --time 1 --no-members --json
	assert_json '.runs[].profile' $'seq-read\nrandom-read\nseq-write\nrandom-write\nmixed\ncertify'
	assert_json '.runs[5] | [.block_bytes, .depth, .jobs, .loops, .bytes_per_second > 0]' '[4194304,64,4,5,true]'
	assert_equal "$(ls -A 'a:b c')" $'kept\nlost+found'
	verify 'a:b c/kept' 1 4M
}

@test "--destroy writes to the array, as fast as calculated" {
	mdadm_create /dev/md0 0 3
	fill /dev/md0 1 4M
	run -0 mdkeep bench md0 --destroy /dev/md0 --yes --profile seq-write --time 3 --json
	assert_json '.runs[3] | .bytes_per_second / .calculated_bytes_per_second | . > 0.3 and . < 2' true
	assert_json '.slow_members | length' 0
	refute verify /dev/md0 1 4M
	mdadm --examine --brief "${DISKS[0]}"
}

@test "fio ends when bench is killed" {
	mdadm_create /dev/md0 1 2
	mdkeep bench md0 --destroy md0 --yes --profile seq-write --no-members --time 100 3>&- &
	local bench=$!
	wait_until md_is md0 array_state active
	kill -KILL "$bench"
	wait_until refute pgrep --runstates D,R,S -x fio
}

@test "disks are measured one by one and all at once, and a sweep leaves them blank" {
	local before after
	count_io before writes "${DISKS[@]}"
	run -4 mdkeep bench "${DISKS[@]}" --time 1 --json
	count_io after writes "${DISKS[@]}"
	assert_equal "$after" "$before"
	assert_json '.slow_members | length' 1
	assert_json '.together.bytes_per_second > .runs[0].bytes_per_second' true
	assert_json '.runs[0] | .latency_p999_microseconds >= .latency_p99_microseconds' true
	mkfs.ext4 -q "${DISKS[3]}"
	run -3 mdkeep bench "${DISKS[@]}" --sweep --level 5 --yes
	assert_contains ext4
	run -0 mdkeep bench "${DISKS[@]:0:3}" --sweep --level 5 --chunk 64K --chunk 512K --profile seq-write --time 1 --size 8M --yes
	assert_matches '64 KiB .*#.*512 KiB .*#'
	refute grep -q '^md' /proc/mdstat
	refute mdadm --examine "${DISKS[0]}"
	[[ ! -e /etc/mdadm/mdadm.conf ]]
}
