/* Growing what lies on a device until it fills it, layer by layer, each by its own tool. */
#pragma once

#include "engine/context.h"
#include "grow/model_contents.h"

struct resize {
	bool acts;            /* else it only lists the steps */
	bool will_grow;       /* the device is about to, so every layer will have room */
	bool stops_at_volume; /* at a logical volume, whose contents stay as they are */
	const char *key_file; /* for LUKS; or NULL */
	const char *subject;  /* what to call a physical volume in the steps; NULL for its path */
	struct strbuf again;  /* the command that goes on from where it stops */
	string_list steps;    /* in words */
	finding_list notes;   /* where it stops, and why */
};

int resize_contents(struct context *context, const char *path, struct resize *resize, struct error *err);
void resize_free(struct resize *resize);

int contents_measure(const char *path, struct array_contents *contents, struct error *err);
/* Makes an unmounted ext2, ext3, ext4, Btrfs or LVM volume end within so many sectors. */
int contents_shrink(const char *path, const struct array_contents *contents, uint64_t sectors,
		    struct error *err);
bool contents_can_shrink(const struct array_contents *contents);
/* Rewrites the GPT of a device, which may be in use, for another size. */
int contents_refit_gpt(struct context *context, const char *path, uint64_t sectors, struct error *err);
/* In its disk's table, and in the kernel. */
int partition_enlarge(struct context *context, const struct disk *partition, uint64_t bytes,
		      struct error *err);
