# Debian's Ansible runs the manual's playbook.
# vm: kernel=6.12 timeout=1200
TEST_TIMEOUT=900
load ../lib
use native

play() {
	LC_ALL=C.UTF-8 HOME=$PWD ANSIBLE_PIPELINING=1 ansible-playbook -i localhost, -c local \
		-e ansible_python_interpreter=/usr/bin/python3 "$@" playbook.yml </dev/null
}

@test "check mode changes nothing, and neither does a second run" {
	mkdir library
	cp "$REPO/ansible/mdkeep.py" library/
	# shellcheck disable=SC2016
	sed -n '/^```yaml/,/^```$/{/```/d;s,/dev/sd,/dev/vd,g;p}' "$REPO/docs/automation.md" >playbook.yml
	run -0 play --check
	assert_contains 'changed=3'
	assert_no_array
	run -0 play
	assert_contains 'changed=3'
	assert_health data ok 1
	run -0 play
	assert_matches 'ok=3 +changed=0'
}
