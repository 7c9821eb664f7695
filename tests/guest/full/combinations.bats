# The differential test, over generated combinations.
# vm: mdadm=old,new kernel=6.12
load ../lib
use combinations

TEST_TIMEOUT=900

setup() {
	standard_setup
	hurry_kernel
	TOOL=ours
}

@test "each way to name a new array gives the same node, link and stored name" {
	compare story_of_names_at_create
}

@test "each way to name an array of this host at assembly gives the same node and link" {
	compare story_of_names_at_assembly guest:data guest:md1 guest:1
}

@test "each way to name another host's array at assembly gives the same node and link" {
	compare story_of_names_at_assembly far:data far:md1 far:1 data
}

@test "ARRAY lines with repeated, contradictory or stale keys start the same arrays" {
	compare story_of_array_lines
}

@test "an unplugged member is shown, failed and removed the same" {
	compare story_of_unplugged
}

@test "devices with other signatures are taken, refused and erased the same" {
	compare story_of_signatures
}

@test "where mdadm gives up, the array starts and the lost disk is let go" {
	local line
	stage_named guest:data
	for line in "md3 UUID=$UUID level=raid5 num-devices=3" 'md3 name=guest:data' "md3 UUID=$UUID\nARRAY /dev/md4 UUID=$UUID" \
		"md_data UUID=$UUID"; do
		printf 'ARRAY /dev/%b\n' "$line" >test.conf
		ours -As -c test.conf
		assert_md "${line%% *}" degraded 0
		ours -Ss
	done
	for line in "--fail $C" '--remove detached'; do
		mdadm -C "$MD" -q "${CLEAN[@]}" -l1 -n3 "$A" "$B" "$C"
		unplug 2
		# shellcheck disable=SC2086
		ours "$MD" $line
		assert_md "$MD" degraded 1
		ours -Ss
		replug 2
	done
}
