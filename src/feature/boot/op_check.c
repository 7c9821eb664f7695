#include "base/units.h"
#include "block/disk.h"
#include "boot/op.h"
#include "boot/sys_initramfs.h"
#include "config/mdadm_conf.h"
#include "config/settings.h"
#include "engine/foreign.h"
#include "engine/gather.h"
#include "os/file.h"
#include "state/intent.h"

#include <sys/stat.h>
#include <unistd.h>

#define NO_RULES "no udev rule that assembles arrays is installed, neither mdkeep's nor mdadm's"

/* What mdadm.conf makes of a running array. */
struct listing {
	struct super super;
	enum conf_match match;
	const struct conf_array *line;
	const struct member *barred;  /* by DEVICE or devices= */
	const struct array *firmware; /* the array, if it is a container or a volume */
};

static void match_member(const struct mdadm_conf *conf, const struct member *member, struct listing *listing)
{
	AUTO(strings_free) string_list aliases = { 0 };
	struct conf_member facts = { &listing->super, member->disk.path, &aliases, false };

	if (!mdadm_conf_allows_device(conf, facts.path, NULL) || !listing->line ||
	    listing->line->devices.count)
		disk_links(member->disk.number, &aliases);
	if (!listing->line)
		listing->match = mdadm_conf_match(conf, &facts, &listing->line);
	if (!mdadm_conf_allows_device(conf, facts.path, &aliases) ||
	    (listing->line && !conf_array_matches(listing->line, &facts)))
		listing->barred = member;
}

static void find_firmware_listing(const struct mdadm_conf *conf, const struct array *array,
				  struct listing *listing)
{
	const struct external *external = &array->external;
	const struct container container = { .uuid = external->container_uuid };
	const struct volume volume = { .uuid = array->uuid, .index = external->index };
	const struct conf_array *own = mdadm_conf_find_uuid(conf, &container.uuid);

	listing->firmware = array;
	listing->line = array_is_container(array) || (own && own->ignore)
				? own
				: mdadm_conf_volume(conf, &container, external->container_path, &volume);
	listing->match = !listing->line          ? CONF_MATCH_NONE
			 : listing->line->ignore ? CONF_MATCH_IGNORED
						 : CONF_MATCH_ONE;
	list_each (member, &array->members) {
		AUTO(strings_free) string_list aliases = { 0 };

		if (member->disk.gone || mdadm_conf_allows_device(conf, member->disk.path, NULL))
			continue;
		disk_links(member->disk.number, &aliases);
		if (!mdadm_conf_allows_device(conf, member->disk.path, &aliases))
			listing->barred = member;
	}
}

static bool starts_unlisted(struct context *context, const struct listing *listing)
{
	const struct mdadm_conf *conf = context_conf(context);
	enum container_format format;

	if (!listing->firmware)
		return mdadm_conf_allows_auto(conf, &listing->super, context_host(context));
	return mdadm_conf_find_uuid(conf, &listing->firmware->external.container_uuid) ||
	       (container_format_parse(listing->firmware->external.format, &format) &&
		mdadm_conf_allows_format(conf, format, format == CONTAINER_DDF));
}

static void find_listing(const struct mdadm_conf *conf, const struct array *array, struct listing *listing)
{
	*listing = (struct listing){ 0 };
	if (array->metadata == METADATA_EXTERNAL) {
		find_firmware_listing(conf, array, listing);
		return;
	}
	/* Only root can read a member; the UUID settles nearly every line. */
	if (gather_peer(array, &listing->super, NULL, IGNORED) < 0)
		listing->super = (struct super){ .uuid = array->uuid, .version = array->version };
	listing->match =
		mdadm_conf_match(conf, &(struct conf_member){ .super = &listing->super }, &listing->line);
	list_each (member, &array->members)
		if (!member->disk.gone && member->state != MEMBER_FAULTY)
			match_member(conf, member, listing);
}

/* It names the array, as another may be kept out on purpose. */
static struct strbuf save_command(const struct array *array)
{
	return strbuf("mdkeep config save %s", array_word(array).text);
}

static struct strbuf origin_text(const struct conf_array *line)
{
	return strbuf("%s:%" PRIu32, printable(line->origin.file).text, line->origin.line);
}

/* Why mdadm.conf keeps it from starting; empty if it does not. */
static struct strbuf obstacle(struct context *context, const struct listing *listing)
{
	if (listing->line && listing->match == CONF_MATCH_IGNORED)
		return strbuf("%s says to ignore it", origin_text(listing->line).text);
	if (listing->line && listing->match == CONF_MATCH_AMBIGUOUS)
		return strbuf("%s and another ARRAY line both fit it", origin_text(listing->line).text);
	if (listing->barred)
		return strbuf("DEVICE or devices= in mdadm.conf leaves out %s",
			      printable(listing->barred->disk.path).text);
	if (!listing->line && !starts_unlisted(context, listing))
		return strbuf("it is not in mdadm.conf, whose AUTO line rules out unlisted arrays like it");
	return (struct strbuf){ 0 };
}

static bool is_mentioned(const struct mdadm_conf *conf, const struct uuid *uuid)
{
	list_each (file, &conf->files) {
		AUTO(text_free) struct text text = { 0 };

		if (file_read(*file, MIB, &text, IGNORED) == 0 &&
		    strcasestr(text_string(&text), uuid_text(uuid).text))
			return true;
	}
	return false;
}

bool array_is_kept_out(struct context *context, const struct array *array)
{
	const struct mdadm_conf *conf = context_conf(context);
	struct listing listing;

	find_listing(conf, array, &listing);
	if (listing.line || mdadm_conf_find_uuid(conf, &array->uuid))
		return listing.match == CONF_MATCH_IGNORED;
	/* A line that mentions it and does not list it has been made a comment. */
	return array_is_shared(array) || intent_read(&array->uuid).is_unlisted || conf->home_cluster ||
	       !starts_unlisted(context, &listing) || is_mentioned(conf, &array->uuid) ||
	       array_is_foreign(context, array, NULL);
}

struct boot_outlook op_boot_outlook(struct context *context, const struct array *array)
{
	struct listing listing;

	if (!array_can_be_listed(array))
		return (struct boot_outlook){
			.message = strbuf("It will not come up at boot: it has no superblocks.")
		};
	if (array_is_shared(array))
		return (struct boot_outlook){ .message = strbuf("It will not come up at boot: it is shared, "
								"and so is left to the cluster.") };
	find_listing(context_conf(context), array, &listing);

	const struct strbuf why = obstacle(context, &listing);
	struct boot_outlook outlook = { .starts = !why.text[0] && boot_rules_installed(),
					.needs_saving = !listing.line };

	if (!outlook.starts)
		outlook.message =
			strbuf("It will not come up at boot: %s.", why.text[0] ? why.text : NO_RULES);
	else if (listing.line)
		outlook.message = strbuf("It will come up at boot as %s.",
					 printable(listing.line->path ?: array_path(array)).text);
	else
		outlook.message = strbuf(
			"It will come up at boot, but it is not in mdadm.conf: its name may change, and "
			"nothing will report it if it stays away.");
	return outlook;
}

static void check_line(const struct array *array, const struct listing *listing, struct config_report *report)
{
	const struct conf_array *line = listing->line;
	const struct strbuf name = printable(array_path(array));

	if (line->path && !conf_names_equal(line->path, array->device) &&
	    !conf_names_equal(line->path, array->link))
		finding_add(&report->problems, "name-differs", NULL,
			    "%s: %s is listed as %s, and will have that name when it is next assembled.",
			    origin_text(line).text, name.text, printable(line->path).text);
	if (!array_is_container(array) &&
	    ((line->level != LEVEL_UNKNOWN && line->level != array->shape.level) ||
	     (line->num_devices && line->num_devices != array->shape.disks)))
		finding_add(&report->notices, "stale-tags", save_command(array).text,
			    "%s: %s is now %s with %" PRIu32 " slots.", origin_text(line).text, name.text,
			    level_name(array->shape.level), array->shape.disks);
	if (line->name && listing->super.name[0] && !streq(line->name, listing->super.name) &&
	    !streq(line->name, array_short_name(listing->super.name)))
		finding_add(
			&report->notices, "stale-tags", save_command(array).text,
			"%s: the name in the superblocks of %s is %s; mdadm before 4.3 would not assemble "
			"it.",
			origin_text(line).text, name.text, printable(listing->super.name).text);
}

static void check_array(struct context *context, const struct array *array, bool *line_is_used,
			struct config_report *report)
{
	const struct mdadm_conf *conf = context_conf(context);
	const struct conf_array *by_uuid = mdadm_conf_find_uuid(conf, &array->uuid);
	const struct strbuf name = printable(array_path(array));
	struct listing listing;

	find_listing(conf, array, &listing);

	const struct conf_array *line = listing.line ?: by_uuid;
	const struct strbuf why = obstacle(context, &listing);

	if (line)
		line_is_used[line - conf->arrays.items] = true;
	if (!line && !why.text[0] && array_is_kept_out(context, array))
		finding_add(&report->notices, "kept-out", NULL, "%s is kept out of mdadm.conf.", name.text);
	else if (why.text[0])
		finding_add(listing.match == CONF_MATCH_IGNORED ? &report->notices : &report->problems,
			    code_name(CODE_WILL_NOT_START), line ? NULL : save_command(array).text,
			    "%s will not come up at boot: %s.", name.text, why.text);
	else if (!line)
		finding_add(&report->problems, "not-listed", save_command(array).text,
			    "%s (UUID %s) is running, but is not in mdadm.conf.", name.text,
			    uuid_text(&array->uuid).text);
	else if (!listing.line)
		finding_add(&report->problems, "line-does-not-match", save_command(array).text,
			    "%s has the UUID of %s, but its other tags do not fit that array.",
			    origin_text(line).text, name.text);
	else
		check_line(array, &listing, report);
}

static void check_unused_line(const struct conf_array *line, struct config_report *report)
{
	const struct strbuf uuid = line->has_uuid ? uuid_text(&line->uuid) : strbuf("not given");

	if (!line->ignore && !conf_array_is_of_spares(line))
		finding_add(&report->problems, code_name(CODE_NOT_RUNNING),
			    strbuf("mdkeep assemble %s", line->has_uuid ? uuid.text : "--all").text,
			    "%s: %s (UUID %s) is listed, but is not running. If it is gone for good, delete "
			    "the line.",
			    origin_text(line).text, printable(line->path ?: "an array").text, uuid.text);
}

static void check_files(const struct mdadm_conf *conf, struct config_report *report)
{
	AUTO(settings_free) struct settings settings = { 0 };

	list_each (file, &conf->files)
		strings_add(&report->files, *file);
	list_each (problem, &conf->problems) {
		AUTO_FREE char *text = conf_problem_text(problem);

		finding_add(problem->harmless ? &report->notices : &report->problems, "bad-line", NULL, "%s.",
			    text);
	}
	if (conf->program && strchr(conf->program, '/') && access(conf->program, X_OK) < 0)
		finding_add(&report->problems, "bad-program", NULL, "PROGRAM %s cannot be run: %s.",
			    printable(conf->program).text, errno_text(errno));
	(void)settings_load(NULL, &settings, IGNORED);
	if (settings.is_partial)
		finding_add(&report->notices, "needs-root", NULL,
			    "Only root can read all of mdkeep.conf, so it was not checked.");
	list_each (file, &settings.files)
		strings_add(&report->files, *file);
	list_each (problem, &settings.problems)
		finding_add(&report->problems, "bad-setting", NULL, "%s.", *problem);
}

static bool changed_after(const string_list *files, const char *image)
{
	struct stat built, file;

	return list_any(path, files,
			stat(image, &built) == 0 && stat(*path, &file) == 0 &&
				file.st_mtime > built.st_mtime);
}

/* How the image differs; empty if it does not. */
static struct strbuf image_difference(const struct mdadm_conf *conf, const char *image)
{
	AUTO(mdadm_conf_free) struct mdadm_conf copy = { 0 };
	AUTO(text_free) struct text text = { 0 };
	const int result = initramfs_read_conf(image, &text, IGNORED);

	/* Without RAID under the root, an image need not know of arrays. */
	if (result == -ENOENT)
		return strbuf("%s", conf->arrays.count && root_is_on_array() ? "it holds no mdadm.conf" : "");
	if (result < 0)
		return strbuf("%s", changed_after(&conf->files, image) ? "it is older than mdadm.conf" : "");
	mdadm_conf_parse(&copy, image, text_string(&text), text.length);
	return mdadm_conf_lag(conf, &copy);
}

void op_config_check_initramfs(const struct context *context, struct config_report *report)
{
	AUTO(mdadm_conf_free) struct mdadm_conf conf = { 0 };
	struct strbuf image;

	if (context->config_source || !initramfs_find(&image) || mdadm_conf_load(NULL, &conf, IGNORED) < 0)
		return;

	const struct strbuf difference = image_difference(&conf, image.text);

	if (difference.text[0])
		finding_add(&report->problems, code_name(CODE_STALE_INITRAMFS), initramfs_command(),
			    "The initramfs %s is out of date: %s.", printable(image.text).text,
			    difference.text);
}

int op_config_check(struct context *context, struct config_report *report, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	/* Loaded here, so that a file that cannot be read fails the check and problems are told only once. */
	if (!context->conf) {
		context->conf = NEW(struct mdadm_conf);
		TRY(mdadm_conf_load(context->config_source, context->conf, err));
	}

	const struct mdadm_conf *conf = context->conf;
	AUTO_FREE bool *line_is_used = xalloc(conf->arrays.count + 1, sizeof(bool));

	report->arrays = conf->arrays.count;
	check_files(conf, report);
	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		if (array_can_be_listed(array))
			check_array(context, array, line_is_used, report);
	for (size_t i = 0; i < conf->arrays.count; i++)
		if (!line_is_used[i])
			check_unused_line(&conf->arrays.items[i], report);
	if (conf->arrays.count && !boot_rules_installed())
		finding_add(&report->notices, "no-rules", NULL,
			    "No array will come up at boot: " NO_RULES ".");
	op_config_check_initramfs(context, report);
	return 0;
}

void config_report_free(struct config_report *report)
{
	strings_free(&report->files);
	findings_free(&report->problems);
	findings_free(&report->notices);
}
