# The operations of the cut matrix on a pool. cuts.bash says what the functions are.
use cuts

A=/dev/data/data

stage_pool() {
	mkdir -p /etc/mdadm
	mdkeep create data --level mixed --chunk 64K --assume-clean --wait "${DISKS[@]:0:3}"
	fill_pool
}

# The volume begins on the first tier, and ends on the second.
at_both_ends() {
	"$1" "$A" 1 1M && "$1" "$A" 2 1M $(($(blockdev --getsize64 "$A") - 1048576))
}

fill_pool() { at_both_ends fill; }
pool_is_whole() { at_both_ends verify; }
read_tables() { blockdev --rereadpt "${DISKS[@]:0:4}"; }
pool_is_ok() { mdkeep wait data >/dev/null 2>&1 && [[ -b $A ]]; }

whole_without() {
	mdkeep fail data "$1" --yes >/dev/null 2>&1
	pool_is_whole
}

stage_pool_create() {
	mkdir -p /etc/mdadm
	COMMAND=(create data --level mixed --chunk 64K --assume-clean "${DISKS[@]:0:3}" --wait --yes)
}
begin_pool_create() { read_tables; }
# A cut before the first tier leaves partition tables, whose refusal advises this.
advised_pool_create() { mdkeep "${COMMAND[@]}" --wipe; }
is_done_pool_create() { pool_is_ok; }
check_pool_create() { fill_pool && whole_without "${DISKS[1]}"; }

stage_pool_add() {
	stage_pool
	mdkeep fail data "${DISKS[1]}" --yes
	mdkeep remove data "${DISKS[1]}"
	COMMAND=(add data "${DISKS[3]}" --wait --yes)
}
begin_pool_add() { read_tables && assemble_data 2>&1; }
is_whole_pool_add() { pool_is_whole; }
is_done_pool_add() { pool_is_ok; }
check_pool_add() { whole_without "${DISKS[2]}"; }

stage_pool_replace() {
	stage_pool
	COMMAND=(replace data "${DISKS[1]}" "${DISKS[3]}" --wait --yes)
}
begin_pool_replace() { read_tables && assemble_data; }
is_whole_pool_replace() { pool_is_whole; }
is_done_pool_replace() { pool_is_ok && ! compgen -G "/sys/block/md*/md/dev-${DISKS[1]#/dev/}*" >/dev/null; }
check_pool_replace() { check_pool_add; }
