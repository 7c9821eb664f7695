/* The edits of --update that add, change or drop a bad-block log, a bitmap or a PPL. */
#pragma once

#include "assemble/plan_update.h"

/* One member, on its way from what it is to what it will be. */
struct member_edit {
	const struct update *update;
	const struct update_member *members; /* all of them */
	size_t count;
	const struct update_member *member;
	struct super super;
	struct bitmap_header bitmap;
	finding_list *warnings;
	bool renews_logs; /* the PPL is written empty; a bitmap, all dirty */
	bool keeps_clean; /* but that bitmap is written clean */
	bool renews_bitmap_header;
};

static inline void clear_features(struct super *super, uint32_t features)
{
	super->features &= ~features;
}

int update_add_bad_log(struct member_edit *edit, struct error *err);
int update_drop_any_bad_log(struct member_edit *edit, struct error *err);
int update_drop_empty_bad_log(struct member_edit *edit, struct error *err);
int update_drop_bitmap(struct member_edit *edit, struct error *err);
int update_add_bitmap(struct member_edit *edit, struct error *err);
int update_change_cluster(struct member_edit *edit, struct error *err);
int update_change_nodes(struct member_edit *edit, struct error *err);
int update_add_ppl(struct member_edit *edit, struct error *err);
int update_drop_ppl(struct member_edit *edit, struct error *err);
