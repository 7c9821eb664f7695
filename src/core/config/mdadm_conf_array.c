/* ARRAY lines: their tags, and what to make of two lines about one array. */
#include "config/mdadm_conf_words.h"

#include <ctype.h>
#include <strings.h>

void conf_array_free(struct conf_array *array)
{
	free(array->path);
	free(array->name);
	strings_free(&array->devices);
	free(array->spare_group);
	free(array->bitmap);
	free(array->auto_mode);
	free(array->container);
	free(array->member);
	*array = (struct conf_array){ 0 };
}

static char *full_path(const char *word)
{
	return xasprintf("%s%s", *word == '/' ? "" : "/dev/md/", word);
}

static bool path_is_for_md(const char *path)
{
	const char *rest = after_prefix(path, "/dev/md");

	if (!rest)
		return false;
	if (*rest == '/' || *rest == '_')
		return rest[1] && !strchr(rest + 1, '/') && !streq(rest + 1, ".") && !streq(rest + 1, "..");
	return isdigit((uint8_t)*rest) && !strchr(rest, '/');
}

/* These give what is wrong with the word, or NULL. */
static const char *take_path(struct conf_array *array, const char *word)
{
	if (array->path || array->ignore)
		return "is neither a tag nor the line's only device name";
	if (strcasecmp(word, "<ignore>") == 0) {
		array->ignore = true;
		return NULL;
	}

	AUTO_FREE char *path = full_path(word);

	if (!path_is_for_md(path))
		return "is not an array's name, such as /dev/md/NAME or /dev/md0";
	array->path = TAKE(path);
	return NULL;
}

static const char repeated[] = "repeats a tag of this line";

static const char *take_string(char **field, const char *value)
{
	if (*field)
		return streq(*field, value) ? NULL : repeated;
	*field = xstrdup(value);
	return NULL;
}

static const char *take_number(uint32_t *field, const char *value)
{
	return parse_u32(value, field) ? NULL : "needs a whole number";
}

static const char *take_identity(struct conf_array *array, const char *word, bool *known)
{
	const char *value;

	*known = true;
	if ((value = conf_tag(word, "uuid"))) {
		if (array->has_uuid)
			return repeated;
		array->has_uuid = uuid_parse(value, &array->uuid);
		return array->has_uuid ? NULL : "is not a UUID of 32 hex digits";
	}
	if ((value = conf_tag(word, "name")))
		return strlen(value) > SUPER_NAME_BYTES ? "is longer than an array's name can be"
							: take_string(&array->name, value);
	if ((value = conf_tag(word, "super-minor")) || (value = conf_tag(word, "superminor"))) {
		if (array->has_super_minor)
			return repeated;
		array->has_super_minor = parse_u32(value, &array->super_minor);
		return array->has_super_minor ? NULL : "needs a whole number";
	}
	if ((value = conf_tag(word, "devices"))) {
		if (array->devices.count)
			return repeated;
		strings_split(&array->devices, value, ",");
		return NULL;
	}
	*known = false;
	return NULL;
}

static const char *take_tag(struct conf_array *array, const char *word)
{
	const struct {
		const char *tag;
		char **field;
	} strings[] = {
		{ "spare-group", &array->spare_group }, { "bitmap", &array->bitmap },
		{ "auto", &array->auto_mode },          { "container", &array->container },
		{ "member", &array->member },
	};
	const char *value;
	bool known;

	if (!strchr(word, '=')[1])
		return "has no value after its =";

	const char *why = take_identity(array, word, &known);

	if (known)
		return why;
	array_each (string, strings)
		if ((value = conf_tag(word, string->tag)))
			return take_string(string->field, value);
	if ((value = conf_tag(word, "metadata"))) {
		if (array->metadata)
			return array->metadata == conf_metadata_parse(value) ? NULL : repeated;
		array->metadata = conf_metadata_parse(value);
		return array->metadata ? NULL : "is not a metadata format";
	}
	if ((value = conf_tag(word, "level")))
		return level_parse(value, &array->level) || strcasecmp(value, "container") == 0
			       ? NULL
			       : "is not a RAID level";
	if ((value = conf_tag(word, "num-devices")) || (value = conf_tag(word, "disks")))
		return take_number(&array->num_devices, value);
	if ((value = conf_tag(word, "spares")))
		return take_number(&array->spares, value);
	return "is not a tag of ARRAY lines";
}

bool conf_array_parse(const struct conf_reader *reader, const struct conf_entry *entry,
		      struct conf_array *array)
{
	*array = (struct conf_array){ .origin = { reader->file, entry->keyword.line },
				      .level = LEVEL_UNKNOWN };
	list_each (word, &entry->words) {
		const bool is_tag = *word->text != '/' && strchr(word->text, '=');
		const char *why = is_tag ? take_tag(array, word->text) : take_path(array, word->text);

		if (why)
			conf_reject(reader, word, why);
	}
	return array->has_uuid || array->name || array->has_super_minor || array->devices.count ||
	       (array->container && array->member);
}

static bool strings_agree(const char *a, const char *b)
{
	return !a || !b || streq(a, b);
}

static bool same_path(const struct conf_array *a, const struct conf_array *b)
{
	return a->path && b->path && conf_names_equal(a->path, b->path);
}

bool conf_lists_equal(const string_list *a, const string_list *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (!streq(a->items[i], b->items[i]))
			return false;
	return true;
}

static bool same_identity(const struct conf_array *a, const struct conf_array *b)
{
	if (a->has_uuid || b->has_uuid)
		return a->has_uuid && b->has_uuid && uuid_equal(&a->uuid, &b->uuid);
	return !a->name == !b->name && strings_agree(a->name, b->name) &&
	       a->has_super_minor == b->has_super_minor && a->super_minor == b->super_minor &&
	       conf_lists_equal(&a->devices, &b->devices) && strings_agree(a->container, b->container) &&
	       strings_agree(a->member, b->member);
}

/* Lines of the same identity have one hash. One without member= fits any, so that tag is left out. */
static uint64_t identity_hash(const struct conf_array *array)
{
	if (array->has_uuid)
		return conf_uuid_hash(&array->uuid);

	uint64_t hash = hash_string(array->name ?: "") + array->super_minor;

	list_each (glob, &array->devices)
		hash = hash_add(hash, *glob, strlen(*glob));
	return hash;
}

/* What two lines for one array disagree about, or NULL. Tags that only describe it may go stale freely. */
static const char *disagreement(const struct conf_array *a, const struct conf_array *b)
{
	if (a->ignore != b->ignore)
		return "whether to ignore it";
	if (a->path && b->path && !same_path(a, b))
		return "its name";
	if (a->metadata && b->metadata && !(a->metadata & b->metadata))
		return "metadata=";
	if (a->spares && b->spares && a->spares != b->spares)
		return "spares=";
	if (!strings_agree(a->spare_group, b->spare_group))
		return "spare-group=";
	return strings_agree(a->bitmap, b->bitmap) ? NULL : "bitmap=";
}

static void merge(struct conf_array *first, struct conf_array *later)
{
	first->path = first->path ?: TAKE(later->path);
	first->name = first->name ?: TAKE(later->name);
	first->spare_group = first->spare_group ?: TAKE(later->spare_group);
	first->bitmap = first->bitmap ?: TAKE(later->bitmap);
	first->metadata = first->metadata ?: later->metadata;
	first->spares = first->spares ?: later->spares;
}

static struct strbuf place_of(const struct conf_reader *reader, const struct conf_array *other)
{
	if (other->origin.file == reader->file)
		return strbuf("line %" PRIu32, other->origin.line);
	return strbuf("%s:%" PRIu32, other->origin.file, other->origin.line);
}

static void index_path(struct mdadm_conf *conf, const struct conf_array *line)
{
	if (line->path)
		index_add(&conf->arrays_by_path, (size_t)(line - conf->arrays.items),
			  conf_path_hash(line->path));
}

static bool absorb_repeat(const struct conf_reader *reader, struct conf_array *array)
{
	struct mdadm_conf *conf = reader->conf;
	struct conf_array *first = index_find(line, &conf->arrays, &conf->arrays_by_identity,
					      identity_hash(array), same_identity(line, array));

	if (!first)
		return false;

	const char *subject = disagreement(first, array);
	const bool had_path = first->path;

	if (subject) {
		first->conflicted = true;
		conf_complain(reader, array->origin.line,
			      "this line and %s are for one array but disagree about %s; the first counts",
			      place_of(reader, first).text, subject);
		return true;
	}
	merge(first, array);
	if (!had_path)
		index_path(conf, first);
	conf_remark(reader, array->origin.line, "this line repeats %s; they are read as one",
		    place_of(reader, first).text);
	return true;
}

/* Both lines stay: the usual cause is an array that was made anew, and then only one of the two exists. */
static void check_path_is_free(const struct conf_reader *reader, struct conf_array *array)
{
	struct conf_array *first = array->path ? conf_find_path(reader->conf, array->path) : NULL;

	if (!first)
		return;
	first->conflicted = array->conflicted = true;
	conf_complain(reader, array->origin.line,
		      "%s gives %.100s to another array; only one of them can have that name",
		      place_of(reader, first).text, array->path);
}

static void append(struct mdadm_conf *conf, struct conf_array array)
{
	const size_t position = conf->arrays.count;

	*list_add(&conf->arrays) = array;
	index_add(&conf->arrays_by_identity, position, identity_hash(&array));
	index_path(conf, &conf->arrays.items[position]);
	if (!array.has_uuid)
		*list_add(&conf->arrays_without_uuid) = position;
}

void conf_add_array(const struct conf_reader *reader, const struct conf_entry *entry)
{
	AUTO(conf_array_free) struct conf_array array = { 0 };

	if (!conf_array_parse(reader, entry, &array)) {
		conf_complain(reader, array.origin.line,
			      "this ARRAY line has no UUID=, name=, super-minor= or devices=; it is ignored");
	} else if (reader->conf->arrays.count == CONF_MAX_ARRAYS) {
		conf_complain(reader, array.origin.line,
			      "this line is past the limit of %d arrays; it is ignored", CONF_MAX_ARRAYS);
	} else if (!absorb_repeat(reader, &array)) {
		check_path_is_free(reader, &array);
		append(reader->conf, TAKE(array));
	}
}
