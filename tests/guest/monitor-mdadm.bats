# mdadm --monitor, against Debian's.
load lib
use monitor

setup() {
	standard_setup
	# shellcheck disable=SC2016
	printf '#!/bin/sh\necho "$1|$2|$3"\n' >hook
	chmod +x hook
}

# alike OPTION...: the same lines, in any order and but for the time, and the same status.
alike() {
	local tool results=()
	for tool in mdadm ours; do
		results+=("$({
			"$tool" --monitor "$@" 2>&1 || echo "status $?"
		} | sed 's/^... .. ..:..:..: //' | sort)")
	done
	assert_equal "${results[1]}" "${results[0]}"
}

@test "one look gives mdadm's events, messages and status" {
	alike --scan -p "$PWD/hook"
	mdadm -CqR /dev/md0 -l1 -n2 "${DISKS[0]}" missing
	mdadm -CqR /dev/md1 -l0 -n2 "${DISKS[@]:1:2}"
	alike --scan -1
	alike --scan -1 --test -p "$PWD/hook"
	alike -1 /dev/md0 /dev/md1 /dev/md9
	alike -1
	alike -1 /dev/md0 --pid-file pid
	mkdir /etc/mdadm
	printf '%s\n' "$(mdadm --detail --brief /dev/md0) spares=1" "PROGRAM $PWD/hook" \
		'ARRAY /dev/md/gone UUID=11111111:22222222:33333333:44444444' >/etc/mdadm/mdadm.conf
	alike --scan -1
	alike -1 /dev/md0
	refute test -e /var/lib/mdkeep/monitor
}

@test "as a daemon it follows a failure, moves a spare and mails what mdadm mails" {
	local pid
	# shellcheck disable=SC2016
	printf '#!/bin/sh\necho "$1|$2|$3" >>%s/calls\n' "$PWD" >hook
	printf '#!/bin/sh\ngrep ^Subject >>%s/subjects\n' "$PWD" >sendmail
	chmod +x sendmail
	mdadm_create /dev/md0 1 2
	mdadm -CqR /dev/md1 -l1 -n2 -x1 --assume-clean "${DISKS[@]:2:3}"
	mdadm --detail --scan | sed 's/$/ spare-group=all/' >mdadm.conf
	PATH=$PWD:$PATH ours --monitor --scan -c mdadm.conf -f -i pid -t -m root -p "$PWD/hook" 3>&-
	pid=$(<pid)
	wait_until file_contains calls 'TestMessage|/dev/md1'
	run -1 ours --monitor --scan -m root
	assert_contains 'Only one autorebuild process'

	# So small a rebuild could end before the move is told of.
	md_set md0 sync_max 0
	fail_disk md0 1
	wait_until file_contains calls MoveSpare
	md_set md0 sync_max max
	wait_until file_contains calls "SpareActive|/dev/md0|${DISKS[4]}"
	kill "$pid"
	wait_until test ! -e pid
	run -0 grep -v '^Test\|^Rebuild[S0-9]' calls
	assert_equal "${lines[*]}" \
		"Fail|/dev/md0|${DISKS[1]} MoveSpare|/dev/md0|/dev/md1 RebuildFinished|/dev/md0| SpareActive|/dev/md0|${DISKS[4]}"
	run -0 grep -v TestMessage subjects
	assert_equal "$output" "Subject: Fail event on /dev/md0:$HOSTNAME"
}
