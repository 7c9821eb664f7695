#include "config/mdadm_conf_edit.h"

#include "config/mdadm_conf_words.h"

/* An ARRAY line of one of the files. */
struct line {
	struct conf_edit *edit;
	struct conf_entry entry;
	struct conf_array array;
	const struct conf_wanted *owner; /* the array that it records */
	const char *path;                /* as it will be */
	const char *retired;             /* why it becomes a comment */
};

struct lines {
	LIST(struct line) all;
	struct index by_uuid;
	struct index by_path; /* as it was */
	LIST(size_t) without_uuid;
};

/* An array that is being saved. */
struct claim {
	const struct conf_wanted *wanted;
	const struct line *line; /* the first that records it; or NULL */
	bool is_skipped;
};

/* Copies a file's text, with changes on the way. */
struct rewriter {
	const char *old;
	size_t copied;
	struct text text;
};

static void lines_free(struct lines *lines)
{
	list_each (line, &lines->all) {
		conf_entry_free(&line->entry);
		conf_array_free(&line->array);
	}
	list_clear(&lines->all);
	index_free(&lines->by_uuid);
	index_free(&lines->by_path);
	list_clear(&lines->without_uuid);
}

static void find_lines(struct conf_edit *edit, struct lines *lines)
{
	AUTO(mdadm_conf_free) struct mdadm_conf scratch = { 0 };
	AUTO(conf_entry_free) struct conf_entry entry = { 0 };
	struct conf_reader reader =
		conf_reader_start(&scratch, "", text_string(&edit->text), edit->text.length);

	while (conf_read_entry(&reader, &entry)) {
		if (conf_keyword(entry.keyword.text) != KEYWORD_ARRAY)
			continue;

		const size_t position = lines->all.count;
		struct line *line = list_add(&lines->all);

		conf_array_parse(&reader, &entry, &line->array);
		line->edit = edit;
		line->entry = TAKE(entry);
		if (line->array.has_uuid)
			index_add(&lines->by_uuid, position, conf_uuid_hash(&line->array.uuid));
		else
			*list_add(&lines->without_uuid) = position;
		if (line->array.path)
			index_add(&lines->by_path, position, conf_path_hash(line->array.path));
	}
}

static bool has_path(const struct line *line, const char *path)
{
	return line->array.path && conf_names_equal(line->array.path, path);
}

static bool identifies(const struct line *line, const struct conf_wanted *wanted)
{
	if (line->array.has_uuid)
		return uuid_equal(&line->array.uuid, &wanted->uuid);
	return line->array.name && wanted->name && conf_name_fits(line->array.name, wanted->name);
}

static bool ignores(const struct line *line, const struct conf_wanted *wanted)
{
	return line->array.ignore && identifies(line, wanted);
}

static bool is_ignored(const struct lines *lines, const struct conf_wanted *wanted)
{
	return index_find(line, &lines->all, &lines->by_uuid, conf_uuid_hash(&wanted->uuid),
			  ignores(line, wanted)) ||
	       list_any(position, &lines->without_uuid, ignores(&lines->all.items[*position], wanted));
}

static void claim_line(struct line *line, struct claim *claim)
{
	const struct conf_wanted *wanted = claim->wanted;

	if (claim->is_skipped || line->owner || line->retired ||
	    (conf_array_is_firmware(&line->array) && !wanted->format && !wanted->is_unwanted) ||
	    !(identifies(line, wanted) || (!line->array.has_uuid && has_path(line, wanted->path))))
		return;
	if (claim->line && !wanted->is_unwanted) {
		line->retired = "repeats another";
	} else {
		line->owner = wanted;
		line->path = line->array.path && !wanted->moves ? line->array.path : wanted->path;
		claim->line = claim->line ?: line;
	}
}

/* Other lines lose the path: those of arrays that are being saved move to where these are now. */
static void clear_path(struct lines *lines, const struct claim *claim)
{
	const char *path = claim->line ? claim->line->path : claim->wanted->path;

	index_each (line, &lines->all, &lines->by_path, conf_path_hash(path)) {
		if (line == claim->line || line->retired || !has_path(line, path))
			continue;
		if (!line->owner)
			line->retired = "gives the same name to another array";
		else if (has_path(line, claim->wanted->path))
			line->path = line->owner->path;
	}
}

static void copy_to(struct rewriter *out, size_t position)
{
	text_add_bytes(&out->text, out->old + out->copied, position - out->copied);
	out->copied = position;
}

static void drop_word(struct rewriter *out, const struct conf_word *word)
{
	size_t start = word->start;

	while (start > out->copied && strchr(" \t", out->old[start - 1]))
		start--;
	/* The indentation of a continued line stays, for the words after this one. */
	copy_to(out, strchr("\r\n", out->old[start - 1]) ? word->start : start);
	out->copied = word->end;
}

static bool spares_change(const struct line *line)
{
	return line->owner->has_spares && line->owner->spares != line->array.spares;
}

static bool group_changes(const struct line *line)
{
	return line->owner->spare_group && !streq(line->owner->spare_group, line->array.spare_group ?: "");
}

static bool is_stale(const struct line *line, const char *word)
{
	const struct conf_wanted *wanted = line->owner;
	const char *value;

	if (*word == '/' || !strchr(word, '='))
		return false;
	if ((value = conf_tag(word, "name")))
		return wanted->name && !conf_name_fits(value, wanted->name);
	if ((value = conf_tag(word, "metadata")))
		return !(conf_metadata_parse(value) &
			 (wanted->format ? conf_metadata_parse(wanted->format) : 1U << wanted->version));
	/* A pattern is the admin's choice among paths, such as /dev/mapper/; a list is a moment's. */
	if ((value = conf_tag(word, "devices")))
		return !strchr(value, '*');
	if (conf_tag(word, "uuid"))
		return !line->array.has_uuid;
	if (conf_tag(word, "spare-group"))
		return group_changes(line);
	if (conf_tag(word, "spares"))
		return spares_change(line);
	return conf_tag(word, "level") || conf_tag(word, "num-devices") || conf_tag(word, "disks") ||
	       conf_tag(word, "super-minor") || conf_tag(word, "superminor");
}

static void add_missing_tags(struct text *text, const struct conf_wanted *wanted, bool group, bool spares,
			     bool uuid)
{
	if (group && *wanted->spare_group)
		text_addf(text, " spare-group=%s", wanted->spare_group);
	if (spares && wanted->spares)
		text_addf(text, " spares=%" PRIu32, wanted->spares);
	if (uuid)
		text_addf(text, " UUID=%s", uuid_text(&wanted->uuid).text);
}

static void update_line(struct rewriter *out, const struct line *line)
{
	AUTO(strings_free) string_list what = { 0 };
	const bool moves = !has_path(line, line->path);
	const struct conf_word *first = line->entry.words.items;
	/* Additions follow the keyword or the path, so no later word's open quote can swallow them. */
	const struct conf_word *before =
		!moves && first && conf_names_equal(first->text, line->path) ? first : &line->entry.keyword;

	copy_to(out, before->end);
	if (before->open_quote &&
	    (moves || group_changes(line) || spares_change(line) || !line->array.has_uuid))
		text_add_bytes(&out->text, &before->open_quote, 1);
	if (moves) {
		text_add(&out->text, " ");
		conf_add_word(&out->text, line->path);
		strings_add(&what, "set its name");
	}
	add_missing_tags(&out->text, line->owner, group_changes(line), spares_change(line),
			 !line->array.has_uuid);
	if (group_changes(line) && *line->owner->spare_group)
		strings_addf(&what, "join the spare group %s", line->owner->spare_group);
	if (!line->array.has_uuid)
		strings_add(&what, "add its UUID");
	if (spares_change(line))
		strings_addf(&what, "expect %" PRIu32 " spare%s", line->owner->spares,
			     plural(line->owner->spares));
	list_each (word, &line->entry.words) {
		if (is_stale(line, word->text))
			strings_addf(&what, "drop %s", printable(word->text).text);
		else if (!moves || !line->array.path || !conf_names_equal(word->text, line->array.path))
			continue;
		drop_word(out, word);
	}
	if (what.count) {
		AUTO_FREE char *list = strings_join(&what, ", ");

		strings_addf(&line->edit->changes, "update line %" PRIu32 " for %s: %s",
			     line->array.origin.line, printable(line->path).text, list);
	}
}

static void retire_line(struct rewriter *out, const struct line *line)
{
	uint32_t commented = line->entry.keyword.line;

	copy_to(out, line->entry.keyword.start);
	text_add(&out->text, "# ");
	list_each (word, &line->entry.words) {
		if (word->line == commented)
			continue;
		commented = word->line;
		copy_to(out, word->start);
		text_add(&out->text, "# ");
	}
	strings_addf(&line->edit->changes, "turn line %" PRIu32 " into a comment: it %s",
		     line->array.origin.line, line->retired);
}

static void delete_line(struct rewriter *out, const struct line *line)
{
	const size_t count = line->entry.words.count;
	const size_t end = count ? line->entry.words.items[count - 1].end : line->entry.keyword.end;
	const size_t rest = strcspn(out->old + end, "\n");

	copy_to(out, line->entry.keyword.start);
	out->copied = end + rest + (out->old[end + rest] != '\0');
	strings_addf(&line->edit->changes, "delete line %" PRIu32 ", for %s", line->array.origin.line,
		     printable(line->path).text);
}

static void rewrite(struct conf_edit *edit, const struct lines *lines)
{
	struct rewriter out = { .old = text_string(&edit->text) };

	list_each (line, &lines->all) {
		if (line->edit == edit && line->retired)
			retire_line(&out, line);
		else if (line->edit == edit && line->owner)
			(line->owner->is_unwanted ? delete_line : update_line)(&out, line);
	}
	copy_to(&out, edit->text.length);
	text_free(&edit->text);
	edit->text = out.text;
}

/* It ends with a bare newline whatever the others do: mdadm takes a carriage return for part of the UUID. */
static void append_line(struct conf_edit *edit, const struct conf_wanted *wanted)
{
	struct text *text = &edit->text;

	if (text->length && text->data[text->length - 1] != '\n')
		text_add(text, "\n");

	const size_t start = text->length;

	text_add(text, "ARRAY ");
	conf_add_word(text, wanted->path);
	if (uuid_is_null(&wanted->container))
		text_addf(text, " metadata=%s", wanted->format ?: super_version_name(wanted->version));
	else
		text_addf(text, " container=%s member=%" PRIu32, uuid_text(&wanted->container).text,
			  wanted->member);
	add_missing_tags(text, wanted, wanted->spare_group, wanted->has_spares, true);
	strings_addf(&edit->changes, "add %s", printable(text->data + start).text);
	text_add(text, "\n");
}

static int check_editable(const conf_edit_list *files, const struct conf_wanted *wanted, size_t count,
			  struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (strpbrk(wanted[i].path, "\r\n"))
			return error_refuse(err, "bad-name",
					    "mdadm.conf cannot hold the name %s, which has a line break",
					    printable(wanted[i].path).text);
	list_each (edit, files)
		if (strlen(text_string(&edit->text)) != edit->text.length ||
		    conf_is_utf16(text_string(&edit->text), edit->text.length))
			return with_hint(error_refuse(err, "bad-config",
						      "%s is not plain text: it is in UTF-16, or damaged",
						      printable(edit->file ?: "mdadm.conf").text),
					 err, "Save it as plain UTF-8 text first.");
	return 0;
}

int mdadm_conf_edit_files(conf_edit_list *files, size_t target, const struct conf_wanted *wanted,
			  size_t count, struct error *err)
{
	AUTO(lines_free) struct lines lines = { 0 };
	AUTO_FREE struct claim *claims = xalloc(count + 1, sizeof(*claims));

	TRY(check_editable(files, wanted, count, err));
	list_each (edit, files)
		find_lines(edit, &lines);
	for (size_t i = 0; i < count; i++) {
		claims[i] = (struct claim){ &wanted[i], .is_skipped = is_ignored(&lines, &wanted[i]) };
		index_each (line, &lines.all, &lines.by_uuid, conf_uuid_hash(&wanted[i].uuid))
			claim_line(line, &claims[i]);
	}
	for (size_t i = 0; i < count; i++)
		list_each (position, &lines.without_uuid)
			claim_line(&lines.all.items[*position], &claims[i]);
	for (size_t i = 0; i < count; i++)
		if (!(claims[i].is_skipped |= wanted[i].is_unwanted))
			clear_path(&lines, &claims[i]);
	list_each (edit, files)
		rewrite(edit, &lines);
	for (size_t i = 0; i < count; i++)
		if (!claims[i].is_skipped && !claims[i].line)
			append_line(&files->items[target], &wanted[i]);
	return 0;
}

int mdadm_conf_edit(const char *text, size_t length, const struct conf_wanted *wanted, size_t count,
		    struct conf_edit *edit, struct error *err)
{
	*edit = (struct conf_edit){ 0 };
	text_add_bytes(&edit->text, text, length);
	return mdadm_conf_edit_files(&(conf_edit_list){ edit, 1, 1 }, 0, wanted, count, err);
}

void conf_edit_free(struct conf_edit *edit)
{
	free(TAKE(edit->file));
	text_free(&edit->text);
	strings_free(&edit->changes);
}

void conf_edits_free(conf_edit_list *edits)
{
	list_free(edits, conf_edit_free);
}
