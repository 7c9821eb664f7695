/* The parts of the DDF codec. Most are the call of the same name in container_codec.h. */
#pragma once

#include "format/container_codec.h"
#include "format/ddf.h"

/* Of one record; mdadm makes room for as many. */
#define MOST_GROUP_MEMBERS 256

/* False, with the reason, if md has no such level. */
bool ddf_decode_shape(const struct ddf *ddf, const uint8_t *record, struct shape *shape, struct strbuf *why);
/* Fills the fields that are alike in all groups. */
int ddf_encode_shape(const struct shape *shape, uint8_t *record, struct error *err);

/* Makes the container's lists anew. */
void ddf_build_view(struct container *container);
/* After a change of states alone. It does not allocate. */
void ddf_refresh_view(struct container *container);
/* What the slots of a volume that is understood add up to. */
enum ddf_volume_state ddf_health(const struct volume *volume);

enum super_verdict ddf_decode(const struct container_site *site, const struct container_reader *reader,
			      struct container *copy, struct strbuf *why);
bool ddf_same(const struct container *a, const struct container *b);
int ddf_merge(const struct container *const *copies, size_t count, struct container *merged, int *rows,
	      struct error *err);

void ddf_name_unfinished(struct container *container, uint32_t volume, uint32_t slot);

void ddf_put_text(uint8_t *bytes, size_t length, const char *text, int padding);
void ddf_invent_guid(uint8_t guid[DDF_GUID_BYTES], int64_t now, const uint8_t random[4]);
/* Blanks the first free row, and gives its number. */
int ddf_take_row(const struct ddf *ddf, enum ddf_section table, struct error *err);
void ddf_forget_disk(struct ddf *ddf, int disk);
/* Brings all that follows from the rows and the records up to date, and gives the result. */
int ddf_finish(struct container *container, int result);

void ddf_init(struct container *container, const char *host, int64_t now, const uint8_t random[32]);
int ddf_add_disk(struct container *container, const struct container_site *site, const uint8_t random[32],
		 struct error *err);
int ddf_remove_disk(struct container *container, int disk, struct error *err);
int ddf_add_volume(struct container *container, const struct volume *request, const uint8_t random[32],
		   struct error *err);
int ddf_delete_volume(struct container *container, uint32_t volume, struct error *err);
int ddf_rename_volume(struct container *container, uint32_t volume, const char *name, struct error *err);
bool ddf_spare_must_wait(const struct container *container, int disk);
bool ddf_spare_fits(const struct container *container, uint32_t volume, uint32_t slot, int disk,
		    uint64_t *data_offset);
int ddf_begin_rebuild(struct container *container, uint32_t volume, uint32_t slot, int disk,
		      uint64_t data_offset, struct error *err);
int ddf_revive_slot(struct container *container, uint32_t volume, uint32_t slot, const struct container *own,
		    struct error *err);

/* The record that holds a slot of a volume that is understood, or NULL; and the slot's place in it. */
uint8_t *ddf_record_of_slot(const struct ddf *ddf, uint32_t volume, uint32_t slot, uint32_t *member);
/* Takes the disk out of the record until it is in sync. */
void ddf_make_pending(struct ddf *ddf, uint8_t *record, uint32_t member);
/* Refreshes the view, and brings the volumes' rows into line with their slots. */
void ddf_record_health(struct container *container);
bool ddf_mark_dirty(struct container *container, uint32_t volume, bool is_dirty);
bool ddf_mark_resync(struct container *container, uint32_t volume, uint64_t offset);
bool ddf_mark_rebuild(struct container *container, uint32_t volume, uint32_t slot, uint64_t offset);
bool ddf_mark_failed(struct container *container, int disk, bool is_absent);

void ddf_advance(struct container *container, int64_t now);
size_t ddf_encode(struct container *container, int disk,
		  struct container_write writes[CONTAINER_MOST_WRITES]);
void ddf_note_written(struct container *container, int disk);
extent_list ddf_erase_extents(const struct container *copy);
