/* The questions that mdadm.conf answers. */
#include "config/mdadm_conf_words.h"

#include <fnmatch.h>
#include <strings.h>

const char *conf_short_name(const char *path)
{
	const char *name = after_prefix(path, "/dev/md/") ?: after_prefix(path, "/dev/md_");
	const char *number = after_prefix(after_prefix(path, "/dev/") ?: path, "md");
	uint32_t minor;

	if (name)
		return name;
	return number && parse_u32(number, &minor) ? number : path;
}

/* As for mdadm, /dev/md/md5 is one more way to say md5. */
static const char *canonical_name(const char *path)
{
	return conf_short_name(conf_short_name(path));
}

bool conf_names_equal(const char *a, const char *b)
{
	return streq(canonical_name(a), canonical_name(b));
}

uint64_t conf_path_hash(const char *path)
{
	return hash_string(canonical_name(path));
}

uint64_t conf_uuid_hash(const struct uuid *uuid)
{
	return hash_of(uuid, sizeof(*uuid));
}

bool conf_name_fits(const char *wanted, const char *stored)
{
	return streq(wanted, stored) || streq(wanted, array_short_name(stored));
}

bool conf_array_is_firmware(const struct conf_array *array)
{
	return array->container || array->member ||
	       (array->metadata & (CONF_METADATA_IMSM | CONF_METADATA_DDF));
}

bool conf_array_is_expected(const struct conf_array *array)
{
	return !array->ignore && (array->member || !conf_array_is_firmware(array));
}

bool conf_array_is_of_spares(const struct conf_array *array)
{
	return array->has_uuid && uuid_is_null(&array->uuid) && (array->metadata & CONF_METADATA_IMSM);
}

bool conf_array_minor(const struct conf_array *array, uint32_t *minor)
{
	return array->path && !after_prefix(array->path, "/dev/md_") &&
	       parse_u32(conf_short_name(array->path), minor);
}

static bool globs_match(const string_list *globs, const char *path, const string_list *aliases)
{
	list_each (glob, globs) {
		if (fnmatch(*glob, path, FNM_PATHNAME) == 0)
			return true;
		for (size_t i = 0; aliases && i < aliases->count; i++)
			if (fnmatch(*glob, aliases->items[i], FNM_PATHNAME) == 0)
				return true;
	}
	return false;
}

bool conf_array_matches(const struct conf_array *array, const struct conf_member *member)
{
	const struct super *super = member->super;

	if (conf_array_is_firmware(array) || (array->metadata && !(array->metadata & 1U << super->version) &&
					      !(member->goes_by_uuid && array->has_uuid)))
		return false;
	if (array->has_uuid ? !uuid_equal(&array->uuid, &super->uuid)
			    : array->name && !conf_name_fits(array->name, super->name))
		return false;
	if (array->has_super_minor &&
	    (super->version != SUPER_0_90 || array->super_minor != super->preferred_minor))
		return false;
	if (!member->path)
		return array->has_uuid || array->name || array->has_super_minor;
	return !array->devices.count || globs_match(&array->devices, member->path, member->aliases);
}

enum conf_match mdadm_conf_match(const struct mdadm_conf *conf, const struct conf_member *member,
				 const struct conf_array **array)
{
	const struct conf_array *best = mdadm_conf_find_uuid(conf, &member->super->uuid);
	bool ambiguous = false;

	if (!best || !conf_array_matches(best, member)) {
		best = NULL;
		list_each (position, &conf->arrays_without_uuid) {
			const struct conf_array *line = &conf->arrays.items[*position];

			if (!conf_array_matches(line, member))
				continue;
			ambiguous = best != NULL;
			best = best ?: line;
		}
	}
	if (array)
		*array = best;
	if (!best)
		return CONF_MATCH_NONE;
	if (ambiguous)
		return CONF_MATCH_AMBIGUOUS;
	return best->ignore ? CONF_MATCH_IGNORED : CONF_MATCH_ONE;
}

const struct conf_array *mdadm_conf_find_uuid(const struct mdadm_conf *conf, const struct uuid *uuid)
{
	return index_find(line, &conf->arrays, &conf->arrays_by_identity, conf_uuid_hash(uuid),
			  line->has_uuid && uuid_equal(&line->uuid, uuid));
}

uint32_t conf_metadata_of(enum container_format format)
{
	return format == CONTAINER_IMSM ? CONF_METADATA_IMSM : CONF_METADATA_DDF;
}

const struct conf_array *mdadm_conf_container(const struct mdadm_conf *conf,
					      const struct container *container, const char *path)
{
	const struct conf_array *found = mdadm_conf_find_uuid(conf, &container->uuid);

	return found
		       ?: list_find(line, &conf->arrays,
				    !line->has_uuid && !line->member && !line->name &&
					    !line->has_super_minor &&
					    (!line->metadata ||
					     line->metadata & conf_metadata_of(container->format)) &&
					    globs_match(&line->devices, path, NULL));
}

static bool names_container(const char *word, const struct container *container, const char *path)
{
	struct uuid uuid;

	return uuid_parse(word, &uuid) ? uuid_equal(&uuid, &container->uuid) : conf_names_equal(word, path);
}

const struct conf_array *mdadm_conf_volume(const struct mdadm_conf *conf, const struct container *container,
					   const char *container_path, const struct volume *volume)
{
	const struct conf_array *found = mdadm_conf_find_uuid(conf, &volume->uuid);

	return found
		       ?: list_find(line, &conf->arrays,
				    !line->has_uuid && line->member && line->container &&
					    streq(line->member, strbuf("%" PRIu32, volume->index).text) &&
					    names_container(line->container, container, container_path));
}

struct conf_array *conf_find_path(const struct mdadm_conf *conf, const char *path)
{
	return index_find(line, &conf->arrays, &conf->arrays_by_path, conf_path_hash(path),
			  conf_names_equal(line->path, path));
}

const struct conf_array *mdadm_conf_find(const struct mdadm_conf *conf, const char *word)
{
	const struct conf_array *found = conf_find_path(conf, word);
	struct uuid uuid;

	if (!found && uuid_parse(word, &uuid))
		found = mdadm_conf_find_uuid(conf, &uuid);
	return found
		       ?: list_find(line, &conf->arrays,
				    line->name && conf_name_fits(conf_short_name(word), line->name));
}

bool mdadm_conf_allows_device(const struct mdadm_conf *conf, const char *path, const string_list *aliases)
{
	return !conf->devices.count || strings_contain(&conf->devices, "partitions") ||
	       globs_match(&conf->devices, path, aliases);
}

bool super_is_local(const struct super *super, const char *homehost)
{
	if (super->version == SUPER_0_90)
		return (homehost && super_uuid_has_host(&super->uuid, homehost)) ||
		       super_uuid_has_host(&super->uuid, "any");

	const char *rest = homehost ? after_prefix(super->name, homehost) : NULL;

	return (rest && *rest == ':') || after_prefix(super->name, "any:");
}

bool mdadm_conf_allows_auto(const struct mdadm_conf *conf, const struct super *super, const char *homehost)
{
	list_each (rule, &conf->auto_rules)
		if ((rule->metadata & 1U << super->version) &&
		    (!rule->local_only || super_is_local(super, homehost)))
			return rule->allow;
	return true;
}

bool mdadm_conf_allows_format(const struct mdadm_conf *conf, enum container_format format, bool is_local)
{
	list_each (rule, &conf->auto_rules)
		if ((rule->metadata & conf_metadata_of(format)) && (!rule->local_only || is_local))
			return rule->allow;
	return true;
}

static bool says_ignore(const char *host)
{
	return host && strcasecmp(host, "<ignore>") == 0;
}

const char *mdadm_conf_homehost(const struct mdadm_conf *conf, const char *override, const char *system_name)
{
	const char *host = override && !says_ignore(override) ? override : conf->homehost;

	if (!host || strcasecmp(host, "<system>") == 0)
		host = system_name;
	return host && *host && strcasecmp(host, "<none>") != 0 ? host : NULL;
}

bool mdadm_conf_names_as_local(const struct mdadm_conf *conf, const struct super *super, const char *override,
			       const char *system_name)
{
	if (super_is_local(super, mdadm_conf_homehost(conf, override, system_name)))
		return true;
	if (!conf->ignore_homehost && !says_ignore(override))
		return false;
	if (super->version == SUPER_0_90)
		return !mdadm_conf_find(conf, strbuf("%" PRIu32, super->preferred_minor).text);
	return !mdadm_conf_find(conf, array_short_name(super->name));
}
