# Reads as a reshape starts. Only Linux 6.12 can hold them off; bench/51-reshape-start.sh gives the rates.
# vm: kernel=6.12 cpus=2
load ../lib
use traps

@test "no read is wrong as a reshape starts" {
	count_wrong_reads 0 12 mdkeep grow md0 --yes --wait --chunk
	((READS > 0))
	assert_equal "$WRONG" 0
}
