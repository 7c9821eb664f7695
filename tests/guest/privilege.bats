# Without root, planted links, and the modes of what is stored.
load lib
use native

as_user() {
	setpriv --reuid 65534 --regid 65534 --clear-groups /usr/sbin/mdkeep "$@"
}

@test "queries work without root, and the rest says that it needs it" {
	local words
	new_array data 1 2
	for words in status 'detail data' 'wait data' metrics tune 'mdadm --version'; do
		# shellcheck disable=SC2086
		run -0 as_user $words
	done
	for words in "examine ${DISKS[0]}" 'stop data' "fail data ${DISKS[0]} --yes" 'scrub start data' 'undo --list'; do
		# shellcheck disable=SC2086
		run ! as_user $words
		assert_matches 'root|sudo'
	done
	assert_health data ok 1
}

@test "a planted link is not followed, and only what the verdict needs is stored for all to read" {
	mdadm_create /dev/md0 5 3 --metadata 0.90 --size 1M --chunk 64K
	: >victim
	ln -s "$PWD/victim" /var/tmp/backup
	run ! mdkeep grow md0 --chunk 128K --backup-file /var/tmp/backup --yes
	assert_contains 'is no backup of this array'
	rm /var/tmp/backup
	mkdir -p /run/mdkeep
	ln -s "$PWD/victim" /run/mdkeep/monitor.lock
	run -1 mdkeep monitor --once
	rm /run/mdkeep/monitor.lock
	refute test -s victim
	mdkeep create data --level 1 --size 1M --assume-clean "${DISKS[@]:3:2}"
	mdkeep scrub start data --wait
	mdkeep monitor --once
	assert_equal "$(find /var/lib/mdkeep -mindepth 1 -perm /022)" ''
	assert_equal "$(find /var/lib/mdkeep -mindepth 1 \( -name scrub -o -name rosters \) -prune -o -perm /077 -print)" ''
}
