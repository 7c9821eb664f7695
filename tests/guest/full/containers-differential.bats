# The differential test, over containers.
# vm: disks=7x48M mdadm=old,new
load ../lib
use containers-differential

TEST_TIMEOUT=300

@test "level 0 is the same in a container of DDF" {
	compare story_of_container ddf 0 2
}

@test "level 1 is the same in a container of DDF" {
	compare story_of_container ddf 1 2
}

@test "level 5 is the same in a container of DDF" {
	compare story_of_container ddf 5 3
}

@test "level 6 is the same in a container of DDF" {
	compare story_of_container ddf 6 4
}

@test "level 10 is the same in a container of DDF" {
	compare story_of_container ddf 10 4
}

@test "level 0 is the same in a container of IMSM" {
	compare story_of_container imsm 0 2
}

@test "level 1 is the same in a container of IMSM" {
	compare story_of_container imsm 1 2
}

@test "level 5 is the same in a container of IMSM" {
	compare story_of_container imsm 5 3
}

@test "level 10 is the same in a container of IMSM" {
	compare story_of_container imsm 10 4
}
