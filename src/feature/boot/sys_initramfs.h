/* The initramfs of the running kernel, and what else decides whether arrays start at boot. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* False if there is none in the usual places. */
bool initramfs_find(struct strbuf *path);
/* The mdadm.conf inside. -ENOENT if it has none; another errno if no tool here can open it. */
int initramfs_read_conf(const char *image, struct text *content, struct error *err);
/* Whether it has libcryptsetup, and the empty file by which our hooks say that their mdkeep uses it. */
bool initramfs_opens_checksums(const char *image);
/* The command that makes it anew; NULL if no such tool is installed. */
const char *initramfs_command(void);
int initramfs_rebuild(struct error *err);

/* Whether udev has a rule that assembles arrays, ours or mdadm's. */
bool boot_rules_installed(void);
/* Whether those rules, or the hooks of the initramfs, run the real mdadm. */
bool mdadm_assembles_at_boot(void);
/* Whether the root filesystem lies on an md array, directly or through other layers. */
bool root_is_on_array(void);
