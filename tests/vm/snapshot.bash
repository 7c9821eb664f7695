# Booting the kernel is most of a short run, and is the same every time. So a guest is saved once, before it has
# looked at any disk or share, and later guests of the same shape resume from there.

# The guest waits until this I/O port reads "G". Its value is no part of a snapshot.
gate() {
	printf 'isa-debugcon,chardev=gate,readback=%d' "'$1"
}

monitor_commands() {
	local start=$SECONDS
	until [[ -s gate ]] || ((SECONDS - start > 300)) || grep -qs 'Kernel panic' console; do
		sleep 0.2
	done
	[[ ! -s gate ]] || printf '%s\n' stop 'migrate_set_parameter max-bandwidth 100G' 'migrate "exec:cat >memory"' \
		'info migrate'
	echo quit
}

save_snapshot() {
	monitor_commands | setpriv --pdeathsig KILL qemu-system-x86_64 "${QEMU_ARGS[@]}" -serial file:console \
		-chardev file,id=gate,path=gate -device "$(gate W)" -monitor stdio >monitor
	grep -q 'status: completed' monitor || die "the guest did not boot: $(tail -n 40 console)"
	zstd -q -1 --rm memory
}

# resume_from_snapshot SHAPE: SHAPE names whatever sets this guest's hardware apart.
resume_from_snapshot() {
	local digest name
	# The guest has measured the host's clock rate, and the saved state suits only this QEMU.
	read -r digest _ < <({
		echo "$1"
		grep -m1 '^model name' /proc/cpuinfo
		stat -Lc '%s %Y' "$(command -v qemu-system-x86_64)"
		cat "$REPO"/tests/vm/{run,disks.bash,snapshot.bash}
	} | cksum)
	name=${INITRAMFS#"$CACHE"/}
	name=${name%/*}/snapshot-$digest
	# Otherwise the guest would resume as it was saved: stopped.
	QEMU_ARGS+=(-global migration.store-global-state=off)
	cached "$name" save_snapshot
	name=$CACHE/$name/memory.zst
	QEMU_ARGS+=(-incoming "exec:zstd -dc ${name@Q}")
}
