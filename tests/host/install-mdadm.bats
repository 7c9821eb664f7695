# make install-mdadm.
load lib

make_into() {
	make -s -C "$REPO" BUILD="$BUILD" DESTDIR="$BATS_TEST_TMPDIR" "$@"
}

@test "it takes mdadm's name, rules and units, in a form that dracut can edit" {
	local root=$BATS_TEST_TMPDIR rule=$BATS_TEST_TMPDIR/lib/udev/rules.d/64-md-raid-assembly.rules
	make_into install-mdadm
	assert_equal "$(readlink "$root/sbin/mdadm")" /usr/local/sbin/mdkeep
	# shellcheck disable=SC2016
	assert_contains 'IMPORT{program}="/sbin/mdadm --incremental --export $devnode' "$(<"$rule")"
	assert_contains mdadm-last-resort@ "$(<"$rule")"
	refute_contains TEST== "$(<"$rule")"
	[[ -f $root/lib/systemd/system/mdadm-last-resort@.timer && -x $root/usr/share/initramfs-tools/hooks/mdkeep ]]
	[[ -f $root/usr/local/share/man/man5/mdadm.conf.5 ]]
	refute grep -rIE '/usr/(sbin|share)/mdkeep' "$root"/{lib,usr/lib,usr/share/initramfs-tools,usr/local/{lib,share/mdkeep}}
}

@test "it leaves an installed mdadm alone" {
	mkdir "$BATS_TEST_TMPDIR/sbin"
	echo real >"$BATS_TEST_TMPDIR/sbin/mdadm"
	run -2 make_into install-mdadm
	assert_contains "mdadm is installed"
	assert_equal "$(<"$BATS_TEST_TMPDIR/sbin/mdadm")" real
}
