load lib

# bats test_tags=slow
@test "the demo tells its story to the end" {
	run -0 "$REPO/tests/demo/run"
	assert_contains '"severity": "critical"'
	assert_contains '/mnt/data/photo3: OK'
	assert_contains 'The data is whole.'
}
