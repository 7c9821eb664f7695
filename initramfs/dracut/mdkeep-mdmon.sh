#!/bin/sh
# Runs before the root is unmounted, which a metadata monitor that was started from there would prevent.

MDADM_NO_SYSTEMCTL=1 /usr/sbin/mdkeep mdmon --all --takeover
