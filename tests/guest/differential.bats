# A sample of the differential test; full/differential.bats has every level and version.
load lib
use differential

@test "a raid5 with metadata 1.2 is the same in every state" {
	compare story_of_array 5 1.2
}

# bats test_tags=slow
@test "a raid1 with metadata 0.90 is the same in every state" {
	compare story_of_array 1 0.90
}
