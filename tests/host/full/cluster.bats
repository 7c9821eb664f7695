# Two hosts on shared disks: races, a real cluster with fencing, and clustered md. The cluster's programs are
# unpacked and never installed.
# shellcheck disable=SC2016
load ../lib
load ../lab
load ../../vm/cache

die() {
	fail "$@"
}

setup_file() {
	CLUSTER_TAR=$(packed_with_dependencies corosync dlm-controld pacemaker pacemaker-cli-utils sbd resource-agents crmsh \
		nfs-kernel-server psmisc)
	export CLUSTER_TAR
}

teardown() {
	lab_end
}

# manual WORD: the commands of docs/cluster.md that follow <!-- WORD -->, for these disks and this network.
manual() {
	sed -n "/<!-- $1 -->/,/^ *\`\`\`\$/{/<!--\|\`\`\`/d;s/^   //;p}" "$REPO/docs/cluster.md" |
		sed 's,/dev/disk/by-id/wwn-A,/dev/vda,g; s,/dev/disk/by-id/wwn-B,/dev/vdb,g; s,/dev/disk/by-id/wwn-S,/dev/vde,g' | grep .
}

@test "of two hosts that start it at once never both succeed" {
	local round
	lab_create --disks 3x16M
	lab_boot 1 2
	on 1 'mdkeep create data --level 5 --shared --assume-clean "${DISKS[@]}"; fill /dev/md/data 1 1M; mdkeep stop data'
	on_both 'RANDOM=$NODE
		for round in {1..100}; do
			meet start$round
			((round % 2)) || pause "0.$(printf %03d $((RANDOM % 150)))"
			if mdkeep assemble data &>/lab/said.$round.$NODE; then : >/lab/won.$round.$NODE; fi
			meet end$round
			[[ ! -e /lab/won.$round.$NODE ]] || mdkeep stop data >/dev/null
		done'
	for round in {1..100}; do
		assert_equal "$(cat "$LAB"/said."$round".? | grep -c '^mdkeep: .*that the host n. is') $(find "$LAB" -name "won.$round.?" | wc -l)" '1 1' ||
			fail "$(tail "$LAB"/said."$round".?)"
	done
	echo "# n1 won $(find "$LAB" -name 'won.*.1' | wc -l) of 100; $(cat "$LAB"/said.* | grep -c 'is starting') losers met a claim" >&3
}

@test "a host that is paused past the takeover gives way" {
	lab_create --disks 3x16M
	lab_boot 1 2
	on 1 'mdkeep create data --level 5 --shared --assume-clean "${DISKS[@]}"; fill /dev/md/data 1 1M'
	on 1 'webhook_settings; start_monitor; echo "RECEIVER_DIR=$RECEIVER_DIR" >variables'
	on 2 'mdkeep status data | grep "n1 runs it"; refute mdkeep wipe /dev/vda --yes; refute ours -Af /dev/md0 "${DISKS[@]}"'
	lab_signal 1 STOP
	on 2 'start=$SECONDS; mdkeep assemble data; ((SECONDS - start <= 30)); verify /dev/md/data 1 1M; fill /dev/md/data 2 1M'
	lab_signal 1 CONT
	on 1 'source variables; await ArrayFailed "n2 has taken it"; fill /dev/md/data 3 1M &
		pause 3; kill -0 $!'
	on 2 'mdkeep status --check; verify /dev/md/data 2 1M; mdkeep scrub start data --wait'
}

# arrives_on NODE: both filesystems are there, and have every write that was acknowledged.
arrives_on() {
	on "$1" 'wait_until -t 600 test -d /srv/export/files -a -d /srv/stock/files
		for name in export stock; do
			size=$(wc -l </lab/written.$name.$NODE || echo 0)
			wait_until -t 60 eval "((\$(wc -l </lab/written.$name.$NODE) > size + 2))"
			verify_written /srv/$name/files $name
		done 2>&1' || {
		on "$1" 'crm_mon -1fr; tail -n 40 /var/log/pacemaker/pacemaker.log'
		false
	}
}

move_to() {
	on "$1" "crm_resource -r nfs --move -N n$1; crm_resource -r stock --move -N n$1"
	arrives_on "$1"
	on "$1" 'crm_resource -r nfs --clear; crm_resource -r stock --clear'
}

# The stock agent calls mdadm, which is mdkeep here.
JOIN='join_cluster
	ln -sf /job/bin/mdkeep /usr/sbin/mdadm
	echo "ARRAY /dev/md7 UUID=5ba2ed00:11111111:22222222:33333333" >/etc/stock.conf
	mkdir -p /srv/export /srv/stock
	start_nfs_server
	unset MDADM
	PATH=/usr/sbin:/usr/bin start_pacemaker /dev/vde
	write_for_ever /srv/export/files export &
	write_for_ever /srv/stock/files stock &'

@test "under Pacemaker, with either agent, every write survives a move, a killed node, a lost leg, a failback and a cut link" {
	lab_create --disks 4x64M,1x8M
	lab_boot 1 2
	on 1 "$(manual create)"'
		mdkeep create md7 --level 1 --shared --uuid 5ba2ed00:11111111:22222222:33333333 /dev/vdc /dev/vdd --wait
		mkdir -p empty/files && mkfs.ext4 -q -d empty /dev/md7 && mdkeep stop md7
		echo "uuid=$uuid" >uuid
		tar -xf $CLUSTER_TAR -C / --keep-directory-symlink
		'"$(manual sbd)"
	on_both "$JOIN"
	on 1 'source uuid; wait_until -t 300 eval "sleep 2; timeout 20 crm_mon -1 2>/dev/null | grep -q \"Current DC: n\""; PATH=/usr/sbin:/usr/bin
		'"$(manual resources)"'
		crm configure load update - <<-END
			primitive stock-array ocf:heartbeat:Raid1 params raidconf=/etc/stock.conf raiddev=/dev/md7 \
				op monitor interval=20s timeout=120s OCF_CHECK_LEVEL=10 op start timeout=120s op stop timeout=120s
			primitive stock-fs Filesystem params device=/dev/md7 directory=/srv/stock fstype=ext4 \
				op start timeout=120s op stop timeout=120s
			group stock stock-array stock-fs
		END
		crm_resource -r nfs --ban -N n2; crm_resource -r stock --ban -N n2
		wait_until -t 300 mountpoint -q /srv/export; mkdir /srv/export/files'
	arrives_on 1
	move_to 2
	lab_signal 2 KILL
	arrives_on 1
	lab_boot 2
	on 1 'sbd -d /dev/vde message n2 clear'
	on 2 "$JOIN"
	on 1 'mdkeep fail data DISK0 --yes; mdkeep fail md7 DISK2 --yes
		wait_until -t 120 eval "cibadmin -Q -o status | grep -q rc-code=.190"
		mdkeep add data /dev/vda --wait
		wait_until -t 180 mdkeep status --check >/dev/null
		wait_until -t 300 eval "crm_mon -1 | grep -q \"Online: . n1 n2\""'
	move_to 2
	on 2 'ip route add blackhole 192.0.2.1/32'
	arrives_on 1
	run ! kill -0 "${NODE_PID[2]}"
	on 1 'wait_until -t 120 eval "ip address | grep -q 192.0.2.10"; mkdir /mnt/client
		modprobe nfsv4; mount -i -t nfs4 -o vers=4.1,addr=192.0.2.10,clientaddr=192.0.2.1 192.0.2.10:/ /mnt/client
		verify_written /mnt/client/files export'
}

# Each node writes its own half again and again, and reads it back.
WRITE='(seed=$((NODE * 1000))
	until [[ -e /lab/enough ]]; do
		fill /dev/md/both $((++seed)) 1M $((NODE * 2))M && verify /dev/md/both $seed 1M $((NODE * 2))M || : >/lab/wrong
		echo $seed >/lab/seed$NODE
		pause 0.2
	done; : >/lab/ended$NODE) &'

# A node catches up on its own writes, or on a dead node's, a little after the array is whole.
LEGS_AGREE='leg() { checksum_range /dev/$1 8M $(($(md_get /dev/md/both dev-$1/offset) * 512)); }
	wait_until -t 40 eval "[[ \$(leg vda) == \$(leg vdc) ]]" || { dmesg | tail -n 30; mdadm -X /dev/vda; false; }'

# clustered_story OURS THEIRS LEVEL: the nodes that run mdkeep and mdadm. Node 1 creates and adds; node 2 dies.
clustered_story() {
	local -A tool=([$1]=ours [$2]=mdadm)
	local create="mdadm -C /dev/md/both -R -l$3 -n2 --bitmap=clustered --nodes=2 -z 8M /dev/vda /dev/vdb"
	[[ $1 == 2 ]] || create=$(manual clustered | sed "s/--level 1/--level $3 --size 8M/")
	lab_create --disks 3x32M
	lab_boot 1 2
	on_both 'join_cluster; start_dlm'
	on "$1" 'project_udev_rules'
	on "$2" 'udev_rules "$MDADM_DIR"/lib/udev/rules.d/{63-md-raid-arrays,69-md-clustered-confirm-device}.rules'
	on 1 "$create; wait_idle /dev/md/both"
	on 2 "${tool[2]} -A /dev/md/both /dev/vda /dev/vdb"
	on_both "$WRITE"
	on "$1" 'assert_json ".arrays[0] | [.health, .nodes]" "[\"ok\",[1,2]]" "$(mdkeep status --json)"
		for words in "scrub heal both" "grow both --size max" "destroy both"; do
			assert_json .error.code clustered "$(mdkeep $words --yes --json || true)"
		done'
	on 1 "${tool[1]} /dev/md/both --fail /dev/vdb; pause 1; ${tool[1]} /dev/md/both --remove /dev/vdb"
	on "$1" 'wait_until eval "mdkeep status | grep -q degraded"'
	on 1 "${tool[1]} /dev/md/both --add /dev/vdc"
	on_both 'wait_until -t 90 grep -q "\[UU\]" /proc/mdstat; grep -q vdc /proc/mdstat'
	on "$1" 'mdkeep status --check'
	: >"$LAB/enough"
	on_both 'wait_until test -e /lab/ended$NODE'
	on 1 "$LEGS_AGREE"
	rm "$LAB"/{enough,ended?}
	on_both "$WRITE"' pause 2'
	lab_signal 2 KILL
	on 1 'seed=$(</lab/seed1); wait_until -t 180 test ! -d /sys/kernel/config/dlm/cluster/spaces/*/nodes/2
		wait_until -t 120 eval "((\$(</lab/seed1) > seed + 3))"
		: >/lab/enough; wait_until test -e /lab/ended1; wait_idle /dev/md/both
		'"$LEGS_AGREE"'
		seed=$(</lab/seed1); '"${tool[1]}"' -S /dev/md/both; '"${tool[1]}"' -AR /dev/md/both /dev/vdc
		verify /dev/md/both $seed 1M 2M; [[ ! -e /lab/wrong ]]'
}

@test "clustered raid1: mdkeep creates and adds, mdadm confirms and dies" {
	clustered_story 1 2 1
}

@test "clustered raid10: mdadm creates and adds, mdkeep confirms and dies" {
	clustered_story 2 1 10
}

@test "clustered, with mdkeep on both: one id for a failure, one node for scrubs, a disk that a node lacks, the updates" {
	lab_create --disks 3x32M
	lab_boot 1 2
	on_both 'join_cluster; start_dlm; project_udev_rules'
	on 1 'mdkeep create both --level 1 --clustered --nodes 2 --size 4M --wait /dev/vda /dev/vdb; fill /dev/md/both 1'
	on 2 'mdkeep assemble --all; assert_no_array; mdkeep assemble both; verify /dev/md/both 1'
	on_both 'webhook_settings; start_monitor; echo "RECEIVER_DIR=$RECEIVER_DIR" >variables'
	on 2 'mdkeep fail both DISK1 --yes'
	on_both 'source variables; await Fail; json .id >/lab/id$NODE'
	cmp "$LAB"/id[12]
	on 1 'mdkeep add both /dev/vdb --wait'
	on 2 'wait_until mdkeep status --check >/dev/null; unplug 2'
	on 1 'assert_json .error.code not-confirmed "$(mdkeep add both /dev/vdc --json || true)"'
	on_both 'settings "[scrub]" "every = 1s" "window = always"; pause 2; mdkeep scrub start --due --wait || true
		mdkeep scrub status both --json >/lab/scrub$NODE; mdkeep stop both'
	assert_json '.scrubs[0].last_full' null "$(<"$LAB/scrub2")"
	on 1 'ours -A /dev/md/both --update=nodes --nodes=3 /dev/vda /dev/vdb; verify /dev/md/both 1; mdkeep stop both
		mdadm -X /dev/vda | grep "Cluster nodes : 3"
		refute ours -A /dev/md/both --update=home-cluster --home-cluster=other /dev/vda /dev/vdb
		assert_equal "$(mdadm -X /dev/vdb | grep -c "Cluster name : other")" 1
		ours -A /dev/md/both --update=home-cluster /dev/vda /dev/vdb; mdkeep stop both
		'"$(manual ordinary)"'
		grep -q clustered /sys/block/md*/md/bitmap/metadata'
	on 2 'mdadm -A /dev/md/both /dev/vda /dev/vdb; verify /dev/md/both 1 4M'
}
