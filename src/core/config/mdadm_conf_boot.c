/* The initramfs's copy of mdadm.conf: writing it, and telling when it has fallen behind. */
#include "config/mdadm_conf_words.h"

static void add_line(struct text *text, const char *keyword, const struct conf_entry *entry)
{
	text_add(text, keyword);
	list_each (word, &entry->words) {
		text_add(text, " ");
		conf_add_word(text, word->text);
	}
	text_add(text, "\n");
}

void conf_add_assembly_lines(const struct text *file, struct text *text)
{
	static const char *const kept[KEYWORD_UNKNOWN + 1] = {
		[KEYWORD_DEVICE] = "DEVICE", [KEYWORD_ARRAY] = "ARRAY",
		[KEYWORD_CREATE] = "CREATE", [KEYWORD_AUTO] = "AUTO",
		[KEYWORD_POLICY] = "POLICY", [KEYWORD_PART_POLICY] = "PART-POLICY",
		[KEYWORD_SYSFS] = "SYSFS",
	};
	AUTO(mdadm_conf_free) struct mdadm_conf scratch = { 0 };
	AUTO(conf_entry_free) struct conf_entry entry = { 0 };
	struct conf_reader reader = conf_reader_start(&scratch, "", text_string(file), file->length);

	while (conf_read_entry(&reader, &entry)) {
		const char *keyword = kept[conf_keyword(entry.keyword.text)];

		if (keyword)
			add_line(text, keyword, &entry);
	}
}

static bool same_rules(const struct mdadm_conf *a, const struct mdadm_conf *b)
{
	if (a->auto_rules.count != b->auto_rules.count)
		return false;
	for (size_t i = 0; i < a->auto_rules.count; i++) {
		const struct conf_auto_rule *one = &a->auto_rules.items[i], *other = &b->auto_rules.items[i];

		if (one->metadata != other->metadata || one->allow != other->allow ||
		    one->local_only != other->local_only)
			return false;
	}
	return true;
}

struct strbuf mdadm_conf_lag(const struct mdadm_conf *conf, const struct mdadm_conf *copy)
{
	list_each (line, &conf->arrays) {
		const struct conf_array *old = line->has_uuid ? mdadm_conf_find_uuid(copy, &line->uuid)
					       : line->path   ? mdadm_conf_find(copy, line->path)
							      : line;
		const struct strbuf name = line->path ? printable(line->path) : uuid_text(&line->uuid);

		if (!old)
			return strbuf("it does not list %s", name.text);
		if (old->ignore != line->ignore)
			return strbuf("it %s %s", old->ignore ? "ignores" : "does not ignore", name.text);
		if (line->path && !(old->path && conf_names_equal(old->path, line->path)))
			return strbuf("it has another name for %s", name.text);
	}
	if (!same_rules(conf, copy))
		return strbuf("its AUTO line differs");
	if (!conf_lists_equal(&conf->devices, &copy->devices))
		return strbuf("its DEVICE lines differ");
	return (struct strbuf){ 0 };
}
