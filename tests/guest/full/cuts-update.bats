# Each --update is killed, and given EIO and ENOSPC, at each of its writes in turn.
# vm: disks=8x4M timeout=7200 kernel=6.12
TEST_TIMEOUT=1800
load ../lib
use native
use cuts

@test "uuid" {
	cut_update uuid '-l1 -b internal' '-u 01234567:89abcdef:00112233:44556677' 01234567:89abcdef:00112233:44556677
}

@test "name" {
	cut_update name -l1 '-N renamed' renamed
}

@test "homehost" {
	cut_update homehost -l1 '--homehost other' other:
}

@test "super-minor" {
	cut_update super-minor '-l1 -e0.90' '' 'Preferred Minor : 1'
}

@test "summaries" {
	cut_update summaries '-l1 -e0.90' '' 'Total Devices : 2' nr_disks=5
}

@test "sparc2.2" {
	cut_update sparc2.2 '-l1 -e0.90' '' ' - correct' sparc
}

@test "revert-reshape" {
	REVERTED=(--add "${DISKS[3]}") SLOTS=4
	cut_everywhere revert "${CUTS_WITH[@]}"
}

@test "revert-reshape of a change of chunk, killed" {
	REVERTED=(--chunk 32K) SLOTS=3
	cut_everywhere revert kill
}

@test "byteorder" {
	cut_update byteorder '-l1 -e0.90' '' 'Raid Devices : 2' swap
}

@test "metadata" {
	cut_update metadata '-l1 -e0.90' '' 'Version : 1.0'
}

@test "resync" {
	cut_update resync -l1 '' 'State : active'
}

@test "devicesize" {
	cut_update devicesize '-l1 -z 1M --data-offset 1M' '' 'Avail Dev Size : 6144' data_size=4096
}

@test "bitmap" {
	cut_update bitmap -l1 '' 'Internal Bitmap'
}

@test "no-bitmap" {
	cut_update no-bitmap '-l1 -b internal' '' '!Internal Bitmap'
}

@test "bbl" {
	cut_update bbl -l1 '' 'Bad Block Log' no-bbl
}

@test "no-bbl" {
	cut_update no-bbl -l1 '' '!Bad Block Log'
}

@test "force-no-bbl" {
	cut_update force-no-bbl -l1 '' '!Bad Block Log'
}

@test "ppl" {
	cut_update ppl '-l5 -c64' '' PPL
}

@test "no-ppl" {
	cut_update no-ppl '-l5 -c64 -k ppl' '' '!PPL'
}

@test "layout-original" {
	cut_update layout-original '-l0 -c64' '' 'Layout : original' layout-alternate
}

@test "layout-alternate" {
	cut_update layout-alternate '-l0 -c64' '' 'Layout : alternate'
}

@test "layout-unspecified" {
	cut_update layout-unspecified '-l0 -c64' '' '!Layout : alternate' layout-alternate
}
