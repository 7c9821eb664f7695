# A stand-in for smartctl, as the guest's disks have no SMART.

# smart_says DEVICE JSON: what it reports of a device from now on. Of others it reports nothing.
smart_says() {
	if [[ ! -e smart/smartctl ]]; then
		mkdir smart
		# shellcheck disable=SC2016
		printf '%s\n' '#!/bin/sh' 'for disk; do :; done' 'report={} file=${0%/*}/${disk##*/}' \
			'[ ! -e "$file" ] || read -r report <"$file"' 'echo "$report"' >smart/smartctl
		chmod +x smart/smartctl
		PATH=$PWD/smart:$PATH
	fi
	echo "$2" >"smart/${1##*/}"
}

SMART_SOUND='"smart_status":{"passed":true},"temperature":{"current":38}'
SMART_PENDING='"ata_smart_attributes":{"table":[{"id":197,"name":"Current_Pending_Sector","raw":{"value":8,"string":"8"}}]}'
