# The guest as a whole: the programs under test, udev, the power, the webhook receiver.

# mdkeep, called by the name mdadm.
ours() {
	/job/as-mdadm/mdadm "$@"
}

settle() {
	[[ $UDEV == no ]] || udevadm settle
}

# udev_rules FILE...: active until the test ends. Without udevd it does nothing.
udev_rules() {
	[[ $UDEV == yes ]] || return 0
	cp "$@" /run/udev/rules.d/
	udevadm control --reload
}

# Debian's rules: `names` makes /dev/md/NAME; `all` also assembles arrays as their disks appear.
mdadm_udev_rules() {
	case ${1:-names} in
	names) udev_rules "$MDADM_DIR"/lib/udev/rules.d/63-md-raid-arrays.rules ;;
	all) udev_rules "$MDADM_DIR"/lib/udev/rules.d/*.rules ;;
	*) fail "mdadm_udev_rules takes names or all" ;;
	esac
}

project_udev_rules() {
	udev_rules "$REPO"/udev/*.rules
}

# Completed writes survive; the page cache does not.
power_cut() {
	echo 137 >/out/.vm/status
	echo b >/proc/sysrq-trigger
}

# start_receiver [NAME [PORT]]: an HTTP server on loopback. Sets RECEIVER_URL, RECEIVER_DIR and RECEIVER_PID.
# tests/tools/receiver.c describes the files in RECEIVER_DIR.
start_receiver() {
	local port
	RECEIVER_DIR=${BATS_TEST_TMPDIR:-/scratch}/${1:-receiver}
	read -r port RECEIVER_PID < <(receiver "$RECEIVER_DIR" "${2:-0}" 3>&-)
	RECEIVER_URL=http://127.0.0.1:$port
}

# received TEXT: has the receiver accepted a body with TEXT in it?
received() {
	file_contains "$RECEIVER_DIR/bodies" "$1"
}
