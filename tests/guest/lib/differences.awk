# Every way in which our mdadm may differ from the oracle in the differential tests, each with its reason. `oracle` is
# "old" for 4.2 and "new" for 4.6. Both transcripts pass through this filter and must then be equal. They hold
# "$ ARGUMENTS", stdout, whether a failure said why on stderr, and "status N"; "$ # NOTE" tells how what follows was
# staged. `twin` is set where each tool made its own array.
# Commands that we refuse on purpose are under DEPARTURES in the manual, and are tested in compat.bats.

function load(name, lines, line, number) {
	while ((getline line <(both "." name)) > 0) {
		lines[number += line ~ /^\$ /, line] = 1
		if (line ~ /Container GUID :/)
			has_guid[number] = 1
	}
	close(both "." name)
}

BEGIN {
	load("mdadm", oracles)
	load(tool == "ours" ? "mdadm" : "ours", other)
}

function other_has(line) {
	return (commands, line) in other
}

function mask(pattern, word) {
	gsub(pattern, word)
}

/^\$ / {
	previous = command
	command = $0
	commands++
	has_name = is_faulty = 0
}
/^\$ # / {
	staged = $0
}

# Whole outcomes, in which we do what was asked and mdadm fails. "where mdadm gives up" in combinations.bats tests ours.
/^\$ / {
	is_own_way = 0
}
# A named node, which mdadm does not take.
command ~ /md_data/ || (command ~ /^\$ -(As|I)/ && staged ~ /md_data/) {
	is_own_way = 1
}
# Lines that give an array only by name=, which 4.6 ignores. Old files have them, and fstab has their device.
oracle == "new" && staged ~ /md[34] name=/ {
	is_own_way = 1
}
# A stale name= beside the UUID, for which 4.2 passes the line over.
oracle == "old" && staged ~ /UUID=.* name=guest:old/ {
	is_own_way = 1
}
# level= and num-devices= go stale with every grow, and must not stop a boot. Nor must two lines for one array or name.
command ~ /^\$ -As/ && staged ~ /level=raid5|num-devices=3/ || staged ~ /\\nARRAY/ {
	is_own_way = 1
}
# mdadm cannot name a disk that has no node, nor remove one that md has not yet failed.
staged ~ /unnoticed|, failed/ && command ~ /--fail \/dev/ || staged ~ /unnoticed/ && command ~ /md0 --remove/ {
	is_own_way = 1
}
# We add no member of another array unasked. containers-differential.bats compares the assembly of containers.
staged ~ /# md$/ && command ~ /--add/ || staged ~ /# (ddf|imsm)$/ && command ~ /^\$ -A/ {
	is_own_way = 1
}
# 4.6 fails at --update=ppl and --update=byteorder, which 4.2 does.
oracle == "new" && staged ~ /# (with a PPL|swapped)$/ {
	is_own_way = 1
}
# 4.6 asks whether large members are to have a bitmap, and with --run gives none. Installers count on 4.2's.
oracle == "new" && staged ~ /# members of (101G|3T)$/ {
	is_own_way = 1
}
# 4.6 crashes on these two.
oracle == "new" && command ~ /^\$ -[QX] / && ((commands, "status 134") in oracles || (commands, "status 139") in oracles) {
	is_own_way = 1
}
is_own_way && !/^\$ / {
	next
}

# We may explain a failure that mdadm does not. For an absent array it has only remarks on mdadm.conf, which
# `mdkeep config check` makes.
/^it says why$/ && (tool == "ours" && !other_has($0) || command ~ /^\$ -As/ && other_has("status 2")) {
	next
}

# A new member loses whatever signature lies outside its data. mdadm leaves most, and they mislead blkid.
/^signature / && !/linux_raid/ && tool == "mdadm" && !other_has($0) && other_has("status 0") && command ~ /^\$ -C|--add/ {
	next
}

# Warnings go to stderr, though 4.6 has these on stdout.
/^mdadm: (.* appears to contain|size=.*mtime=|--auto is deprecated)/ {
	next
}

# For a member that has no node, 4.2 puts a blank in the line, and 4.6 a word that no reader of mdadm.conf takes.
/^ARRAY / && command ~ /-D/ {
	sub(/ missing /, " ")
	gsub(/ +/, " ")
}

# Where 4.2 and 4.6 differ, we follow 4.6: it tells successes on stdout, prints no name=, counts the members of an
# inactive array and takes it for failed, and records a layout in every raid0.
oracle == "old" {
	if (/^mdadm: /)
		next
	if (/^[A-Z-]*ARRAY /)
		sub(/ name=("[^"]*"|[^ ]*)/, "")
	is_inactive = /^\$ / ? 0 : is_inactive || /State : inactive/
	if (is_inactive && /(Active|Failed|Spare) Devices|^status|^$/)
		next
	if (twin && (/Layout : original$/ || /Feature Map : 0x(1000|0)$/))
		next
}

# Not differences: what is random or a time, and what counts superblock writes.
twin {
	mask("[0-9a-f]+:[0-9a-f]+:[0-9a-f]+:[0-9a-f]+", "UUID")
	if (/(Creation|Update) Time|Events|Checksum : .* correct|^MD_(UPDATE_TIME|EVENTS)=/)
		mask("[:=].*", ": varies")
}

# Nor, in a container, what follows from those. mdadm stores a volume's minor number as its unit, and we its index.
twin && command ~ /^\$ -E/ {
	if (/(Family|Generation| Seq|GUID(\[[0-9]+\])?|unit\[[0-9]+\]) :/)
		mask(":.*", ": varies")
	mask("\\(Linux-MD [0-9].*", "(Linux-MD varies)")
	if (/^ +[0-9]+    [0-9a-f]+ +[0-9]+K /)
		mask("    [0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]  ", " REFERENCE ")
}

# For IMSM we follow 4.6: it always writes version 1.3.00, and shows the attributes.
oracle == "old" && (/ Attributes : / || twin && / Version : 1\.[0-3]\.0[0-2]$/) {
	mask(":.*", ": varies")
}

# But a container with no volume yet keeps the version and the attributes that 4.2 gives it.
twin && oracle == "new" && previous ~ /^\$ -C .*-e imsm/ && / (Version|Attributes) : / {
	mask(":.*", ": varies")
}

# 4.2 leaves out some counts of a container and a volume. For DDF we print the UUID in place of the GUID.
command ~ /^\$ -D .*md12[0-9]$/ && !other_has($0) {
	if (oracle == "old" && tool == "ours" && /(Active|Failed|Spare) Devices/)
		next
	if (/Container GUID :|\(Linux-MD | Seq :|Virtual Disks :/ || tool == "ours" && / UUID :/ && has_guid[commands])
		next
}

# mdadm ends the lines of a spare with a blank one, and takes the disks of its last deleted volume for spares.
command ~ /^\$ -E[bs]/ && twin && /^$/ {
	next
}

# mdadm 4.5 added this key, and its udev rules need it.
oracle == "old" && /^MD_RESHAPE_ACTIVE=/ {
	next
}

# mdadm lists members in the order of a sysfs directory, which is that of a hash. Ours are by slot.
/^MD_DEVICE_/ || command ~ /^\$ -D/ && /^       -  +[0-9]+ +[0-9]+ +-  +\/dev/ {
	for (i = ++held; i > 1 && keys[i - 1] > $0; i--)
		keys[i] = keys[i - 1]
	keys[i] = $0
	next
}

# For a raid0 of equal members, which has no layout, 4.2 prints this or nothing by chance of who made it.
/Layout : -unknown-$/ {
	next
}

# For 0.90, which has no name, 4.2 exports the time of creation under this key. We give that of the update.
/^MD_NAME=/ {
	has_name = 1
}
/^MD_UPDATE_TIME=/ && !has_name {
	mask("=.*", "=varies")
}

# While 0.90 is reshaped its superblock says 0.91. Scripts copy these lines to mdadm.conf, so we keep to 0.90.
/^(MD_METADATA|ARRAY .* metadata)=0\.91/ {
	sub(/=0\.91/, "=0.90")
}

# mdadm takes the figure from /proc/mdstat, which rounds a small array's down by up to a few percent.
/ Status : [0-9]+% complete/ {
	mask("[0-9]+%", "N%")
}

# Both list devices last first: mdadm by the order in which their drivers loaded, we by name.
command ~ / -E / && /^   devices=.*loop/ {
	count = split(substr($0, 12), paths, ",")
	$0 = "   devices: " count
}

# The paths of a multipath array share one superblock, so 4.2 calls all but one of them a mismatch.
/device (mismatch|active) multipath/ {
	mask("mismatch", "active")
}

# 4.2's --test calls an array of the level "faulty" failed, whatever its state.
/Raid Level : faulty/ {
	is_faulty = 1
}
is_faulty && command ~ /--test/ && /^status 2$/ {
	$0 = "status 0"
}

# An inactive array has no level to print: 4.2 shows "(null)".
command ~ / -Q / && /\(null\) 0 devices|is an md device which is not active/ {
	$0 = "inactive"
}

{
	for (i = 1; i <= held; i++)
		print keys[i]
	held = 0
	print
}
