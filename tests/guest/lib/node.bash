# One of two hosts on shared disks. It runs what the host's side, tests/host/lab.bash, puts into /lab.
use native
use monitor

serve() {
	local number=0 order
	mkdir /lab && mount -t 9p -o trans=virtio,version=9p2000.L lab /lab
	hostname "n$NODE"
	order=/lab/$LAB_BOOT
	: >"$order.up"
	while :; do
		number=$((number + 1))
		until [[ -e $order.$number ]]; do pause 0.05; done
		(
			set -eE
			trap 'echo "n$NODE, line $LINENO failed: $BASH_COMMAND" >&2' ERR
			# shellcheck source=/dev/null
			source "$order.$number"
		) >>/run/output.$number 2>&1
		echo $? >/run/status
		cp /run/output.$number "$order.$number.output"
		cp /run/status "$order.$number.status"
	done
}

# meet WORD: returns on both hosts within a few milliseconds.
meet() {
	: >"/lab/meet.$1.$NODE"
	until [[ -e /lab/meet.$1.$((3 - NODE)) ]]; do pause 0.002; done
}

# The programs of the cluster, with mdkeep's agent, and Corosync with both hosts.
join_cluster() {
	tar -xf "$CLUSTER_TAR" -C / --keep-directory-symlink
	install -D "$REPO/ocf/array" /usr/lib/ocf/resource.d/mdkeep/array
	mount -t tmpfs -o mode=1777 shm /dev/shm
	mount -t configfs configfs /sys/kernel/config
	tar -xOf "$CLUSTER_TAR" --wildcards '*/51-dlm.rules' >/run/udev/rules.d/51-dlm.rules
	udevadm control --reload
	modprobe -a virtio_net dlm md-cluster
	ip address add "192.0.2.$NODE/24" dev eth0
	ip link set eth0 up
	printf '192.0.2.%s n%s\n' 1 1 2 2 >/etc/hosts
	mkdir -p /var/lib/corosync /etc/corosync
	cat >/etc/corosync/corosync.conf <<-'END'
		totem {
		version: 2
		cluster_name: lab
		token: 15000
		}
		quorum {
		provider: corosync_votequorum
		two_node: 1
		}
		logging {
		to_syslog: no
		to_logfile: yes
		logfile: /run/corosync.log
		}
		nodelist {
		node {
		name: n1
		nodeid: 1
		ring0_addr: 192.0.2.1
		}
		node {
		name: n2
		nodeid: 2
		ring0_addr: 192.0.2.2
		}
		}
	END
	corosync
	wait_until -t 120 corosync-quorumtool -s >/dev/null 2>&1
}

start_dlm() {
	dlm_controld -D --enable_fencing 0 &>/run/dlm.log &
	wait_until -t 120 eval '[[ -d /sys/kernel/config/dlm/cluster/comms/1 && -d /sys/kernel/config/dlm/cluster/comms/2 ]]'
}

# start_pacemaker SBD-DISK
start_pacemaker() {
	echo haclient:x:990: >>/etc/group
	echo hacluster:x:990:990::/var/lib/pacemaker:/bin/false >>/etc/passwd
	install -d -o hacluster -g haclient /var/lib/pacemaker/{,cib,pengine,cores,blackbox} /var/log/pacemaker
	mkdir -p /run/resource-agents /var/log/crmsh
	modprobe i6300esb
	export SBD_DEVICE=$1 SBD_MOVE_TO_ROOT_CGROUP=no SBD_SYNC_RESOURCE_STARTUP=no
	sbd -d "$1" -w /dev/watchdog -p /run/sbd.pid watch
	pacemakerd &>/run/pacemakerd.log &
}

start_nfs_server() {
	mkdir -p /var/lib/nfs/{v4recovery,rpc_pipefs} /run/rpcbind
	touch /var/lib/nfs/{etab,rmtab} /etc/exports
	modprobe nfsd
	mount -t nfsd nfsd /proc/fs/nfsd
	rpc.mountd --no-udp --no-tcp -N 3 2>/dev/null
	rpc.nfsd -N 3 --grace-time 10 --lease-time 10 2
}

# write_for_ever DIRECTORY NAME: while the directory is there, adds files to it, and lists in /lab those that are safe.
write_for_ever() {
	local seed=$((RANDOM * 1000))
	while pause 0.5; do
		seed=$((seed + 1))
		[[ -d $1 ]] && fill "$1/$seed" $seed 16K && sync "$1/$seed" "$1" && echo $seed >>"/lab/written.$2.$NODE"
	done 2>/dev/null
}

# verify_written DIRECTORY NAME
verify_written() {
	local seed seeds
	mapfile -t seeds < <(cat /lab/written."$2".?)
	((${#seeds[@]}))
	for seed in "${seeds[@]}"; do verify "$1/$seed" "$seed" 16K; done
	echo "$2: ${#seeds[@]} acknowledged files are intact"
}
