# The start of the interactive shell in the guest.
# shellcheck source=../guest/lib.bash
source /job/tests/guest/lib.bash
PS1='guest:\w# '
echo "Linux $KERNEL with blank disks: ${DISKS[*]}"
echo "mdkeep is your build, mdadm is Debian's. Nothing here reaches the host's disks. Leave with 'exit'."
