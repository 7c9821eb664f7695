# The differential test, over every level and metadata version. Only Linux 6.1 has the last three levels.
# vm: kernel=6.1 mdadm=old,new
load ../lib
use differential

TEST_TIMEOUT=600

compare_versions() {
	local version
	for version in 0.90 1.0 1.1 1.2; do
		compare story_of_array "$1" "$version"
	done
}

@test "level 0 is the same with every metadata version" {
	compare_versions 0
}

@test "level 1 is the same with every metadata version" {
	compare_versions 1
}

@test "level 4 is the same with every metadata version" {
	compare_versions 4
}

@test "level 5 is the same with every metadata version" {
	compare_versions 5
}

@test "level 6 is the same with every metadata version" {
	compare_versions 6
}

@test "level 10 is the same with every metadata version" {
	compare_versions 10
}

@test "level linear is the same with every metadata version" {
	compare_versions linear
}

@test "level multipath is the same with every metadata version" {
	compare_versions multipath
}

# This level ignores the data offset, so the first write destroys a superblock at the start.
@test "level faulty is the same with each superblock at the end" {
	compare story_of_array faulty 0.90
	compare story_of_array faulty 1.0
}
