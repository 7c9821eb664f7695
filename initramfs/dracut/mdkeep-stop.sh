#!/bin/sh
# Runs once the root is unmounted, and again for as long as it fails while other layers come apart.

for mdkeep_holder in /sys/block/md*/holders/dm-* /sys/block/md*/md*/holders/dm-*; do
	[ ! -e "$mdkeep_holder" ] || return 1
done
MDADM_NO_SYSTEMCTL=1 /usr/sbin/mdkeep stop --all
