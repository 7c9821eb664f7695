# The monitor in a machine of its own.
load lib
load monitor/lib

setup_file() {
	local alertmanager
	unpacked alertmanager prometheus-alertmanager
	machine_create
	export MACHINE MACHINE_OUT
	machine_boot_until_cut -e "ALERTMANAGER=$alertmanager" <"$MONITOR_FILES/first-boot.bash"
}

@test "a hostile name and serial stay text in every transport and in the metrics" {
	local prometheus
	unpacked_prometheus prometheus
	run -0 /usr/bin/python3 "$MONITOR_FILES/read-hostile.py" "$MACHINE_OUT/hostile"
	run -0 "$prometheus/usr/bin/promtool" check metrics <"$MACHINE_OUT/hostile/metrics"
}

@test "Alertmanager fires on that failure, and resolves it on the recovery" {
	assert_json '.[].labels.alertname' Fail "$(<"$MACHINE_OUT/firing")"
	assert_json '.[].labels.severity' critical "$(<"$MACHINE_OUT/firing")"
	assert_json '.[] | .startsAt <= .updatedAt' true "$(<"$MACHINE_OUT/firing")"
	assert_equal "$(<"$MACHINE_OUT/resolved")" '[]'
}

@test "a spooled alert survives a power cut, and the unit's mail arrives through exim" {
	local exim
	unpacked exim exim4-daemon-light exim4-base exim4-config
	machine_boot --init systemd -e "EXIM=$exim" <"$MONITOR_FILES/second-boot.bash"
}
