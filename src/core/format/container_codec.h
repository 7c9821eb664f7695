/* What container.c needs of each firmware RAID format. Only it and the codecs include this. */
#pragma once

#include "format/container.h"

/*
 * Each call is the one of the same name in container.h. A codec keeps its own copy of the metadata behind
 * container->codec, and brings the container's lists up to date whenever it changes that copy.
 *
 * container.c has checked that every disk, volume and slot in a call exists, that the container has nothing
 * unknown, and what the comments below say. It runs each call that takes an error on a copy, so one that
 * fails may leave its container half changed.
 */
struct container_codec {
	/* The copy is zeroed but for its format, block size and own_disk; it is freed if ABSENT or DAMAGED.
	 */
	enum super_verdict (*decode)(const struct container_site *site, const struct container_reader *reader,
				     struct container *copy, struct strbuf *why);
	bool (*same)(const struct container *a, const struct container *b);
	/* There is at least one copy, and all are of this format. merged is zeroed. */
	int (*merge)(const struct container *const *copies, size_t count, struct container *merged, int *rows,
		     struct error *err);
	void *(*copy)(const void *codec);
	void (*free)(void *codec);

	/* The container is zeroed but for its format, block size, creation time and own_disk. */
	void (*init)(struct container *container, const char *host, int64_t now, const uint8_t random[32]);
	/* The disk has the container's block size. */
	int (*add_disk)(struct container *container, const struct container_site *site,
			const uint8_t random[32], struct error *err);
	/* The disk is a spare or has failed. */
	int (*remove_disk)(struct container *container, int disk, struct error *err);
	/* The name is valid and free. The shape passes shape_check(); its slots hold different disks, or
	 * none. */
	int (*add_volume)(struct container *container, const struct volume *request, const uint8_t random[32],
			  struct error *err);
	int (*delete_volume)(struct container *container, uint32_t volume, struct error *err);
	/* The name is valid and free. */
	int (*rename_volume)(struct container *container, uint32_t volume, const char *name,
			     struct error *err);
	/* These two are NULL if the format has no such change. */
	int (*set_consistency)(struct container *container, uint32_t volume, enum consistency consistency,
			       struct error *err);
	int (*renew_uuid)(struct container *container, const uint8_t random[32], struct error *err);

	/* The disk has not failed, and fills no other slot of the volume. */
	bool (*spare_fits)(const struct container *container, uint32_t volume, uint32_t slot, int disk,
			   uint64_t *data_offset);
	/* Whether its rebuild in another volume has to end first. May be NULL. */
	bool (*spare_must_wait)(const struct container *container, int disk);
	/* The slot has failed, and spare_fits() gave this data_offset. */
	int (*begin_rebuild)(struct container *container, uint32_t volume, uint32_t slot, int disk,
			     uint64_t data_offset, struct error *err);
	/* The slot has failed. */
	int (*revive_slot)(struct container *container, uint32_t volume, uint32_t slot,
			   const struct container *own, struct error *err);

	/* From here to encode(), nothing may allocate. */
	bool (*mark_dirty)(struct container *container, uint32_t volume, bool is_dirty);
	bool (*mark_resync)(struct container *container, uint32_t volume, uint64_t offset);
	/* The slot is rebuilding. */
	bool (*mark_rebuild)(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset);
	bool (*mark_failed)(struct container *container, int disk, bool is_absent);
	/* NULL if the format has no log. */
	bool (*set_bad_blocks)(struct container *container, int disk, const extent_list *blocks);
	void (*advance)(struct container *container, int64_t now);
	/* The disk has not failed. */
	size_t (*encode)(struct container *container, int disk,
			 struct container_write writes[CONTAINER_MOST_WRITES]);
	/* NULL if no volume of the format can hide a rebuild. */
	void (*name_unfinished)(struct container *container, uint32_t volume, uint32_t slot);
	/* NULL if the format always writes everything. */
	void (*note_written)(struct container *container, int disk);

	extent_list (*erase_extents)(const struct container *copy);
};

extern const struct container_codec imsm_codec;
extern const struct container_codec ddf_codec;

/* Frees the disks and the volumes, and leaves both lists empty. */
void container_clear_lists(struct container *container);
/* Replaces the container with the draft unless the result is negative. Frees the other, and gives the result.
 */
int container_commit(struct container *container, struct container *draft, int result);

/* Makes the call on a draft, so that one that fails changes nothing. */
#define container_change(container, call, ...)                                                               \
	({                                                                                                   \
		struct container draft = container_copy(container);                                          \
		container_commit((container), &draft, call(&draft, __VA_ARGS__));                            \
	})

/* For the checks of a decoder, which give false and the reason. */
#define fault(why, ...) (*(why) = strbuf(__VA_ARGS__), false)
