# Staging disasters on arrays that hold a filesystem of known files.

use native

# stage LEVEL COUNT [OPTION]...: mdadm's array "data" as md0, with ext4 and the files of seed 1.
stage() {
	mdadm_create /dev/md0 "$1" "$2" --name data "${@:3}"
	mkfs.ext4 -q -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 /dev/md0
	write_files /dev/md0 1 "${STAGE_MIB:-3}"
}

# write_files DEVICE SEED [MIB]
write_files() {
	mount "$1" /mnt
	files fill /mnt "$2" "${3:-3}"
	umount /mnt
}

# assert_files DEVICE SEED...
assert_files() {
	local seed
	mount -o ro "$1" /mnt
	for seed in "${@:2}"; do
		files verify /mnt "$seed" "${STAGE_MIB:-3}"
	done
	umount /mnt
}

stop_md0() {
	wait_until mdadm --stop --quiet /dev/md0
}

# kill_member DEVICE: fails one member too many, which the kernel does while saying that it is busy.
kill_member() {
	md_set md0 "dev-${1##*/}/state" faulty 2>/dev/null || true
}

# try_first CODE SEEDS ARGUMENT...: the first plan has this code, and its trial has the files of each of SEEDS
# while the members stay as they were. The report is left in $output.
try_first() {
	local before seeds
	read -ra seeds <<<"$2"
	before=$(checksum "${DISKS[@]}")
	run -0 mdkeep rescue "${@:3}" --try --json
	assert_json '.arrays[0].plans[0].code' "$1"
	assert_files /dev/md/rescue "${seeds[@]}"
	assert_equal "$(checksum "${DISKS[@]}")" "$before"
}

# commit_trial SEED...: the array then runs on the real members, with no overlay left.
commit_trial() {
	local arrays
	run -0 mdkeep rescue --commit --yes
	arrays=(/sys/block/md*/md/dev-*)
	refute_contains dev-dm "${arrays[*]}"
	refute test -e /sys/block/dm-0
	arrays=("${arrays[0]#/sys/block/}")
	assert_files "/dev/${arrays[0]%%/*}" "$@"
}

# rescued CODE SEEDS ARGUMENT...
rescued() {
	local seeds
	read -ra seeds <<<"$2"
	try_first "$@"
	commit_trial "${seeds[@]}"
}
