# A real Debian system, from debootstrap, whose root lies on an array. Making it takes root.

DEBIAN_FILES=${BASH_SOURCE[0]%/*}
DEBIAN_PACKAGES=systemd-sysv,udev,kmod,busybox,zstd,e2fsprogs,lvm2,initramfs-tools,dracut-core,libjson-c5,libinih1,libisal2,libcryptsetup12,libfdisk1
ROOT_UUID=0b0e7a52-6d64-4b65-8570-726f6f746673
ARRAY_UUID=3aaa0122:29827cfa:5331ad66:ca767371

die() {
	fail "$@"
}

# bootstrap_debian RELEASE PACKAGE,...
bootstrap_debian() {
	debootstrap --variant=minbase --include="$2" "$1" root "$(debian_mirror)"
	rm -rf root/var/cache/apt/archives/*.deb root/var/lib/apt/lists/*_* root/usr/share/{doc,man,locale,info}/*
}

# fresh_debian RELEASE PACKAGE,... [NAME]: sets ROOT to a new system.
fresh_debian() {
	local digest
	((EUID == 0)) || fail "debootstrap needs root"
	read -r digest _ < <(cksum <<<"$1 $2")
	# shellcheck source=../vm/cache.bash
	source "$DEBIAN_FILES/../vm/cache.bash"
	cached "debian-$digest" bootstrap_debian "$@"
	ROOT=$BATS_FILE_TMPDIR/${3:-root}
	cp -a "$CACHE/debian-$digest/root" "$ROOT"
}

# build_packages: sets DEBS to a directory with the project's packages. The suites of one run share them.
build_packages() {
	local build=${BUILD:-build}
	[[ $build == /* ]] || build=$REPO/$build
	DEBS=$MDKEEP_STAGE/deb
	(
		flock 9
		[[ -d $DEBS ]] && exit
		make -C "$REPO" deb BUILD="$build" >"$DEBS.log" 2>&1 || fail "$(tail -30 "$DEBS.log")"
		mkdir "$DEBS"
		cp "$build"/deb/*.deb "$DEBS/"
	) 9>"$DEBS.lock"
}

package_commit() {
	mkdir tree
	git -C "$REPO" archive "$1" | tar -x -C tree
	env -u MAKEFLAGS -u BUILD make -C tree deb >log 2>&1 || fail "$(tail -30 log)"
	mv tree/build/deb/*.deb .
	rm -r tree log
}

# release_packages COMMIT: sets RELEASE_DEBS to a directory with the packages of an earlier release.
release_packages() {
	# shellcheck source=../vm/cache.bash
	source "$DEBIAN_FILES/../vm/cache.bash"
	cached "release-$1" package_commit "$1"
	# shellcheck disable=SC2034
	RELEASE_DEBS=$CACHE/release-$1
}

# in_root COMMAND...: in the tree $ROOT, which sees none of the host's disks. Its guests queue with the host's.
in_root() {
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount -t tmpfs sys "$0/sys"; mkdir "$0/sys/block"
		mkdir -p "$0/dev/pts"; mount -t devpts -o newinstance,ptmxmode=666 pts "$0/dev/pts"
		slots=/tmp/mdkeep-vm-slots; mkdir -p "$0$slots"; [ ! -d $slots ] || mount --bind $slots "$0$slots"
		exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"' "${ROOT:?}" "$@"
}

# debian_tree [RELEASE]: sets ROOT to a system with the tests' kernel and neither mdadm nor mdkeep, and RELEASE to that
# of the kernel.
debian_tree() {
	local unit
	fresh_debian "${1:-bookworm}" "$DEBIAN_PACKAGES"
	prepare_cache "${KERNEL:?}"
	RELEASE=$(<"$KERNEL_DIR/release")
	cp -a "$KERNEL_DIR/lib/modules" "$ROOT/usr/lib/"
	cp "$KERNEL_DIR"/boot/config-* "$ROOT/boot/"
	mkdir -p "$ROOT"/{out,etc/mdadm}
	cp "$DEBIAN_FILES/job" "$ROOT/usr/local/sbin/"
	cp "$DEBIAN_FILES/job.service" "$ROOT/etc/systemd/system/"
	echo debian >"$ROOT/etc/hostname"
	echo "UUID=$ROOT_UUID / ext4 defaults 0 0" >"$ROOT/etc/fstab"
	printf 'MAILADDR admin@example.org\nARRAY /dev/md/root UUID=%s\n' $ARRAY_UUID >"$ROOT/etc/mdadm/mdadm.conf"
	printf 'MODULES=list\nRESUME=none\nCOMPRESS=zstd\nCOMPRESSLEVEL=3\n' >"$ROOT/etc/initramfs-tools/conf.d/test"
	printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic >>"$ROOT/etc/initramfs-tools/modules"
	printf '#!/bin/sh\nexit 101\n' >"$ROOT/usr/sbin/policy-rc.d"
	chmod +x "$ROOT/usr/sbin/policy-rc.d"
	# They take an emulated CPU long. The last is mdadm's, and runs dracut at every shutdown.
	for unit in getty.target {ldconfig,systemd-hwdb-update,e2scrub_reap,mdadm-shutdown}.service \
		{apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim}.timer; do
		ln -s /dev/null "$ROOT/etc/systemd/system/$unit"
	done
	in_root systemctl --quiet enable job.service
}

# boot_image initramfs-tools|dracut NAME: builds $ROOT/../NAME.
boot_image() {
	if [[ $1 == dracut ]]; then
		in_root dracut --quiet --force --no-hostonly --no-early-microcode --nostrip --compress 'zstd -3' \
			--add-drivers 'virtio_pci virtio_blk ext4' --tmpdir /var/tmp /image "$RELEASE"
	else
		in_root mkinitramfs -o /image "$RELEASE"
	fi
	mv "$ROOT/image" "$ROOT/../$2"
}

# pack_tree [SIZE]: the tree as a filesystem in the machine's /out/root.img.
pack_tree() {
	mke2fs -q -t ext4 -U $ROOT_UUID -E lazy_itable_init=0 -d "$ROOT" "$MACHINE_OUT/root.img" "${1:-400M}"
}

# server_tree: as debian_tree, for a system that is on no array and whose packages start their services. It has the
# tests' tools, and what webhooks need. Its initramfs is $BATS_FILE_TMPDIR/image.
server_tree() {
	DEBIAN_PACKAGES+=,libcurl4,fdisk
	debian_tree bookworm
	rm -r "$ROOT"/{etc/mdadm,usr/sbin/policy-rc.d}
	mkdir "$ROOT/scratch"
	cp "$MDKEEP_STAGE"/bin/{pattern,receiver,jsonpath} "$ROOT/usr/local/bin/"
	boot_image initramfs-tools image
}

# server_create DISKS: a machine with that tree on /dev/vda, and then these blank disks.
server_create() {
	machine_create --disks "1x600M,$1" --timeout 900
	pack_tree 600M
	mv "$MACHINE_OUT/root.img" "$MACHINE/disk0.raw"
	one_slot
}

# The boots of a story queue once.
one_slot() {
	# shellcheck source=../vm/slot.bash
	source "$REPO/tests/vm/slot.bash"
	take_slot
	export MDKEEP_SLOT=taken
}

# debian_boot IMAGE 'BOOT WORDS' [OPTION]... <<'END': as machine_boot, in the machine's own system. The
# script has the assertions and the helpers for arrays and disks. Sets CONSOLE to the console's log.
debian_boot() {
	cat "$DEBIAN_FILES"/../guest/lib/{assert,arrays,disks,machine,smartctl}.bash >"$MACHINE_OUT/helpers.bash"
	# shellcheck disable=SC2034
	CONSOLE=$MACHINE_OUT/.vm/console
	machine_boot --initrd "$1" --append "root=UUID=$ROOT_UUID ro systemd.show_status=no $2" "${@:3}"
}

# with_checkout: puts the committed project in $ROOT/src, and lets apt there reach what it reaches here.
with_checkout() {
	git clone --quiet "$REPO" "$ROOT/src"
	apt-config dump Acquire >"$ROOT/etc/apt/apt.conf.d/99host"
	cp /etc/{hosts,resolv.conf} "$ROOT/etc/"
}

# in_checkout 'COMMAND LINE'
in_checkout() {
	in_root env HOME=/root sh -ec "cd /src; $1"
}
