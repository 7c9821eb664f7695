/* Aligned columns. Cells are made printable, and never cut short. */
#pragma once

#include "base/list.h"
#include "view/style.h"

struct table {
	struct style style;
	struct libscols_table *cells;
	struct libscols_line *row;
	size_t next_column;
	LIST(bool) is_used; /* by column */
};

/*
 * Headings are separated by '|'; one that starts with '>' is aligned right. A column with nothing in it is
 * left out. Use as: AUTO(table_free) struct table table = table_new(style, ">SLOT|DEVICE");
 */
struct table table_new(const struct style *style, const char *headings);
/* Two columns and no headings, for table_field(). */
struct table table_new_fields(const struct style *style);

void table_row(struct table *table);
/* Fills the row's next cell. */
void table_cell(struct table *table, enum tone tone, const char *format, ...) PRINTF(3, 4);
/* A row of a label and its value; none if the value is empty. */
void table_field(struct table *table, const char *label, const char *format, ...) PRINTF(3, 4);

/* A table with no rows shows nothing. */
void table_show(struct text *out, struct table *table, unsigned indent);
void table_free(struct table *table);
