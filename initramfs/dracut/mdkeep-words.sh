#!/bin/sh
# Honours dracut's boot words rd.md=0, rd.md.imsm=0, rd.md.ddf=0 and rd.md.uuid=UUID. With none, mdadm.conf decides.

mdkeep_chosen=''
for mdkeep_uuid in $(getargs rd.md.uuid); do
	mdkeep_chosen="$mdkeep_chosen|$(echo "$mdkeep_uuid" |
		sed -E 's/[:-]//g; y/ABCDEF/abcdef/; s/(.{8})(.{4})(.{4})(.{4})/\1-\2-\3-\4-/')"
done
# udev cannot tell the array of a member with checksums, nor the container of a disk.
mdkeep_unknown='ENV{ID_FS_TYPE}!="DM_integrity|isw_raid_member|ddf_raid_member", '
getargbool 1 rd.md || mdkeep_chosen='|none' mdkeep_unknown=''
if [ "$mdkeep_chosen" ]; then
	echo "SUBSYSTEM==\"block\", ${mdkeep_unknown}ENV{ID_FS_UUID}!=\"${mdkeep_chosen#|}\", ENV{.MDKEEP_SKIP}=\"1\"" \
		>/etc/udev/rules.d/64-mdkeep-0-chosen.rules
fi
for mdkeep_format in imsm:isw ddf:ddf; do
	getargbool 1 "rd.md.${mdkeep_format%:*}" ||
		echo "ENV{ID_FS_TYPE}==\"${mdkeep_format#*:}_raid_member\", ENV{.MDKEEP_SKIP}=\"1\"" \
			>>/etc/udev/rules.d/64-mdkeep-0-chosen.rules
done
unset mdkeep_format mdkeep_chosen mdkeep_unknown mdkeep_uuid
