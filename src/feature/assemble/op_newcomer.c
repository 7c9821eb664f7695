#include "assemble/op_newcomer.h"

#include "block/disk.h"
#include "md/md.h"
#include "model/container_set.h"
#include "model/drive.h"

void newcomer_facts_free(struct newcomer_facts *facts)
{
	strings_free(&facts->links);
	conf_treatment_free(&facts->treatment);
}

void newcomer_match(struct context *context, const struct super *super, struct newcomer_facts *facts)
{
	const struct mdadm_conf *conf = context_conf(context);
	const struct disk *disk = &facts->device->disk;
	const struct found_container *container = facts->device->container;
	bool wants_links = conf->policies.count || !mdadm_conf_allows_device(conf, disk->path, NULL);

	list_each (line, &conf->arrays)
		wants_links |= line->devices.count > 0;
	if (wants_links)
		disk_links(disk->number, &facts->links);
	facts->treatment = mdadm_conf_treatment(conf, &facts->links, disk_is_partition(disk),
						super       ? 1U << super->version
						: container ? conf_metadata_of(container->copy.format)
							    : CONF_METADATA_ALL);
	facts->found_array = (struct found_array){ .device = facts->device, .super = super };
	if (!super)
		return;
	facts->found_array.match =
		mdadm_conf_match(conf, &(struct conf_member){ super, disk->path, &facts->links, true },
				 &facts->found_array.line);
	facts->is_local = found_array_is_local(context, &facts->found_array);
}

static bool auto_allows(struct context *context, const struct newcomer_facts *facts)
{
	const char *mode = facts->treatment.auto_mode, *host = context_host(context);

	if (!mode)
		return mdadm_conf_allows_auto(context_conf(context), facts->found_array.super, host);
	return streq(mode, "yes") ||
	       (streq(mode, "homehost") && super_is_local(facts->found_array.super, host));
}

int newcomer_check_allowed(struct context *context, const struct newcomer_facts *facts, struct error *err)
{
	const struct disk *disk = &facts->device->disk;
	const struct strbuf label = disk_label(disk);
	const struct found_array *found_array = &facts->found_array;

	if (!mdadm_conf_allows_device(context_conf(context), disk->path, &facts->links))
		return error_refuse(err, code_name(CODE_EXCLUDED), "%s is on no DEVICE line of mdadm.conf",
				    label.text);
	if (disk_is_multipath_leg(disk))
		return error_refuse(err, code_name(CODE_EXCLUDED), "%s is one path of a multipath device",
				    label.text);
	if (found_array->super && found_array->super->logical_block_bytes && !md_records_block_size())
		return refuse_recorded_block_size(&found_array->super->uuid, err);
	if (!found_array->super || found_array->match == CONF_MATCH_ONE)
		return 0;
	if (found_array->match == CONF_MATCH_AMBIGUOUS)
		return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
					      "%s fits several ARRAY lines of mdadm.conf", label.text),
				 err, "Give each line its array's UUID.");

	/* devices= goes stale whenever disks are renamed, and the array then counts as unlisted. */
	const struct conf_array *line =
		mdadm_conf_find_uuid(context_conf(context), &found_array->super->uuid);

	if (found_array->match == CONF_MATCH_IGNORED || (line && line->ignore))
		return error_refuse(err, code_name(CODE_EXCLUDED),
				    "%s is of an array that mdadm.conf says to ignore", label.text);
	if (!auto_allows(context, facts))
		return error_refuse(err, code_name(CODE_EXCLUDED),
				    "%s is of an array that mdadm.conf neither lists nor lets start unlisted",
				    label.text);
	return 0;
}
