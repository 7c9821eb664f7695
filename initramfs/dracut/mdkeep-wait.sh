#!/bin/sh
# Runs whenever udev is idle and a device is still awaited.

mdkeep-boot-wait 20 >/dev/console 2>&1
