/* Every kind of line but ARRAY. */
#include "config/mdadm_conf_words.h"

#include <strings.h>

#define MAX_MODE 07777

static bool is_word(const char *word, const char *expected)
{
	return strcasecmp(word, expected) == 0;
}

static void replace_string(char **field, const char *value)
{
	free(*field);
	*field = xstrdup(value);
}

static void read_devices(const struct conf_reader *reader, const struct conf_entry *entry)
{
	list_each (word, &entry->words) {
		if (is_word(word->text, "partitions"))
			strings_add(&reader->conf->devices, "partitions");
		else if (is_word(word->text, "containers"))
			strings_add(&reader->conf->devices, "containers");
		else if (*word->text == '/')
			strings_add(&reader->conf->devices, word->text);
		else
			conf_reject(reader, word, "is neither a full path, 'partitions' nor 'containers'");
	}
}

static void read_mail_addresses(const struct conf_reader *reader, const struct conf_entry *entry)
{
	AUTO(strings_free) string_list addresses = { 0 };
	string_list *known = &reader->conf->mail_addresses;

	list_each (word, &entry->words)
		strings_split(&addresses, word->text, ",;");
	list_each (address, &addresses) {
		if (known->count == CONF_MAX_MAIL_ADDRESSES) {
			conf_complain(reader, entry->keyword.line,
				      "addresses past the limit of %d are ignored", CONF_MAX_MAIL_ADDRESSES);
			return;
		}
		if (!strings_contain(known, *address))
			strings_add(known, *address);
	}
}

static void set_once(const struct conf_reader *reader, const struct conf_word *word, char **field)
{
	if (!*field)
		*field = xstrdup(word->text);
	else if (!streq(*field, word->text))
		conf_complain(reader, word->line,
			      "'%.100s' is ignored: only one value counts, and that is '%.100s'", word->text,
			      *field);
}

static void read_single(const struct conf_reader *reader, const struct conf_entry *entry, char **field)
{
	list_each (word, &entry->words)
		set_once(reader, word, field);
}

static void read_mail_from(const struct conf_reader *reader, const struct conf_entry *entry)
{
	AUTO(text_free) struct text joined = { 0 };

	list_each (word, &entry->words)
		text_addf(&joined, "%s%s", joined.length ? " " : "", word->text);

	AUTO_FREE char *from = text_take(&joined);

	set_once(reader, &(struct conf_word){ .text = from, .line = entry->keyword.line },
		 &reader->conf->mail_from);
}

static void read_homehost(const struct conf_reader *reader, const struct conf_entry *entry)
{
	list_each (word, &entry->words) {
		if (is_word(word->text, "<ignore>"))
			reader->conf->ignore_homehost = true;
		else
			set_once(reader, word, &reader->conf->homehost);
	}
}

static void read_delay(const struct conf_reader *reader, const struct conf_entry *entry)
{
	list_each (word, &entry->words) {
		uint32_t seconds;

		if (!parse_u32(word->text, &seconds))
			conf_reject(reader, word, "is not a whole number of seconds");
		else if (!reader->conf->monitor_delay)
			reader->conf->monitor_delay = seconds;
		else if (seconds != reader->conf->monitor_delay)
			conf_reject(reader, word, "is a second delay");
	}
}

/* These give what is wrong with the word, or NULL. */
static const char *take_switch(const char *value, const char *sets, bool *field)
{
	if (!is_word(value, "yes") && !is_word(value, "no"))
		return "needs yes or no";
	*field = is_word(value, sets);
	return NULL;
}

static const char *take_mode(const char *value, uint32_t *mode)
{
	char *end;
	const unsigned long number = strtoul(value, &end, 8);

	if (end == value || *end || number > MAX_MODE)
		return "is not an octal mode, such as 0660";
	*mode = (uint32_t)number;
	return NULL;
}

static const char *take_create_tag(struct conf_create *create, const char *word)
{
	const char *value;

	if ((value = conf_tag(word, "owner")))
		replace_string(&create->owner, value);
	else if ((value = conf_tag(word, "group")))
		replace_string(&create->group, value);
	else if ((value = conf_tag(word, "auto")))
		replace_string(&create->auto_mode, value);
	else if ((value = conf_tag(word, "mode")))
		return take_mode(value, &create->mode);
	else if ((value = conf_tag(word, "names")))
		return take_switch(value, "yes", &create->names);
	else if ((value = conf_tag(word, "bbl")))
		return take_switch(value, "no", &create->no_bad_block_log);
	else if ((value = conf_tag(word, "symlinks")))
		return take_switch(value, "no", &create->no_symlinks);
	else if (!(value = conf_tag(word, "metadata")))
		return "is not a tag of CREATE lines";
	else if (!super_version_parse(value, &create->version))
		return "is not a metadata format that mdkeep creates";
	else
		create->has_version = true;
	return NULL;
}

static void read_create(const struct conf_reader *reader, const struct conf_entry *entry)
{
	list_each (word, &entry->words) {
		const char *why = take_create_tag(&reader->conf->create, word->text);

		if (why)
			conf_reject(reader, word, why);
	}
}

static bool add_auto_rule(struct mdadm_conf *conf, const char *word)
{
	struct conf_auto_rule rule = { .metadata = CONF_METADATA_ALL, .allow = true };

	if (is_word(word, "homehost")) {
		rule.local_only = true;
	} else if (is_word(word, "no")) {
		rule.allow = false;
	} else if (*word == '+' || *word == '-') {
		rule.allow = *word == '+';
		if (!is_word(word + 1, "all"))
			rule.metadata = conf_metadata_parse(word + 1);
	} else if (!is_word(word, "yes")) {
		return false;
	}
	if (rule.metadata)
		*list_add(&conf->auto_rules) = rule;
	return rule.metadata != 0;
}

static void read_auto(const struct conf_reader *reader, const struct conf_entry *entry)
{
	if (reader->conf->has_auto_line) {
		conf_complain(reader, entry->keyword.line,
			      "only the first AUTO line counts; this one is ignored");
		return;
	}
	reader->conf->has_auto_line = true;
	list_each (word, &entry->words)
		if (!add_auto_rule(reader->conf, word->text))
			conf_reject(reader, word,
				    "is neither 'homehost' nor + or - with 0.90, 1.x, imsm, ddf or all");
}

void mdadm_conf_parse_auto(struct mdadm_conf *conf, const char *words)
{
	AUTO(strings_free) string_list list = { 0 };

	strings_split(&list, words, " \t\n");
	list_each (word, &list)
		add_auto_rule(conf, *word);
}

static const char *take_action(const char *value, enum conf_action *action)
{
	static const char *const names[] = {
		[CONF_ACTION_INCLUDE] = "include",
		[CONF_ACTION_RE_ADD] = "re-add",
		[CONF_ACTION_SPARE_SAME_SLOT] = "spare-same-slot",
		[CONF_ACTION_SPARE] = "spare",
		[CONF_ACTION_FORCE_SPARE] = "force-spare",
	};

	for (enum conf_action known = CONF_ACTION_INCLUDE; known <= CONF_ACTION_FORCE_SPARE; known++) {
		if (is_word(value, names[known])) {
			*action = MAX(*action, known);
			return NULL;
		}
	}
	return "is not include, re-add, spare-same-slot, spare or force-spare";
}

static const char *take_policy_tag(struct conf_policy *policy, const char *word)
{
	const char *value;

	if ((value = conf_tag(word, "domain"))) {
		strings_add(&policy->domains, value);
	} else if ((value = conf_tag(word, "path"))) {
		strings_add(&policy->paths, value);
	} else if ((value = conf_tag(word, "type"))) {
		if (!streq(value, "disk") && !streq(value, "part"))
			return "needs disk or part";
		replace_string(&policy->type, value);
	} else if ((value = conf_tag(word, "auto"))) {
		if (!streq(value, "yes") && !streq(value, "no") && !streq(value, "homehost"))
			return "needs yes, no or homehost";
		replace_string(&policy->auto_mode, value);
	} else if ((value = conf_tag(word, "metadata"))) {
		if (!conf_metadata_parse(value))
			return "is not a metadata format";
		policy->metadata |= conf_metadata_parse(value);
	} else {
		value = conf_tag(word, "action");
		return value ? take_action(value, &policy->action) : "is not a tag of POLICY lines";
	}
	return NULL;
}

static void policy_free(struct conf_policy *policy)
{
	strings_free(&policy->domains);
	strings_free(&policy->paths);
	free(policy->type);
	free(policy->auto_mode);
}

static void read_policy(const struct conf_reader *reader, const struct conf_entry *entry, bool for_partitions)
{
	AUTO(policy_free)
	struct conf_policy policy = {
		.origin = { reader->file, entry->keyword.line },
		.for_partitions = for_partitions,
	};

	/* Without its misspelt path=, a line would hand out every disk of the machine as a spare. */
	list_each (word, &entry->words) {
		const char *why = take_policy_tag(&policy, word->text);

		if (why) {
			conf_complain(reader, word->line, "'%.100s' %s; the whole line is ignored",
				      word->text, why);
			return;
		}
	}
	*list_add(&reader->conf->policies) = TAKE(policy);
}

static const char *take_sysfs_word(struct conf_sysfs *sysfs, const char *word)
{
	const char *value = strchr(word, '=');

	if (!value || value == word || !value[1])
		return "is not of the form attribute=value";
	if (conf_tag(word, "uuid")) {
		sysfs->has_uuid = uuid_parse(value + 1, &sysfs->uuid);
		return sysfs->has_uuid ? NULL : "is not a UUID of 32 hex digits";
	}
	if (conf_tag(word, "name")) {
		replace_string(&sysfs->name, value + 1);
		return NULL;
	}

	AUTO_FREE char *name = xstrndup(word, (size_t)(value - word));

	if (*name == '/' || strstr(name, ".."))
		return "lies outside the array's md directory";
	*list_add(&sysfs->attributes) = (struct conf_attribute){ TAKE(name), xstrdup(value + 1) };
	return NULL;
}

static void sysfs_free(struct conf_sysfs *sysfs)
{
	list_each (attribute, &sysfs->attributes) {
		free(attribute->name);
		free(attribute->value);
	}
	list_clear(&sysfs->attributes);
	free(sysfs->name);
}

static void read_sysfs(const struct conf_reader *reader, const struct conf_entry *entry)
{
	AUTO(sysfs_free) struct conf_sysfs sysfs = { .origin = { reader->file, entry->keyword.line } };

	list_each (word, &entry->words) {
		const char *why = take_sysfs_word(&sysfs, word->text);

		if (why)
			conf_reject(reader, word, why);
	}
	if (sysfs.has_uuid || sysfs.name)
		*list_add(&reader->conf->sysfs) = TAKE(sysfs);
	else
		conf_complain(reader, sysfs.origin.line,
			      "this SYSFS line has no uuid= or name=; it is ignored");
}

static void reject_line(const struct conf_reader *reader, const struct conf_word *first)
{
	const char *advice = "";

	if (is_word(first->text, "INACTIVE-ARRAY"))
		advice = " (it was written while the array was not running: make it ARRAY)";
	else if (strchr(first->text, '='))
		advice = " (indent it if it continues the line above)";
	conf_complain(reader, first->line, "'%.100s' is not a keyword; the line is ignored%s", first->text,
		      advice);
}

static void read_line(const struct conf_reader *reader, const struct conf_entry *entry)
{
	const struct conf_word *first = &entry->keyword;
	const enum conf_keyword keyword = conf_keyword(first->text);

	if (!entry->words.count && keyword != KEYWORD_UNKNOWN) {
		conf_reject(reader, first, "has nothing after it");
		return;
	}
	switch (keyword) {
	case KEYWORD_DEVICE:
		read_devices(reader, entry);
		break;
	case KEYWORD_ARRAY:
		conf_add_array(reader, entry);
		break;
	case KEYWORD_MAILADDR:
		read_mail_addresses(reader, entry);
		break;
	case KEYWORD_MAILFROM:
		read_mail_from(reader, entry);
		break;
	case KEYWORD_PROGRAM:
		read_single(reader, entry, &reader->conf->program);
		break;
	case KEYWORD_CREATE:
		read_create(reader, entry);
		break;
	case KEYWORD_HOMEHOST:
		read_homehost(reader, entry);
		break;
	case KEYWORD_HOMECLUSTER:
		read_single(reader, entry, &reader->conf->home_cluster);
		break;
	case KEYWORD_AUTO:
		read_auto(reader, entry);
		break;
	case KEYWORD_POLICY:
	case KEYWORD_PART_POLICY:
		read_policy(reader, entry, keyword == KEYWORD_PART_POLICY);
		break;
	case KEYWORD_SYSFS:
		read_sysfs(reader, entry);
		break;
	case KEYWORD_MONITORDELAY:
		read_delay(reader, entry);
		break;
	case KEYWORD_FIRMWARE_ONLY:
		conf_remark(reader, first->line,
			    "%s is a setting of mdadm for firmware RAID, which mdkeep ignores", first->text);
		break;
	case KEYWORD_UNKNOWN:
		reject_line(reader, first);
		break;
	}
}

void mdadm_conf_parse(struct mdadm_conf *conf, const char *file, const char *text, size_t length)
{
	AUTO(conf_entry_free) struct conf_entry entry = { 0 };

	strings_add(&conf->files, file);

	struct conf_reader reader =
		conf_reader_start(conf, conf->files.items[conf->files.count - 1], text, length);

	if (length > CONF_MAX_BYTES - conf->bytes) {
		conf_complain(&reader, 0,
			      "it takes the configuration past the limit of %zu bytes; it is ignored",
			      CONF_MAX_BYTES);
		return;
	}
	conf->bytes += length;
	while (conf_read_entry(&reader, &entry))
		read_line(&reader, &entry);
}

void mdadm_conf_free(struct mdadm_conf *conf)
{
	list_each (problem, &conf->problems)
		free(problem->message);
	list_each (array, &conf->arrays)
		conf_array_free(array);
	list_each (policy, &conf->policies)
		policy_free(policy);
	list_each (sysfs, &conf->sysfs)
		sysfs_free(sysfs);
	list_clear(&conf->problems);
	list_clear(&conf->arrays);
	index_free(&conf->arrays_by_identity);
	index_free(&conf->arrays_by_path);
	list_clear(&conf->arrays_without_uuid);
	list_clear(&conf->policies);
	list_clear(&conf->sysfs);
	list_clear(&conf->auto_rules);
	strings_free(&conf->files);
	strings_free(&conf->devices);
	strings_free(&conf->mail_addresses);
	free(conf->mail_from);
	free(conf->program);
	free(conf->homehost);
	free(conf->home_cluster);
	free(conf->create.owner);
	free(conf->create.group);
	free(conf->create.auto_mode);
	*conf = (struct mdadm_conf){ 0 };
}

char *conf_problem_text(const struct conf_problem *problem)
{
	struct text text = { 0 };

	text_add_printable(&text, problem->file);
	if (problem->line)
		text_addf(&text, ":%" PRIu32, problem->line);
	text_addf(&text, ": %s", problem->message);
	return text_take(&text);
}
