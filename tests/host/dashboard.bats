# The Grafana dashboard's queries, against Prometheus on loopback. The metrics are mdkeep's, of staged arrays.
load lib
load monitor/lib

DASHBOARD=$REPO/conf/grafana-dashboard.json

has_scraped() {
	query 'up == 1' | jq -e '.data.result[0]' >/dev/null
}

setup_file() {
	local prometheus
	unpacked_prometheus prometheus
	cd "$BATS_FILE_TMPDIR" || return
	make -s -C "$REPO" -j"$(nproc)" BUILD="$BUILD" "$BUILD/unit/test_metrics"
	mkdir site
	"$(build_path)/unit/test_metrics" --print >site/metrics.txt

	# With port 0 the kernel chooses a free one, which each server then logs.
	/usr/bin/python3 -u -m http.server --bind 127.0.0.1 --directory site 0 &>site.log 3>&- &
	echo $! >>pids
	wait_until file_contains site.log '/) ...'
	INSTANCE=$(grep -o -m1 '127\.0\.0\.1:[0-9]*' site.log)
	cat >prometheus.yml <<-END
		scrape_configs:
		  - job_name: mdkeep
		    scrape_interval: 500ms
		    metrics_path: /metrics.txt
		    static_configs: [{targets: ['$INSTANCE']}]
	END
	"$prometheus/usr/bin/prometheus" --config.file prometheus.yml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:0 &>prometheus.log 3>&- &
	echo $! >>pids
	wait_until grep -q 'Listening on.*127\.0\.0\.1:[1-9]' prometheus.log
	API=http://$(grep -o -m1 '127\.0\.0\.1:[1-9][0-9]*' prometheus.log)/api/v1
	export API INSTANCE
	wait_until has_scraped 2>/dev/null
}

teardown_file() {
	xargs kill <"$BATS_FILE_TMPDIR/pids"
}

# ask PATH NAME=VALUE...
ask() {
	local parameter options=()
	for parameter in "${@:2}"; do
		options+=(--data-urlencode "$parameter")
	done
	curl -sS --noproxy '*' --max-time 20 --get "${options[@]}" "$API/$1"
}

query() {
	ask query "query=$1"
}

# filled FILTER INSTANCE ARRAY: the strings that the filter picks, with the variables put in as Grafana does.
filled() {
	jq -r --arg instance "$2" --arg array "$3" \
		"$1"' | gsub("\\$instance"; $instance) | gsub("\\$array"; $array)' "$DASHBOARD"
}

# assert_every_query INSTANCE ARRAY CONDITION: each succeeds, and its list of series meets the condition of jq.
assert_every_query() {
	local queries expression answer
	mapfile -t queries < <(filled '.. | .expr? // empty' "$1" "$2")
	((${#queries[@]} > 0)) || fail 'the dashboard has no queries'
	assert_equal "${#queries[@]}" "$(jq '[.. | .targets? // empty | .[]] | length' "$DASHBOARD")"
	for expression in "${queries[@]}"; do
		answer=$(query "$expression")
		jq -e ".status == \"success\" and (.data.result | $3)" <<<"$answer" >/dev/null ||
			fail "$expression gave $answer"
	done
}

@test "every query gives numbers for all hosts and arrays" {
	assert_every_query '.*' '.*' 'length > 0 and all(.value[1] | test("^[0-9]"))'
}

@test "every query gives only the array that is chosen" {
	assert_every_query "$INSTANCE" data 'length > 0 and all((.metric.array // "data") == "data")'
}

@test "no query gives anything for another host" {
	assert_every_query elsewhere '.*' 'length == 0'
}

@test "the variables offer the host and its arrays" {
	local variable offered=()
	while read -r variable; do
		[[ $variable =~ ^label_values\((.*),\ ([a-z]+)\)$ ]] || fail "not understood: $variable"
		offered+=("$(ask "label/${BASH_REMATCH[2]}/values" "match[]=${BASH_REMATCH[1]}" | jq -r '.data | join(",")')")
	done < <(filled '.templating.list[] | select(.type == "query").query' "$INSTANCE" '')
	assert_equal "${offered[*]}" "$INSTANCE data,scratch"
}

@test "every panel uses the chosen data source" {
	# shellcheck disable=SC2016
	assert_equal "$(jq -c '[.panels[] | select(.targets).datasource.uid] | unique' "$DASHBOARD")" '["${datasource}"]'
}

@test "the alert rules use only metrics that mdkeep has" {
	local names name
	# No firmware RAID volume is staged.
	names=$(grep -o 'mdkeep_[a-z_]*' "$REPO/conf/prometheus-rules.yml" | grep -v ^mdkeep_volume_ | sort -u)
	[[ $names ]]
	for name in $names; do
		query "$name" | jq -e '.data.result[0]' >/dev/null || fail "there is no metric $name"
	done
}
