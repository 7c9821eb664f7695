# The helpers that every guest suite and script has. Other files in lib/ are loaded with `use NAME`.

# bats' trap before every command makes a test several times slower; lib/suite.bash finds a failed line without.
[[ ${BATS_TEST_NAME:-} ]] || trap - DEBUG

GUEST_LIB=${BASH_SOURCE[0]%.bash}

use() {
	# shellcheck source=/dev/null
	source "$GUEST_LIB/$1.bash"
}

use assert
use machine
use disks
use arrays
use reset
[[ ! ${BATS_TEST_FILENAME:-} ]] || use suite
