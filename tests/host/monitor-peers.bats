# The transports, against real servers on loopback. No monitor runs here: it would watch the host's arrays.
load lib
load monitor/lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=peer \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
	/usr/bin/python3 "$MONITOR_FILES/peers.py" "$PWD" &>peers.log 3>&- &
	export PEERS_PID=$!
	wait_until test -s ports
}

teardown_file() {
	kill "$PEERS_PID"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	read -r HTTPS SMTP OPEN_SMTP <ports
	rm -f https mail
	export no_proxy='*'
}

# try STATUS LINE...: tests the destination that the lines describe.
try() {
	printf '%s\n' '[alert ops]' "${@:2}" >mdkeep.conf
	run "-$1" mdkeep alert test --config mdkeep.conf --mdadm-conf none
}

@test "a webhook over TLS is verified, and gets its headers and its secret" {
	echo "https://127.0.0.1:$HTTPS/s3cret" >url
	printf 's3cret\r\n' >token
	local lines_of_hook=('type = webhook' "url_file = $PWD/url" "token_file = $PWD/token" 'header = X-Site: cellar')
	try 1 "${lines_of_hook[@]}"
	assert_contains 'certificate cannot be verified'
	refute_contains s3cret
	refute test -e https

	try 0 "${lines_of_hook[@]}" "ca_file = $PWD/cert.pem"
	assert_equal "$output" 'ops (webhook): delivered'
	assert_contains $'Authorization: Bearer s3cret\n' "$(<https)"
	assert_contains 'X-Site: cellar' "$(<https)"
	assert_json .event TestMessage "$(tail -n1 https)"
}

@test "SMTP uses STARTTLS and logs in" {
	local lines_of_relay=('type = smtp' "url = smtp://127.0.0.1:$SMTP" 'from = RAID <raid@example.org>'
		'to = a@example.org, Bo B <b@example.org>' 'user = raid' "password_file = $PWD/password")
	echo 'open sesame' >password
	try 1 "${lines_of_relay[@]}"
	assert_contains 'certificate cannot be verified'

	try 0 "${lines_of_relay[@]}" "ca_file = $PWD/cert.pem"
	assert_contains 'Envelope: raid@example.org a@example.org b@example.org' "$(<mail)"
	assert_contains 'Subject: TestMessage event on' "$(<mail)"

	echo s3cret >password
	try 1 "${lines_of_relay[@]}" "ca_file = $PWD/cert.pem"
	assert_contains 535
	refute_contains s3cret
}

@test "SMTP with no login takes a self-signed certificate, unless it is told to insist" {
	local lines_of_relay=('type = smtp' "url = smtp://127.0.0.1:$OPEN_SMTP" 'to = a@example.org')
	try 1 "${lines_of_relay[@]}" 'starttls = required'
	assert_contains 'certificate cannot be verified'
	refute test -e mail

	try 0 "${lines_of_relay[@]}"
	assert_contains 'Subject: TestMessage event on' "$(<mail)"
}

@test "each destination is reported, and a program has a time limit" {
	printf '#!/bin/sh\nsleep 60\n' >slow
	chmod +x slow
	try 1 'type = program' 'program = /bin/true' '[alert slow]' 'type = program' "program = $PWD/slow" \
		'timeout = 1s' '[alert post]' 'type = mail' 'to = root' 'program = /bin/false'
	assert_contains 'ops (program): delivered'
	assert_contains 'did not answer within 1 s'
	assert_contains 'post (mail): failed: /bin/false ended with status 1'
}

@test "the shipped settings are valid, also with every line in force" {
	sed 's/^#\([[a-z]\)/\1/' "$REPO/conf/mdkeep.conf" >all.conf
	# A name that no destination has, so that nothing is sent.
	run -1 mdkeep alert test nobody --config "$REPO/conf/mdkeep.conf" --mdadm-conf none
	assert_contains 'no destination for alerts called nobody'
	run -1 mdkeep alert test nobody --config all.conf --mdadm-conf none
	assert_contains 'no destination for alerts called nobody'
}

@test "promtool passes the rules" {
	local prometheus
	unpacked_prometheus prometheus
	run -0 "$prometheus/usr/bin/promtool" check rules "$REPO/conf/prometheus-rules.yml"
	run -0 "$prometheus/usr/bin/promtool" test rules "$REPO/tests/host/monitor/rules-test.yml"
}

@test "systemd rates the unit's exposure at 4.2 or lower" {
	run -0 systemd-analyze security --offline=true --threshold=42 "$REPO/systemd/mdkeep-monitor.service"
}
