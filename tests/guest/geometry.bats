# In mdadm's grammar, a new member's sizes and offsets are mdadm's own.
load lib

# same_geometry SIZE SECTOR_BYTES OPTIONS...: each of OPTIONS is the words of one create.
same_geometry() {
	local disk options tool words
	local -A seen
	loop_disk disk "$1" "$2"
	for options in "${@:3}"; do
		read -ra words <<<"${options/DISK/$disk}"
		for tool in mdadm ours; do
			"$tool" --create /dev/md0 --run --quiet --assume-clean "${words[@]}"
			mdadm --stop --quiet /dev/md0
			if [[ $options == *0.90* ]]; then
				seen[$tool]=$(superblock "$disk" place size chunksize layout erase)
			else
				seen[$tool]=$(superblock "$disk" place size chunksize data_offset data_size bitmap_offset \
					bblog_offset bblog_size erase)
			fi
		done
		assert_equal "$options: ${seen[ours]//$'\n'/ }" "$options: ${seen[mdadm]//$'\n'/ }"
	done
}

@test "a small member of an odd size" {
	same_geometry 33555968 512 '-l1 -n2 DISK missing' '-e1.0 -l0 -n1 -f DISK' '-e1.1 -l5 -n2 -k ppl DISK missing' \
		'-e0.90 -l10 -n2 -b internal DISK missing'
}

@test "an 18 TB member with 4 KiB sectors" {
	same_geometry 18000207937536 4096 '-l5 -n2 DISK missing' '-e1.0 -l10 -n2 DISK missing' \
		'-l1 -n2 -b none -z 9G DISK missing'
}
