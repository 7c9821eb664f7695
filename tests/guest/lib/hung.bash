# Disks that hang. A suspended mapping holds requests back; to one on top of it they stay in flight, as on a dead disk.

# hanging_disk VARIABLE DEVICE: a disk that answers until `hang inner` or `hang outer`.
hanging_disk() {
	local _sectors
	read -r _sectors <"/sys/class/block/${2##*/}/size"
	dmsetup create inner --table "0 $_sectors linear $2 0"
	dmsetup mknodes inner
	dmsetup create outer --table "0 $_sectors linear /dev/mapper/inner 0"
	dmsetup mknodes outer
	printf -v "$1" %s /dev/mapper/outer
}

hang() { dmsetup suspend --nolockfs "$1"; }

unhang() {
	local name
	for name in inner outer; do
		[[ ! -e /dev/mapper/$name ]] || dmsetup resume "$name"
	done
}

# stuck_write ARRAY: starts a write, and waits until the array holds it. WRITER is its process.
stuck_write() {
	dd if=/dev/zero of="/dev/$1" bs=4k count=1 seek=2048 oflag=direct status=none 3>&- &
	WRITER=$!
	wait_until file_contains "/proc/$WRITER/stat" ') D '
}

# ends COMMAND...: the command must end and close its output. Sets output and status, as `run` does.
ends() {
	rm -f ended
	{
		local text result=0
		text=$("$@" 2>&1) || result=$?
		echo "$text" >said
		echo "$result" >ended
	} 3>&- &
	wait_until -t 40 test -s ended || fail "it hangs: $*" || return
	read -r status <ended
	output=$(<said)
}
