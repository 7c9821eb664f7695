# Delivers the alert from before the power cut; then runs the unit, with Debian's exim from $EXIM.
use monitor
cd /scratch || exit

start_receiver receiver 8080
mdadm -q --assemble --run /dev/md5 "${DISKS[0]}"
mdkeep monitor --once
assert_equal "$(event_names)" 'Fail DegradedArray'
await Fail
assert_equal "$output" "$(</out/refused)"
await DegradedArray DISK1

cp -a "$EXIM"/usr/{sbin,lib} /usr/
cp -a "$EXIM"/etc/{exim4,email-addresses} /etc/
chown 0:0 /usr/sbin/exim4
chmod u+s /usr/sbin/exim4
getent passwd Debian-exim >/dev/null || useradd --system --user-group Debian-exim
useradd --create-home keeper
echo 'root: keeper' >/etc/aliases
echo guest >/etc/mailname
echo '127.0.0.1 guest.test guest localhost' >/etc/hosts
install -d -o Debian-exim -g Debian-exim /var/spool/exim4 /var/log/exim4 /var/lib/exim4
install -d -m 2775 -g mail /var/mail
printf '%s\n' "dc_eximconfig_configtype='local'" "dc_other_hostnames='guest'" "dc_use_split_config='false'" \
	"dc_local_interfaces='127.0.0.1'" "dc_minimaldns='true'" "CFILEMODE='644'" >/etc/exim4/update-exim4.conf.conf
update-exim4.conf

mkdir -p /etc/mdadm
rm -rf /etc/mdkeep/* /var/lib/mdkeep/*
mdadm -q --stop /dev/md5
mdadm_create /dev/md0 1 2
mdadm -CqR /dev/md1 -l1 -n2 -x1 --assume-clean "${DISKS[@]:2:3}"
{ echo 'MAILADDR root'; mdadm --detail --scan | sed 's/ spares=1//; s/$/ spare-group=all/'; } >/etc/mdadm/mdadm.conf
cp "$REPO/systemd/mdkeep-monitor.service" /etc/systemd/system/
systemctl daemon-reload
trap 'journalctl -u mdkeep-monitor --no-pager; cat /var/log/exim4/*' EXIT
systemctl start mdkeep-monitor
fail_disk md0 1
wait_until file_contains /var/mail/keeper 'Subject: Fail event on /dev/md0'
assert_contains DISK1 "$(</var/mail/keeper)"
# The sandbox leaves it the disks.
wait_until file_contains /var/mail/keeper 'Subject: Recovered event'
assert_md md0 degraded 0
assert_contains 'Array md0' "$(journalctl -o cat MDKEEP_EVENT=Fail MDKEEP_SERIAL=DISK1 PRIORITY=2)"

systemctl reload mdkeep-monitor
wait_until eval 'journalctl -u mdkeep-monitor | grep -q "read again"'
systemctl stop mdkeep-monitor
assert_equal "$(systemctl show -P Result mdkeep-monitor)" success
