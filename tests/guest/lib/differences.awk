# Every way in which our mdadm may differ from Debian's 4.2 in the differential tests, each with its reason.
# Both transcripts pass through this filter and must then be equal. They hold "$ ARGUMENTS", stdout and
# "status N"; stderr is for people, and is not compared. `twin` is set where each tool made its own array.
# Commands that we refuse on purpose are under DEPARTURES in the manual, and are tested in compat.bats.

function mask(pattern, word) {
	gsub(pattern, word)
}

/^\$ / {
	command = $0
	has_name = is_faulty = 0
}

# Not differences: what is random or a time, and what counts superblock writes.
twin {
	mask("[0-9a-f]+:[0-9a-f]+:[0-9a-f]+:[0-9a-f]+", "UUID")
	if (/(Creation|Update) Time|Events|Checksum : .* correct|^MD_(UPDATE_TIME|EVENTS)=/)
		mask("[:=].*", ": varies")
}

# mdadm 4.5 added this key, and its udev rules need it.
/^MD_RESHAPE_ACTIVE=/ {
	next
}

# mdadm lists members in the order of a sysfs directory, which is that of a hash. Ours are by slot.
/^MD_DEVICE_/ {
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
