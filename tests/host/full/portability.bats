# Other machines and another compiler. The unit tests of the layers up to state/ run under qemu-user.
load ../lib
load ../../vm/cache

die() {
	fail "$@"
}

# With package lists of its own, so that this machine gains no architecture.
unpack_libraries() {
	local package options=(-qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State::lists=$PWD/lists"
		-o "Dir::Cache=$PWD/lists" -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)")
	mkdir -p lists/partial
	apt-get "${options[@]}" update
	apt-get "${options[@]}" download libcmocka0 libcmocka-dev libjson-c5 libjson-c-dev libinih1 libisal2 \
		libudev1 libudev-dev libfdisk1 libblkid1 libuuid1 libsmartcols1
	for package in *.deb; do dpkg-deb -x "$package" .; done
	rm -r lists ./*.deb
}

build() {
	MAKEFLAGS='' make -s -k -C "$REPO" -j"$(nproc)" "$@"
}

# native VARIABLE: its value in this machine's build. Sonames and headers are the same on each architecture.
native() {
	build --eval "print-value: ; @echo \$($1)" print-value
}

# passes_on DEBIAN_ARCHITECTURE TRIPLET QEMU
passes_on() {
	local libraries=$CACHE/cross-libraries-$1/usr/lib/$2 out=$BATS_TEST_TMPDIR program
	cached "cross-libraries-$1" unpack_libraries "$1"
	# One of the header directories has this machine's libc too, so they come after the cross compiler's own.
	build BUILD="$out" CC="$2-gcc" SONAMES="$(native SONAMES)" SANITIZE=-O1 UNIT_FILES='src/core/% src/feature/%' \
		LIBRARY_CFLAGS="$(native LIBRARY_CFLAGS | sed 's/-isystem/-idirafter/g')" \
		LDFLAGS="-L$libraries" unit-programs
	cd "$REPO" || return
	for program in "$out"/unit/test_*; do
		run -0 "$3" -L "/usr/$2" -E "LD_LIBRARY_PATH=$libraries" "$program"
		assert_contains '[  PASSED  ]'
	done
}

@test "big-endian: s390x" {
	passes_on s390x s390x-linux-gnu qemu-s390x
}

@test "32-bit: armhf" {
	passes_on armhf arm-linux-gnueabihf qemu-arm
}

@test "all builds with clang" {
	build BUILD="$BATS_TEST_TMPDIR" CC=clang all
	run -0 "$BATS_TEST_TMPDIR/mdkeep" version
}

unpack_old_libraries() {
	use_release bullseye
	unpack . lib{blkid,cmap,corosync-common,cryptsetup,curl4-openssl,devmapper,dlm,fdisk,inih,isal,json-c,smartcols,systemd,udev}-dev
	unpack curl curl libcurl4 libssl1.1 libldap-2.4-2
	rm -rf apt
}

# No newer than those of RHEL 9 and Ubuntu 22.04.
@test "it builds with gcc 11 and the headers of Debian 11, and delivers through its libcurl 7.74" {
	local old=$CACHE/libraries-bullseye
	cached libraries-bullseye unpack_old_libraries
	build BUILD="$BATS_TEST_TMPDIR" CC=gcc-11 all \
		LIBRARY_CFLAGS="$(printf -- "-isystem $old/usr/include/%s " . x86_64-linux-gnu blkid json-c libfdisk libsmartcols)"
	export LD_LIBRARY_PATH=$old/curl/usr/lib/x86_64-linux-gnu
	assert_contains libcurl/7.74 "$("$old/curl/usr/bin/curl" --version)"
	PATH=$BATS_TEST_TMPDIR:$old/curl/usr/bin:$PATH bats --filter 'TLS|SMTP' "$REPO/tests/host/monitor-peers.bats"
}
