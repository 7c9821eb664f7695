/* What the POLICY lines say of one device. */
#include "config/mdadm_conf.h"

#include <fnmatch.h>

const char *conf_bus_path(const char *link)
{
	return after_prefix(link, "/dev/disk/by-path/");
}

/* Splits "pci-...-part2" before its "-part2"; the length is the whole if there is none. */
static size_t disk_path_length(const char *path)
{
	const char *dash = strrchr(path, '-');
	const char *number = dash ? after_prefix(dash, "-part") : NULL;
	uint32_t ignored;

	return number && parse_u32(number, &ignored) ? (size_t)(dash - path) : strlen(path);
}

/* Gives what to append to the line's domains, or NULL if the line is not about the device. */
static const char *match_path(const struct conf_policy *line, const string_list *links)
{
	list_each (link, links) {
		const char *path = conf_bus_path(*link);

		if (!path)
			continue;

		const size_t length = line->for_partitions ? disk_path_length(path) : strlen(path);
		AUTO_FREE char *ref = xstrndup(path, length);

		if (list_any(glob, &line->paths, fnmatch(*glob, ref, 0) == 0))
			return path + length;
		if (!line->paths.count)
			return path + length;
	}
	return line->paths.count ? NULL : "";
}

static bool fits_kind(const struct conf_policy *line, bool is_partition)
{
	if (line->for_partitions)
		return is_partition;
	return !line->type || streq(line->type, is_partition ? "part" : "disk");
}

struct conf_treatment mdadm_conf_treatment(const struct mdadm_conf *conf, const string_list *links,
					   bool is_partition, uint32_t metadata)
{
	struct conf_treatment treatment = { 0 };

	list_each (line, &conf->policies) {
		const char *suffix = match_path(line, links);

		if (!suffix || !fits_kind(line, is_partition) ||
		    (line->metadata && !(line->metadata & metadata)))
			continue;
		treatment.action = MAX(treatment.action, line->action);
		list_each (domain, &line->domains)
			strings_addf(&treatment.domains, "%s%s", *domain, suffix);
		/* The most permissive word wins. */
		if (line->auto_mode && (!treatment.auto_mode || streq(treatment.auto_mode, "no") ||
					streq(line->auto_mode, "yes")))
			treatment.auto_mode = line->auto_mode;
	}
	return treatment;
}

void conf_treatment_free(struct conf_treatment *treatment)
{
	strings_free(&treatment->domains);
}
