/* Operations that take a RAID50 or RAID60 (model/nested.h) as one array, and any other array as it is. */
#pragma once

#include "assemble/op.h"
#include "create/op.h"
#include "model/nested.h"
#include "status/op.h"

/* The request has the groups' level, and all their members, in order. One question covers all of it. */
int op_create_nested(struct context *context, const struct create_request *request, uint32_t groups,
		     struct array *top, struct error *err);
/* No group is started unless all can be. */
int op_assemble_nested(struct context *context, const struct assemble_request *request, struct error *err);
int op_stop_nested(struct context *context, const char *word, struct error *err);

/* The devices of the groups, if the word names a running top; else the word itself. */
string_list gather_groups(const char *word);
/* Appends any groups, and then the word. */
void gather_with_groups(const char *word, string_list *words);
/* Each gives a word for the group to act on. A new disk goes where it was before, or is needed most. */
int gather_group_of_member(const char *word, const char *member, struct strbuf *group, struct error *err);
int gather_group_for_disk(const char *word, const char *path, struct strbuf *group, struct error *err);
