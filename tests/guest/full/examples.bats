# The examples of every manual page, run as they stand. A page's scene_NAME replaces the usual mirror "data".
# vm: disks=8x48M
TEST_TIMEOUT=900
load ../lib
use native
use monitor
use manual
use containers

usual_scene() {
	ours --create /dev/md0 --quiet --run --name data --level "${1:-1}" -n "${2:-2}" --size 8M --data-offset 4M \
		--assume-clean "${DISKS[@]:1:${2:-2}}"
}

scene_mdkeep() { :; }
scene_create() { :; }
scene_mdadm() { :; }
scene_grow() { usual_scene 5 3; }
scene_assemble() { usual_scene && mdkeep stop data; }
scene_incremental() { scene_assemble; }
scene_wipe() { scene_assemble; }
scene_rescue() { usual_scene && mkfs.ext4 -q /dev/md0 && mdkeep stop data; }
scene_remove() { usual_scene && mdkeep fail data /dev/sdb --yes; }
scene_alert() { scene_remove && stand_in sendmail && webhook_settings && mdkeep monitor --once; }
scene_status() { usual_scene && stand_in mail; }
scene_stop() { usual_scene && mkfs.ext4 -q /dev/md0 && mount /dev/md0 /srv; }
scene_config() { usual_scene && stand_in update-initramfs && mount --bind / /mnt; }
scene_destroy() { usual_scene && mdkeep rename data old; }
scene_heartbeat() { stand_in systemctl; }
scene_mdmon() {
	new_container ours imsm 2 && new_volume ours v 1 2 && kill -KILL "$(monitor_pid)" && wait_until no_metadata_monitor
}
scene_rename() { ours --create /dev/md127 --quiet --run --level 1 -n 2 --size 8M --assume-clean "${DISKS[@]:1:2}"; }
scene_adopt() {
	ours --create /dev/md127 --quiet --run --homehost oldnas --name data --level 1 -n 2 --assume-clean "${DISKS[@]:1:2}"
}
scene_undo() {
	for _ in {1..12}; do mkswap -q /dev/sdb 2>/dev/null && mdkeep wipe /dev/sdb --all --yes; done
}

mdkeep() {
	answering "$@"
}

mdadm() {
	ours "$@"
}

# runs_example LINE: 4 is for trouble found. The guest has no bay with a light.
runs_example() {
	case $1 in
	*'create big'*) reset_guest ;;
	*'replace data slot'* | *'replace data '*/dev/sdg) reset_guest && usual_scene ;;
	*'bench /dev/'*) reset_guest ;;
	'mdkeep top') set -- "$1 --count 2" ;;
	esac
	run eval "$1" </dev/null
	case $1 in
	*--locate*) assert_contains light ;;
	'mdadm --wait'*) assert_matches '^[01]$' "$status" ;;
	*) [[ $status == [04] ]] || fail "$1: status $status" "$output" ;;
	esac
}

@test "each page's examples run" {
	local page name line letter index=0 examples failed=()
	for letter in {a..g}; do ln -s "${DISKS[index++]}" "/dev/sd$letter"; done
	ln -s sdb /dev/sdb1
	for page in "$REPO"/man/*.8.in; do
		name=${page##*/} name=${name%.8.in} name=${name#mdkeep-}
		mapfile -t examples < <(sed -n '/^\.SH EXAMPLES/,/^\.SH SEE/{/^\.EX/,/^\.EE/{/^\./d;s/\\-/-/g;s/\\&//g;s/\\(aq/'\''/g;p}}' "$page")
		((${#examples[@]})) || fail "$name has no example"
		sync_speed fast
		if declare -F "scene_$name" >/dev/null; then "scene_$name"; else usual_scene; fi >/dev/null 2>&1
		for line in "${examples[@]}"; do
			runs_example "$line" || failed+=("$line")
		done
		reset_guest
	done
	assert_equal "${failed[*]}" ''
}
