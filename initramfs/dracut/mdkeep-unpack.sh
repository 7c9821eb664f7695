#!/bin/sh
# dracut 112 unpacks the image for the shutdown with 3cpio, which refuses /run/initramfs as it is never empty.

mkdir -p /run/systemd/system/dracut-shutdown.service.d
cat >/run/systemd/system/dracut-shutdown.service.d/mdkeep.conf <<'END'
[Service]
ExecStop=
ExecStop=/bin/bash -c '3cpio() { command 3cpio --force "$$@"; }; . /usr/lib/dracut/dracut-initramfs-restore'
END
