# The README's commands, in a Debian 13 that has only make and git. The tests build on each other.
load ../lib
load ../../debian/lib
load ../../guest/lib/manual

setup_file() {
	fresh_debian trixie make,git
	with_checkout
	export ROOT
}

@test "it builds and installs, with neither QEMU nor a linter" {
	assert_equal "$(commands_of install)" "$(commands_of ../README mdkeep | sed '/^make install/q')"
	in_checkout "export MAKEFLAGS=-j$(nproc); $(commands_of getting-started Install)"
	in_checkout "$(commands_of install)"
	assert_contains mdkeep "$(in_root /usr/local/sbin/mdkeep version)"
	refute grep -E '^Package: (qemu|clang|shellcheck|bats)' "$ROOT/var/lib/dpkg/status"
	in_checkout 'make uninstall'
}

@test "the packages build and install" {
	in_checkout "apt-get install -qy --no-install-recommends debhelper build-essential && make deb"
	in_checkout 'apt-get install -qy --no-install-recommends ./build/deb/*.deb'
	assert_equal "$(in_root realpath /usr/sbin/mdadm)" /usr/sbin/mdkeep
	in_root apt-get purge -qy mdkeep mdkeep-mdadm
}

@test "make demo" {
	in_checkout 'make demo </dev/null'
}

@test "make check" {
	in_checkout 'make check'
}
