# Leaves in /out what each transport, and the Alertmanager in $ALERTMANAGER, make of hostile text.
# Then it spools an alert and loses power.
# shellcheck disable=SC2016,SC2153
use monitor

cd /scratch || exit
printf 'route: {receiver: nobody}\nreceivers: [{name: nobody}]\n' >/run/alertmanager.yml
cp -a "$ALERTMANAGER/usr/share/prometheus" /usr/share/
"$ALERTMANAGER/usr/bin/prometheus-alertmanager" --config.file /run/alertmanager.yml --storage.path /run/alertmanager \
	--web.listen-address 127.0.0.1:9093 --cluster.listen-address '' &>/out/alertmanager.log &
alertmanager=$! alerts=http://127.0.0.1:9093/api/v2/alerts

printf '#!/bin/sh\nprintf "%%s\\0" "$@" >/scratch/arguments; cat >/scratch/input\n' >hook
printf '#!/bin/sh\ncat >/scratch/mail\n' >sendmail
chmod +x hook sendmail
lines=('[alert hook]' 'type = program' 'program = /scratch/hook'
	'[alert post]' 'type = mail' 'to = root' 'program = /scratch/sendmail'
	'[alert fleet]' 'type = webhook' 'format = alertmanager' "url = $alerts")
for format in json slack discord ntfy alertmanager; do
	start_receiver "$format"
	lines+=("[alert $format]" 'type = webhook' "url = $RECEIVER_URL" "format = $format")
done
settings "${lines[@]}"
mdadm_create /dev/md0 1 2
mkdir -p /dev/md
rm /run/mdadm/map
ln -s ../md0 /dev/md/$'a"b\' $(touch pwned)\nBcc: x@y <!here> @everyone \xc3\xa9\xff'
printf 'S"\\ `id`\t\xff' >serial
mount --bind serial /sys/block/vdb/serial
mdkeep monitor --once
wait_until file_contains /out/alertmanager.log 'Listening on'
fail_disk md0 1
mdkeep monitor --once 2>log || fail "$(<log)"
curl -fsS "$alerts" >/out/firing
mdkeep metrics >./metrics
cp -r . /out/hostile
mdadm -q /dev/md0 --remove "${DISKS[1]}" --add "${DISKS[2]}"
wait_idle md0
mdkeep monitor --once
curl -fsS "$alerts" >/out/resolved
kill "$alertmanager"
umount /sys/block/vdb/serial
mdadm -q --stop /dev/md0
rm -rf /var/lib/mdkeep/* /dev/md/*

start_receiver receiver 8080
echo 503 >"$RECEIVER_DIR/reply"
settings '[alert ops]' 'type = webhook' "url = $RECEIVER_URL"
sync
mdadm_create /dev/md0 1 2
start_monitor
fail_disk md0 1
wait_until file_contains "$RECEIVER_DIR/log" 503
wait_until file_contains /var/lib/mdkeep/monitor/state.jsonl '"alert":'
grep -m1 '"event":"Fail"' "$RECEIVER_DIR/requests" >/out/refused
power_cut
