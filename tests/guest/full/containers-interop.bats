# Each level of IMSM and DDF passes between mdadm and us: whole, degraded and in mid-rebuild.
# vm: disks=7x48M mdadm=old,new
load ../lib
use containers-interop

TEST_TIMEOUT=300

@test "a DDF raid0 passes both ways" {
	both_ways ddf 0 3 --chunk 64
}

@test "a DDF raid1 passes both ways" {
	both_ways ddf 1 2
}

@test "a DDF raid1 of three disks passes both ways" {
	both_ways ddf 1 3
}

@test "a DDF raid4 passes both ways" {
	both_ways ddf 4 3 --chunk 64
}

@test "a DDF raid5 passes both ways" {
	both_ways ddf 5 3 --chunk 64
}

@test "a DDF raid5 of another layout passes both ways" {
	both_ways ddf 5 4 --layout right-asymmetric
}

@test "a DDF raid6 passes both ways" {
	both_ways ddf 6 4 --chunk 64
}

@test "a DDF raid6 of another layout passes both ways" {
	both_ways ddf 6 5 --layout ddf-zero-restart
}

@test "a DDF raid10 passes both ways" {
	both_ways ddf 10 4 --chunk 64
}

@test "a DDF raid10 of three copies passes both ways" {
	both_ways ddf 10 6 --layout n3
}

@test "a DDF raid1E passes both ways" {
	IS_RAID1E=yes both_ways ddf 10 3 --chunk 64
	IS_RAID1E=yes both_ways ddf 10 4 --layout f2
}

@test "an IMSM raid0 passes both ways" {
	both_ways imsm 0 3
}

@test "an IMSM raid1 passes both ways" {
	both_ways imsm 1 2
}

@test "an IMSM raid5 passes both ways" {
	both_ways imsm 5 3
}

@test "an IMSM raid5 with a PPL passes both ways" {
	both_ways imsm 5 4 --chunk 32 --consistency-policy ppl
}

@test "an IMSM raid10 passes both ways" {
	both_ways imsm 10 4
}
