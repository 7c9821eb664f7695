project_udev_rules
sync_speed fast

tell "Build a RAID5 from three disks, and put files on it"
show mdkeep create data --level 5 --wait "${DISKS[@]:0:3}"
show mkfs.ext4 -q /dev/md/data
show mount /dev/md/data /mnt/data
for seed in 1 2 3; do
	fill "/mnt/data/photo$seed" "$seed" 4M
done
show sha256sum /mnt/data/photo?
sha256sum /mnt/data/photo? >/out/checksums

tell "Have the monitor post to a webhook"
start_receiver
printf '[alert ops]\ntype = webhook\nurl = %s/raid\nseverity = info\n' "$RECEIVER_URL" >/etc/mdkeep/mdkeep.conf
chmod 600 /etc/mdkeep/mdkeep.conf
show cat /etc/mdkeep/mdkeep.conf
mdkeep monitor 2>/scratch/monitor.log &
monitor=$!
monitor_is_up() {
	[[ $(mdkeep status --json) != *monitor-not-running* ]]
}
wait_until monitor_is_up

tell "A disk dies, and the webhook hears of it"
unplug 1
wait_until received DISK1
grep -m1 DISK1 "$RECEIVER_DIR/bodies" | jq '{event, severity, message, advice}'
show mdkeep status

tell "Replace it, by its serial number, while the filesystem is mounted"
show mdkeep replace data DISK1 "${DISKS[3]}" --wait

tell "Reboot"
kill "$monitor"
wait "$monitor" || true
umount /mnt/data
mdkeep stop --all >/dev/null
sync
