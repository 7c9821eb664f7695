# The agent ocf:mdkeep:array against ocf:heartbeat:Raid1 over mdadm, on a mirror
# vm: udev=yes
# needs: resource-agents

tar -xf "$NEEDED" -C / --keep-directory-symlink
project_udev_rules
mdkeep create ours --level 1 --shared --assume-clean "${DISKS[@]:0:2}" >/dev/null
mdadm --create /dev/md0 --quiet --run --level 1 --raid-devices 2 --bitmap internal --assume-clean "${DISKS[@]:2:2}"
mdadm --detail --brief /dev/md0 >/etc/stock.conf
OCF_RESKEY_uuid=$(json '.arrays[0].uuid' "$(mdkeep status ours --json)")
export OCF_RESKEY_uuid OCF_ROOT=/usr/lib/ocf OCF_RESOURCE_INSTANCE=stock OCF_RESKEY_raiddev=/dev/md0 OCF_RESKEY_raidconf=/etc/stock.conf
ours=$REPO/ocf/array theirs=/usr/lib/ocf/resource.d/heartbeat/Raid1
BASELINE=Raid1
# The stock agent takes this for the name of the program.
unset MDADM

race "monitor, median of 11" 11 "$ours monitor" "$theirs monitor" 2>/dev/null
race "stop, median of 7" 7 "$ours stop" "$theirs stop" "$ours start; $theirs start; settle" 2>/dev/null
race "start, median of 7" 7 "$ours start" "$theirs start" "$ours stop; $theirs stop; settle" 2>/dev/null
