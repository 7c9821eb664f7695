# The helpers of suites that run on the host: assertions, and machines that outlive a boot.
bats_require_minimum_version 1.5.0
source "${BASH_SOURCE[0]%/*}/../guest/lib/assert.bash"

# machine_create [OPTION]...: a machine with blank disks; every boot gets these options of tests/vm/run.
# MACHINE holds its images (disk0.raw, ...), and MACHINE_OUT is the guest's /out.
machine_create() {
	MACHINE=$(mktemp -d "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/machine.XXXXXX")
	MACHINE_OUT=$MACHINE/out
	MACHINE_OPTIONS=("$@")
	mkdir "$MACHINE_OUT"
}

# machine_boot [OPTION]... <<'END': boots, runs standard input as a script that stops at the first command
# that fails, and switches off. Arrays are not stopped first.
machine_boot() {
	{
		# shellcheck disable=SC2016
		echo 'set -eE; trap '\''echo "line $LINENO failed: $BASH_COMMAND" >&2'\'' ERR;' "$(cat)"
	} >"$MACHINE/script"
	setpriv --pdeathsig TERM "$MDKEEP_VM" --kernel "$KERNEL" --machine "$MACHINE" "${MACHINE_OPTIONS[@]}" "$@" \
		--script "$MACHINE/script" 3>&-
}

# As machine_boot, for a script that must end by calling power_cut.
machine_boot_until_cut() {
	local boot_status=0
	machine_boot "$@" || boot_status=$?
	((boot_status == 137)) || fail "expected a power cut, but the boot ended with status $boot_status"
}
