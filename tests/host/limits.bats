# Input past the limits in mdkeep(8) is refused, under a cap on memory and processor time.
load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export MDKEEP_STATE_ROOT=$PWD/state
	mkdir state
}

# capped TEXT ARGUMENT...: mdkeep fails by its own choice, and says so.
capped() {
	run prlimit --as=$((128 << 20)) --cpu=5 mdkeep "${@:2}"
	assert_matches '^[1-4]$' "$status"
	assert_contains "$1"
}

@test "mdadm.conf: its size, its arrays, a word and its addresses" {
	truncate -s 8G huge
	capped '1 MiB' config check --mdadm-conf huge
	printf 'ARRAY UUID=%08x:1:2:3\n' {1..4097} | sed 's/:\([123]\)/:0000000\1/g' >many
	capped 4096 config check --mdadm-conf many
	printf 'PROGRAM /%05000d\n' 0 >word
	capped 4096 config check --mdadm-conf word
	printf 'MAILADDR a%d@example.org\n' {1..65} >addresses
	capped 64 config check --mdadm-conf addresses
}

@test "mdkeep.conf: its size and a line" {
	truncate -s 8G huge
	capped '256 KiB' alert test --config huge
	printf '[alert ops]\nto = %05000d\n' 0 >line
	capped 4000 alert test --config line
}

@test "a name, and the number of members" {
	truncate -s 8M one two
	capped 32 create "$(printf '%033d' 0 | tr 0 a)" --level 1 one two
	capped 1919 layout --disks 100000 --disk-size 1T
}
