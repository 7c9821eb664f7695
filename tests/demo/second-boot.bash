tell "The old disk is connected again, and is not mistaken for a member"
show mdkeep assemble --all
show mount /dev/md/data /mnt/data

tell "Compare the checksums"
show sha256sum --check /out/checksums
echo
echo "The data is whole."
