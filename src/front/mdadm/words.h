/* Figures, names and times as mdadm writes them. Other programs parse these. */
#pragma once

#include "mdadm/session.h"

/* " (60.00 MiB 62.91 MB)", with its leading blank; empty under 5000 KiB. */
struct strbuf size_in_brackets(uint64_t bytes);
/* "60.00MiB", or with decimal "62.91MB"; empty under 5000 KiB. */
struct strbuf size_in_brief(uint64_t bytes, bool decimal);
/* As ctime() does, without the newline. */
struct strbuf ctime_text(int64_t seconds);
/* "left-symmetric", "near=2", "-unknown-". */
struct strbuf layout_text(enum level level, uint32_t layout);
/* Quoted, if it must be, as mdadm.conf needs it. */
struct strbuf conf_word(const char *word);
/* The superblock's name, and whether it is this host's. */
struct strbuf name_text(struct session *session, const struct super *super);
/* The UUID, and for 0.90 whether it is this host's. */
struct strbuf array_uuid_text(struct session *session, const struct super *super);

/* A line of a report, with the label right-aligned in a column of the given width. */
void print_field(int width, const char *label, const char *format, ...) PRINTF(3, 4);
/* "New Level", "New Layout" and "New Chunksize", for those that change. */
void print_new_shape(int width, const struct shape *old, const struct shape *new);
/* "Chunk Size" or "Rounding", where the level has one. */
void print_chunk(int width, const struct shape *shape);
/* To mdadm, a word with no slash is a name in /dev/md, even "md0". */
struct strbuf target_path(const char *word);
