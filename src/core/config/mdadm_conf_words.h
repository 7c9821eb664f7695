/* The words of mdadm.conf, grouped into entries, with their places in the text so that it can be edited. */
#pragma once

#include "config/mdadm_conf.h"

struct conf_word {
	char *text; /* without its quotes */
	uint32_t line;
	size_t start; /* of its bytes in the file */
	size_t end;
	char open_quote; /* one that the line ends without closing; or 0 */
};

/* A keyword's line and the lines that continue it. */
struct conf_entry {
	struct conf_word keyword;
	LIST(struct conf_word) words; /* those after it */
};

/* Where the reader is. Trouble goes to the configuration's problems. */
struct conf_reader {
	struct mdadm_conf *conf;
	const char *file;
	const char *text;
	size_t length;
	size_t at;
	uint32_t line;
};

enum conf_keyword {
	KEYWORD_DEVICE,
	KEYWORD_ARRAY,
	KEYWORD_MAILADDR,
	KEYWORD_MAILFROM,
	KEYWORD_PROGRAM,
	KEYWORD_CREATE,
	KEYWORD_HOMEHOST,
	KEYWORD_HOMECLUSTER,
	KEYWORD_AUTO,
	KEYWORD_POLICY,
	KEYWORD_PART_POLICY,
	KEYWORD_SYSFS,
	KEYWORD_MONITORDELAY,
	KEYWORD_FIRMWARE_ONLY,
	KEYWORD_UNKNOWN,
};

bool conf_is_utf16(const char *text, size_t length);
struct conf_reader conf_reader_start(struct mdadm_conf *conf, const char *file, const char *text,
				     size_t length);
/* Replaces the entry with the next. False at the end. */
bool conf_read_entry(struct conf_reader *reader, struct conf_entry *entry);
void conf_entry_free(struct conf_entry *entry);

/* Quoted if it must be. */
void conf_add_word(struct text *text, const char *word);
/* Copies the lines that bear on assembly, but for HOMEHOST, each on one line. */
void conf_add_assembly_lines(const struct text *file, struct text *text);

enum conf_keyword conf_keyword(const char *word);
/* The value of "tag=value", with the tag in any case; else NULL. */
const char *conf_tag(const char *word, const char *tag);
/* enum conf_metadata, or 0. */
uint32_t conf_metadata_parse(const char *word);

void conf_complain(const struct conf_reader *reader, uint32_t line, const char *format, ...) PRINTF(3, 4);
/* The same for a harmless problem. */
void conf_remark(const struct conf_reader *reader, uint32_t line, const char *format, ...) PRINTF(3, 4);
/* "WORD WHY; it is ignored". */
void conf_reject(const struct conf_reader *reader, const struct conf_word *word, const char *why);

/* False if the line names no array. Free the result in either case. */
bool conf_array_parse(const struct conf_reader *reader, const struct conf_entry *entry,
		      struct conf_array *array);
/* Adds an ARRAY line, or merges it with an earlier one. */
void conf_add_array(const struct conf_reader *reader, const struct conf_entry *entry);
void conf_array_free(struct conf_array *array);
/* Whether a name= fits a superblock's name, which may have a host in front. */
bool conf_name_fits(const char *wanted, const char *stored);
/* Paths that conf_names_equal() takes for one have one hash. */
uint64_t conf_path_hash(const char *path);
uint64_t conf_uuid_hash(const struct uuid *uuid);
/* The first line that gives an array the path, in any spelling; or NULL. */
struct conf_array *conf_find_path(const struct mdadm_conf *conf, const char *path);
bool conf_lists_equal(const string_list *a, const string_list *b);
