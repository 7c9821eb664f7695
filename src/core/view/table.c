#include "view/table.h"

#include "os/library.h"

#include <libsmartcols/libsmartcols.h>
#include <wchar.h>

/* clang-format off */
#define COLUMNS_FUNCTIONS(F) \
	F(scols_cell_set_color) F(scols_cell_set_data) F(scols_column_get_header) \
	F(scols_column_set_flags) F(scols_line_get_cell) F(scols_new_table) F(scols_print_table_to_string) \
	F(scols_table_enable_colors) F(scols_table_enable_noencoding) F(scols_table_enable_noheadings) \
	F(scols_table_get_column) F(scols_table_new_column) F(scols_table_new_line) \
	F(scols_table_set_column_separator) F(scols_table_set_termforce) F(scols_unref_table)
/* clang-format on */
LIBRARY(columns, smartcols, COLUMNS_FUNCTIONS);

/* libsmartcols fails only for lack of memory, or for a cell that has no column. */
static void must(bool succeeded)
{
	if (!succeeded)
		abort();
}

struct table table_new(const struct style *style, const char *headings)
{
	if (library_load(&columns_library, IGNORED) < 0)
		return (struct table){ .style = *style };

	struct table table = { .style = *style, .cells = columns.scols_new_table() };
	AUTO(strings_free) string_list names = { 0 };

	must(table.cells);
	columns.scols_table_enable_colors(table.cells, style->color);
	columns.scols_table_enable_noencoding(table.cells, true);
	columns.scols_table_set_termforce(table.cells, SCOLS_TERMFORCE_NEVER);
	must(columns.scols_table_set_column_separator(table.cells, "  ") == 0);
	strings_split(&names, headings, "|");
	list_each (name, &names) {
		const char *right = after_prefix(*name, ">");
		struct libscols_column *column = columns.scols_table_new_column(
			table.cells, right ?: *name, 0, right ? SCOLS_FL_RIGHT : 0);

		must(column);
		must(columns.scols_cell_set_color(columns.scols_column_get_header(column),
						  tone_sequence(TONE_FAINT)) == 0);
		*list_add(&table.is_used) = false;
	}
	return table;
}

struct table table_new_fields(const struct style *style)
{
	struct table table = table_new(style, "-|-");

	if (table.cells)
		columns.scols_table_enable_noheadings(table.cells, true);
	return table;
}

void table_row(struct table *table)
{
	if (!table->cells)
		return;
	table->row = columns.scols_table_new_line(table->cells, NULL);
	table->next_column = 0;
	must(table->row);
}

/* libsmartcols pads without end after a character whose width the locale does not know. */
static void add_measurable(struct text *text, const char *string)
{
	AUTO(text_free) struct text safe = { 0 };

	text_add_printable(&safe, string);
	for (const char *c = text_string(&safe); *c;) {
		wchar_t character;
		const size_t length = mbrtowc(&character, c, MB_CUR_MAX, &(mbstate_t){ 0 });

		if (length <= MB_CUR_MAX && wcwidth(character) >= 0) {
			text_add_bytes(text, c, length);
			c += length;
		} else {
			text_addf(text, "\\x%02x", (uint8_t)*c++);
		}
	}
}

static void fill_cell(struct table *table, enum tone tone, const char *string)
{
	if (!table->cells)
		return;

	AUTO(text_free) struct text safe = { 0 };
	const size_t column = table->next_column++;
	struct libscols_cell *cell = columns.scols_line_get_cell(table->row, column);

	must(cell);
	if (!*string)
		return;
	table->is_used.items[column] = true;
	add_measurable(&safe, string);
	must(columns.scols_cell_set_data(cell, text_string(&safe)) == 0);
	if (tone != TONE_PLAIN)
		must(columns.scols_cell_set_color(cell, tone_sequence(tone)) == 0);
}

void table_cell(struct table *table, enum tone tone, const char *format, ...)
{
	AUTO(text_free) struct text value = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&value, format, arguments);
	va_end(arguments);
	fill_cell(table, tone, text_string(&value));
}

void table_field(struct table *table, const char *label, const char *format, ...)
{
	AUTO(text_free) struct text value = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&value, format, arguments);
	va_end(arguments);
	if (value.length == 0)
		return;
	table_row(table);
	fill_cell(table, TONE_FAINT, label);
	fill_cell(table, TONE_PLAIN, text_string(&value));
}

static void hide_unused_columns(struct table *table)
{
	for (size_t i = 0; i < table->is_used.count; i++)
		if (!table->is_used.items[i])
			columns.scols_column_set_flags(columns.scols_table_get_column(table->cells, i),
						       SCOLS_FL_HIDDEN);
}

void table_show(struct text *out, struct table *table, unsigned indent)
{
	AUTO_FREE char *printed = NULL;
	struct error err;

	/* A command that has already acted must still say all the rest. */
	if (library_load(&columns_library, &err) < 0)
		text_addf(out, "%*sA table is left out: %s. %s\n", (int)indent, "", err.message, err.hint);
	if (!table->row)
		return;
	hide_unused_columns(table);
	must(columns.scols_print_table_to_string(table->cells, &printed) == 0);
	for (char *rest = printed; rest && *rest;) {
		const char *line = strsep(&rest, "\n");
		size_t length = strlen(line);

		while (length && line[length - 1] == ' ')
			length--;
		text_addf(out, "%*s%.*s\n", (int)indent, "", (int)length, line);
	}
}

void table_free(struct table *table)
{
	if (table->cells)
		columns.scols_unref_table(TAKE(table->cells));
	list_clear(&table->is_used);
}
