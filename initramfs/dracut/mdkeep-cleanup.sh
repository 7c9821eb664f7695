#!/bin/sh
# Runs before the root takes over. Unless it is asked to, dracut does not come back at shutdown to stop the arrays.

for mdkeep_array in /sys/block/md*; do
	[ ! -e "$mdkeep_array" ] || need_shutdown
done
unset mdkeep_array
