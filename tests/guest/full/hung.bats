# No command hangs with a disk.
load ../lib
use native
use hung
use monitor

TEST_TIMEOUT=600

teardown() {
	unhang
	standard_teardown
}

every_command_ends() {
	local line words
	while read -r line; do
		read -ra words <<<"$line"
		ends "${words[@]}"
		echo "$line: $status: ${output:0:150}"
		# Each command has to find the hang for itself.
		rm -rf /run/mdkeep/hung
	done <<-END
		mdkeep status
		mdkeep detail data
		mdkeep metrics
		mdkeep doctor
		mdkeep disks
		mdkeep config check
		mdkeep config save --dry-run
		mdkeep examine $slow
		mdkeep examine --all
		mdkeep assemble --all
		mdkeep monitor --once
		mdkeep scrub start data
		mdkeep scrub status
		mdkeep heal data --yes
		mdkeep add data ${DISKS[4]} --yes
		mdkeep replace data ${DISKS[1]} ${DISKS[4]} --yes
		mdkeep grow data --add ${DISKS[4]} --yes
		mdkeep tune data --dry-run
		mdkeep wipe $slow --yes
		mdkeep rescue $slow ${DISKS[1]}
		mdkeep create other --level 1 $slow ${DISKS[5]} --yes
		mdkeep undo --yes
		mdkeep stop data
		ours -D /dev/md/data
		ours -Ds
		ours -E $slow
		ours -Es
		ours -X $slow
		ours -Q $slow
		ours -I $slow
		ours -As
		ours --zero-superblock $slow
		ours --action=check /dev/md/data
		ours --readonly /dev/md/data
		ours /dev/md/data --add ${DISKS[4]}
		ours /dev/md/data --replace ${DISKS[1]}
		ours -G /dev/md/data --bitmap=none
		ours -G /dev/md/data --size=8M
		ours -Ss
	END
	unhang
	verify /dev/md/data 1 1M
}

prepare() {
	hanging_disk slow "${DISKS[0]}"
	mdkeep create data --level 5 --size 16M --wait --yes "$slow" "${DISKS[@]:1:2}"
	fill /dev/md/data 1 1M
	node=$(readlink -f /dev/md/data)
	export MDKEEP_PROBE_TIMEOUT=2
}

@test "every command ends while a write waits for a dead disk" {
	prepare
	hang inner
	stuck_write "${node#/dev/}"
	every_command_ends
}

@test "every command ends on a suspended member of an idle array" {
	prepare
	hang outer
	every_command_ends
}

@test "the monitor finds a hung member by itself, and tells when it answers again" {
	webhook_settings '[monitor]' 'interval = 2s'
	prepare
	start_monitor
	hang inner
	stuck_write "${node#/dev/}"
	wait_until -t 60 received '(serial DISK0) does not answer'
	unhang
	wait_until -t 60 received Recovered
}

@test "a wait for a sync ends when a member hangs" {
	prepare
	sync_speed 200
	mdkeep scrub start data
	hang inner
	ends mdkeep wait data
	assert_status 4
	assert_contains '(serial DISK0) does not answer'
	ends ours --wait /dev/md/data
	assert_status 1
	unhang
	sync_speed fast
	wait_idle "${node#/dev/}"

	sync_speed 200
	(wait_until md_is "${node#/dev/}" sync_action check && hang inner) 3>&- &
	ends mdkeep scrub start data --wait
	assert_contains '(serial DISK0) does not answer'
}

@test "a slow disk is not hung" {
	null_disk slow 32 700
	mdadm -CqR /dev/md0 -l1 -n2 --assume-clean "$slow" "${DISKS[1]}"
	dd if=/dev/zero of=/dev/md0 bs=4k count=1000 oflag=direct status=none 3>&- &
	for _ in 1 2 3 4 5 6 7 8; do
		MDKEEP_PROBE_TIMEOUT=3 run -0 mdkeep status md0 --check
	done
	kill $!
}
