/* Where a disk sits, and its bay's light: SES enclosures, and PCIe slots with NPEM or an attention LED. */
#pragma once

#include "model/disk.h"

struct bay {
	struct strbuf port;      /* "pci-0000:00:1f.2-ata-3"; or empty */
	struct strbuf enclosure; /* empty for a PCIe slot */
	struct strbuf slot;      /* as the enclosure or the firmware labels it; or empty */
	char *light;             /* the attribute that works it, or NULL */
};

struct bay bay_of(const struct disk *disk);
/* The same, for a disk's directory in a tree that is mounted at sysfs. */
struct bay bay_in_tree(const char *sysfs, const char *disk_directory);
/* Error code "no-light". */
int bay_set_light(const struct bay *bay, const struct disk *disk, bool on, struct error *err);
void bay_free(struct bay *bay);
/* "Slot 03 of enclosure 0:0:8:0", "slot 5", or the port. */
struct strbuf bay_text(const struct bay *bay);
