#include "plan/naming.h"

#include <ctype.h>

#define LINK_DIRECTORY "/dev/md/"
#define HIGHEST_MINOR ((1U << 20) - 1)
#define FIRST_FREE_MINOR 127

static bool name_for_minor(const char *digits, struct name_request *wanted_name)
{
	uint32_t minor;

	if (!parse_u32(digits, &minor) || minor > HIGHEST_MINOR || (digits[0] == '0' && digits[1]))
		return false;
	STRING_SET(wanted_name->node, strbuf("md%" PRIu32, minor).text);
	STRING_SET(wanted_name->name, digits);
	return true;
}

int name_request_parse(const char *word, struct name_request *wanted_name, struct error *err)
{
	const char *link = after_prefix(word, LINK_DIRECTORY);
	const char *node = after_prefix(word, "/dev/") ?: word;
	const char *name = link ?: word;

	*wanted_name = (struct name_request){ 0 };
	if (!link && after_prefix(node, "md") && name_for_minor(node + 2, wanted_name))
		return 0;
	if (!link && node != word && after_prefix(node, "md_") && node[3] && !strchr(node, '/') &&
	    STRING_SET(wanted_name->node, node)) {
		STRING_SET(wanted_name->name, node + 3);
		return 0;
	}
	if (!*name || strchr(name, '/') || streq(name, ".") || streq(name, "..") ||
	    !STRING_SET(wanted_name->name, name))
		return with_hint(error_usage(err, "%s cannot name an array", shell_word(word).text), err,
				 "Give a short name such as data, or /dev/md/NAME, or /dev/mdN.");
	name_for_minor(name, wanted_name);
	wanted_name->wants_link = true;
	return 0;
}

/* A name from a disk becomes a file name, so it may hold nothing that leads elsewhere or needs quoting. */
static void set_file_name(struct name_request *wanted_name, const char *name)
{
	STRING_SET(wanted_name->name, printable(name).text);
	for (char *c = wanted_name->name; *c; c++) {
		if (*c == '/')
			*c = '-';
		else if (((uint8_t)*c < 0x80 && !isalnum((uint8_t)*c) && !strchr("._-:+=@#", *c)) ||
			 (*c == '.' && c == wanted_name->name))
			*c = '_';
	}
}

struct name_request name_request_of(const struct super *super, bool is_local)
{
	const struct strbuf minor = strbuf("%" PRIu32, super->preferred_minor);
	const char *whole = super->version == SUPER_0_90 ? minor.text : super->name;
	const char *own = array_short_name(whole);
	struct name_request wanted_name = { .wants_link = *own != '\0' };

	if (is_local && name_for_minor(own, &wanted_name))
		return wanted_name;
	if (is_local)
		set_file_name(&wanted_name, own);
	else
		set_file_name(&wanted_name, own == whole ? strbuf("%s_0", own).text : whole);
	return wanted_name;
}

struct name_request name_request_of_volume(const char *name, bool is_local)
{
	struct name_request wanted_name = { .wants_link = *name != '\0' };

	if (!is_local || !name_for_minor(name, &wanted_name))
		set_file_name(&wanted_name, is_local ? name : strbuf("%s_0", name).text);
	return wanted_name;
}

void name_request_prefer(struct name_request *wanted_name, const char *stored_name)
{
	const char *own = array_short_name(stored_name);
	struct name_request numbered = { 0 };

	wanted_name->prefers_minor = name_for_minor(after_prefix(own, "md") ?: own, &numbered) &&
				     parse_u32(numbered.name, &wanted_name->minor);
}

int name_check_new(const char *name, struct error *err)
{
	bool is_plain = isalnum((uint8_t)name[0]) || name[0] == '_';

	for (const char *c = name; *c; c++)
		is_plain &= (uint8_t)*c < 0x80 && (isalnum((uint8_t)*c) || strchr("._-", *c));
	if (!is_plain)
		return with_hint(error_usage(err, "the name %s would not be read back by every tool",
					     shell_word(name).text),
				 err, "Use letters, digits and \"._-\", beginning with a letter or a digit.");
	return 0;
}

struct strbuf name_for_super(const char *host, const char *name)
{
	if (host && !strchr(name, ':') && strlen(host) + 1 + strlen(name) < SUPER_NAME_BYTES)
		return strbuf("%s:%s", host, name);
	return strbuf("%s", name);
}

/* The other array that has the node or the link. An inactive one with our UUID does not count. */
static const struct array *owner_of(const struct namespace *names, const struct array_ref *ref,
				    const char *name)
{
	return list_find(array, names->arrays,
			 (uuid_is_null(&ref->uuid) || !uuid_equal(&array->uuid, &ref->uuid)) &&
				 (streq(array->node, name) || streq(array->link, name)));
}

static bool minor_is_free(const struct namespace *names, const struct array_ref *ref, uint32_t minor)
{
	if (list_any(reserved, &names->reserved, *reserved == minor))
		return false;
	return !owner_of(names, ref, strbuf("md%" PRIu32, minor).text);
}

/* Numbers go down from 127, as other tools expect, leaving low ones to those who ask; then upwards. */
static void choose_free_node(const struct namespace *names, struct array_ref *ref)
{
	uint32_t minor = FIRST_FREE_MINOR;

	while (!minor_is_free(names, ref, minor))
		minor = minor > FIRST_FREE_MINOR ? minor + 1 : minor ? minor - 1 : FIRST_FREE_MINOR + 1;
	STRING_SET(ref->node, strbuf("md%" PRIu32, minor).text);
}

int name_choose(const struct namespace *names, const struct name_request *wanted_name, bool is_required,
		struct plan *plan, struct error *err)
{
	struct array_ref *ref = &plan->ref;
	const struct strbuf link = strbuf(LINK_DIRECTORY "%s", wanted_name->name);
	const struct array *node_owner =
		wanted_name->node[0] ? owner_of(names, ref, wanted_name->node) : NULL;
	const struct array *link_owner = wanted_name->wants_link ? owner_of(names, ref, link.text) : NULL;
	const struct array *rival = link_owner ?: node_owner;

	if (rival && is_required)
		return with_hint(error_refuse(err, "name-taken", "%s is already the array with UUID %s",
					      printable(link_owner ? link.text : rival->device).text,
					      uuid_text(&rival->uuid).text),
				 err, "Choose another name, or look at that array: mdkeep status %s",
				 rival->node);
	if (wanted_name->node[0] && !node_owner)
		STRING_SET(ref->node, wanted_name->node);
	else if (wanted_name->prefers_minor && minor_is_free(names, ref, wanted_name->minor))
		STRING_SET(ref->node, strbuf("md%" PRIu32, wanted_name->minor).text);
	else
		choose_free_node(names, ref);
	STRING_SET(ref->link, wanted_name->wants_link ? link.text : "");
	if (!rival)
		return 0;
	for (unsigned suffix = 0; !suffix || owner_of(names, ref, ref->link); suffix++)
		STRING_SET(ref->link, strbuf("%s_%u", link.text, suffix).text);
	finding_add(&plan->warnings, "name-clash", NULL, "The name %s belongs to %s, so this array is %s.",
		    printable(wanted_name->name).text, rival->device, printable(ref->link).text);
	return 0;
}
