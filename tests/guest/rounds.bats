# Names and links under udevd. tests/guest/full/rounds.bats goes on for longer.
# vm: udev=yes
load lib
use rounds

@test "the link is there when a command returns, with no rules for md" {
	make_rounds 2
}

@test "mdadm's rules neither grab the members nor take the link away" {
	mdadm_udev_rules all
	make_rounds 2
}
