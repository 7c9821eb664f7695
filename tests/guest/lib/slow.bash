# A mirror whose legs have a latency that can change.

# set_delay FAULTY_DISK MILLISECONDS: of its reads.
set_delay() {
	local name sectors under
	read -r name <"/sys/block/${1##*/}/dm/name"
	read -r sectors <"/sys/block/${1##*/}/size"
	under=/dev/${name#faulty-}
	dmsetup reload "$name" --table "0 $sectors delay $under 0 $2 $under 0 0"
	dmsetup resume --nolockfs "$name"
}

# delayed_mirror: /dev/md/data, on LEGS, which take 4 ms for a read.
delayed_mirror() {
	local disk leg
	LEGS=()
	for disk in "${DISKS[@]:0:2}"; do
		faulty_disk leg "$disk"
		set_delay "$leg" 4
		LEGS+=("$leg")
	done
	mdkeep create data --level 1 --assume-clean --yes "${LEGS[@]}" >/dev/null
}

RANDOM_READS=(fio --name=reads --filename=/dev/md/data --rw=randread --bs=4k --direct=1 --ioengine=libaio --iodepth=8
	--thread --time_based)
