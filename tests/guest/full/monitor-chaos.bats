# The monitor under abuse.
TEST_TIMEOUT=300
load ../lib
use monitor

teardown() {
	standard_teardown
	rmmod brd
}

@test "none of 200 failures is lost while the monitor is killed and the receiver misbehaves" {
	local array n members replies reply kills
	RANDOM=${SEED:=$SRANDOM}
	echo "seed $SEED"
	modprobe brd rd_nr=210 rd_size=2048
	for ((array = 0; array < 10; array++)); do
		members=()
		for ((n = 0; n < 21; n++)); do members+=("/dev/ram$((array * 21 + n))"); done
		mdadm -CqR "/dev/md$array" -l1 -n21 --assume-clean "${members[@]}"
	done
	start_receiver receiver 8080
	settings '[alert ops]' 'type = webhook' "url = $RECEIVER_URL" 'timeout = 1s'
	mdkeep monitor --once
	start_monitor

	replies=(200 500 hang close refuse 200) kills=0
	for ((n = 0; n < 200; n++)); do
		array=$((n % 10))
		echo faulty >"/sys/block/md$array/md/dev-ram$((array * 21 + 1 + n / 10))/state"
		pause "0.$((RANDOM % 3))$((RANDOM % 10))"
		if ((RANDOM % 10 == 0)); then
			kill_monitor
			mdkeep monitor 2>>monitor.log 3>&- &
			MONITOR_PID=$! kills=$((kills + 1))
		fi
		# Kills can come faster than starts, so each misbehaviour lasts until it has been met once.
		if ((n == 12 || n == 20)); then
			wait_until file_contains "$RECEIVER_DIR/log" " $reply "
		fi
		if ((n % 8 == 0)); then
			reply=${replies[n / 8 % 6]}
			echo "$reply" >"$RECEIVER_DIR/reply"
			if [[ $reply == refuse ]]; then
				kill "$RECEIVER_PID"
			elif ((n / 8 % 6 == 5)); then
				start_receiver receiver 8080
			fi
		fi
	done
	rm "$RECEIVER_DIR/reply"
	kill_monitor
	wait_until -t 200 mdkeep monitor --once 2>>monitor.log

	((kills > 5))
	# Each failure has one id, however often it came.
	local count='map(select(.event == "Fail")) | [map(.member.device), map(.id)] | map(unique | length)'
	assert_equal "$(jq -sc "$count" "$RECEIVER_DIR/bodies")" '[200,200]'
	assert_equal "$(mdkeep events --json | jq -sc "$count")" '[200,200]'
}
