# Every change of shape, under a mounted filesystem with verified writes.
# vm: disks=8x12M
load ../lib
use grow

@test "raid5 gains two disks" {
	transition '5 3' '+3 +4' '5 5 64 2'
}

@test "raid5 loses a disk" {
	transition '5 4' '--devices 3' '5 3 64 2'
}

@test "raid5 gets a larger chunk" {
	transition '5 3' '--chunk 256K' '5 3 256 2'
}

@test "raid5 gets a smaller chunk and another layout" {
	transition '5 4' '--chunk 16K --layout ra' '5 4 16 1'
}

@test "raid5 shrinks to two disks with a new chunk" {
	transition '5 3' '--devices 2 --chunk 128K' '5 2 128 2'
}

@test "raid5 uses more of its members" {
	transition '5 3 --bitmap internal' '--size max' '5 3'
}

@test "raid5 uses less of its members" {
	transition '5 3' '--size 4M' '5 3'
}

@test "raid5 with a PPL gains a disk" {
	transition '5 3 --consistency-policy ppl' '+3' '5 4'
}

@test "raid4 gains a disk" {
	transition '4 3' '+3' '4 4'
}

@test "raid6 gains a disk" {
	transition '6 4 --bitmap internal' '+4' '6 5 64 2'
}

@test "raid6 loses a disk and changes its chunk" {
	transition '6 5' '--devices 4 --chunk 32K' '6 4 32 2'
}

@test "0.90 raid5 gains a disk" {
	transition '5 3 --metadata 0.90' '+3' '5 4'
}

@test "0.90 raid5 loses a disk" {
	transition '5 4 --metadata 0.90' '--devices 3' '5 3'
}

@test "0.90 raid5 changes its chunk" {
	transition '5 3 --metadata 0.90' '--chunk 128K' '5 3 128'
}

@test "0.90 raid5 becomes raid6" {
	transition '5 3 --metadata 0.90' '--level 6 +3' '6 4 64 2'
}

@test "1.0 raid5 gains a disk" {
	transition '5 3 --metadata 1.0' '+3' '5 4'
}

@test "1.0 raid6 changes its layout" {
	transition '6 4 --metadata 1.0' '--layout rs' '6 4 64 3'
}

@test "raid1 gains a leg" {
	transition '1 2' '+2' '1 3'
}

@test "raid1 loses a leg" {
	transition '1 3' '--devices 2' '1 2'
}

@test "raid1 uses more of its members" {
	transition '1 2' '--size max' '1 2'
}

@test "raid10 gains two disks" {
	transition '10 4' '+4 +5' '10 6'
}

@test "raid10 gains one disk" {
	transition '10 4 --bitmap internal' '+4' '10 5'
}

@test "raid10 loses two disks" {
	transition '10 6' '--devices 4' '10 4'
}

@test "raid10 changes its chunk" {
	transition '10 4' '--chunk 256K' '10 4 256'
}

@test "raid10 goes from near to offset" {
	RESTARTS=1000 transition '10 4' '--layout o2' '10 4 64 66049'
}

@test "raid10 offset changes its chunk" {
	RESTARTS=1000 transition '10 4 --layout o2' '--chunk 128K' '10 4 128 66049'
}

@test "raid10 offset gains a disk" {
	transition '10 4 --layout o2' '+4' '10 5 64 66049'
}

@test "raid10 loses a disk and becomes offset" {
	RESTARTS=1000 transition '10 5' '--devices 4 --layout o2' '10 4 64 66049'
}

@test "5 to 10 offset" {
	RESTARTS=fast transition '5 3' '--level 10 --layout o2 +3' '10 4 64 66049'
}

@test "raid10 offset gains a disk and becomes near" {
	RESTARTS=1000 transition '10 3 --layout o2' '--layout n2 +3' '10 4 64 258'
}

@test "raid10 uses more of its members" {
	transition '10 4' '--size 8M' '10 4'
}

@test "raid10 makes its own room" {
	transition '10 4 --metadata 1.0' '+4' '10 5'
}

@test "raid0 gains a disk" {
	transition '0 2' '+2' '0 3'
}

@test "raid0 loses a disk" {
	transition '0 3' '--devices 2' '0 2'
}

@test "raid0 changes its chunk" {
	transition '0 2' '--chunk 16K' '0 2 16'
}

@test "raid0 uses more of its members" {
	transition '0 2' '--size 8M' '0 2'
}

@test "0 to 1" {
	transition '0 2' '--level 1' '1 2'
}

@test "0 to 4" {
	transition '0 2' '--level 4 +2' '4 3'
}

@test "0 to 5" {
	transition '0 2' '--level 5 +2' '5 3 64 2'
}

@test "0 to 6" {
	transition '0 2' '--level 6 +2 +3' '6 4 64 2'
}

@test "0 to 10" {
	transition '0 2' '--level 10 +2 +3' '10 4'
}

@test "1 to 0" {
	transition '1 2 --bitmap internal' '--level 0' '0 1'
}

@test "1 to 0 on both disks" {
	transition '1 2' '--level 0 --devices 2' '0 2'
}

@test "1 to 4" {
	transition '1 2' '--level 4 +2' '4 3'
}

@test "1 to 5" {
	transition '1 3' '--level 5' '5 3'
}

@test "1 to 6" {
	transition '1 2 --bitmap internal' '--level 6 +2 +3' '6 4 64 2'
}

@test "1 to 10" {
	transition '1 2' '--level 10 +2 +3' '10 4'
}

@test "4 to 0" {
	transition '4 3' '--level 0' '0 2'
}

@test "4 to 1" {
	transition '4 3' '--level 1' '1 2'
}

@test "4 to 5" {
	transition '4 3' '--level 5' '5 3 64 2'
}

@test "4 to 6" {
	transition '4 3' '--level 6 +3' '6 4 64 2'
}

@test "4 to 10" {
	transition '4 3' '--level 10 +3' '10 4'
}

@test "5 to 0" {
	transition '5 3 --bitmap internal' '--level 0' '0 2'
}

@test "5 to 1" {
	transition '5 3' '--level 1' '1 2'
}

@test "5 to 4" {
	transition '5 3' '--level 4' '4 3'
}

@test "5 to 6" {
	transition '5 3' '--level 6 +3' '6 4 64 2'
}

@test "5 to 6 by a rebuild alone" {
	transition '5 3' '--level 6 +3 --layout preserve' '6 4 64 18'
}

@test "5 to 6 on the same disks" {
	transition '5 4' '--level 6 --devices 4' '6 4 64 2'
}

@test "5 to 10" {
	transition '5 3 --bitmap internal' '--level 10 +3' '10 4'
}

@test "6 to 0" {
	transition '6 4' '--level 0' '0 2'
}

@test "6 to 1" {
	transition '6 4' '--level 1' '1 2'
}

@test "6 to 4" {
	transition '6 4' '--level 4' '4 3'
}

@test "6 to 5" {
	transition '6 4' '--level 5' '5 3 64 2'
}

@test "6 to 5 on the same disks" {
	transition '6 4' '--level 5 --devices 4' '5 4 64 2'
}

@test "6 to 10" {
	transition '6 4' '--level 10' '10 4'
}

@test "10 to 0" {
	transition '10 4' '--level 0' '0 2'
}

@test "10 to 1" {
	transition '10 4' '--level 1' '1 2'
}

@test "10 to 4" {
	transition '10 4' '--level 4' '4 3'
}

@test "10 to 5" {
	RESTARTS=1000 transition '10 4 --layout o2' '--level 5 --devices 4' '5 4 64 2'
}

@test "10 to 6" {
	transition '10 4' '--level 6' '6 4 64 2'
}
