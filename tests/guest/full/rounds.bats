# Fifty rounds of create, stop and assemble under udevd.
# vm: udev=yes timeout=2400
TEST_TIMEOUT=900
load ../lib
use rounds

@test "fifty rounds with no rules for md" {
	make_rounds 50
}

@test "fifty rounds with mdadm's rules" {
	mdadm_udev_rules all
	make_rounds 50
}
