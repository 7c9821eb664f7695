#include "plan/contents.h"

#include "base/units.h"
#include "model/pool.h"
#include "plan/container.h"
#include "plan/metadata.h"

int contents_check_writable(const struct device *device, bool despite_use, struct error *err)
{
	const struct strbuf label = disk_label(&device->disk);

	if (device->holder.text[0] && !despite_use) {
		AUTO_FREE char *contents = device_contents_text(device);

		return with_hint(error_refuse(err, code_name(CODE_IN_USE), "%s is in use: it is %s%s%s",
					      label.text, device->holder.text,
					      *contents ? ", and holds " : "", contents),
				 err, "Check that it is the disk you mean. If so, release it first.");
	}
	if (device->disk.read_only)
		return with_hint(error_refuse(err, "read-only", "%s is read-only", label.text), err,
				 "Check its write protection: blockdev --getro %s",
				 shell_word(device->disk.path).text);
	if (device->read_error)
		return with_hint(error_refuse(err, "unreadable",
					      "%s cannot be read, so what it holds is unknown: %s",
					      label.text, errno_text(device->read_error)),
				 err, "Check its cable and the kernel log, or use another disk.");
	return 0;
}

int contents_check_usable(const struct device *device, struct error *err)
{
	if (device->disk.number)
		return contents_check_writable(device, false, err);
	return with_hint(error_refuse(err, "not-a-block-device", "%s is not a block device",
				      disk_label(&device->disk).text),
			 err, "Attach an image file to a loop device first: losetup --find --show %s",
			 shell_word(device->disk.path).text);
}

static bool belongs_to_array(const struct content *content)
{
	return !uuid_is_null(&content->array);
}

static bool is_given_up(const struct content *content, const struct overwrite *rules)
{
	list_each (word, &rules->destroy) {
		const char *name = after_prefix(*word, "/dev/md/") ?: after_prefix(*word, "/dev/md") ?: *word;
		struct uuid uuid;

		if (uuid_parse(*word, &uuid) && uuid_equal(&uuid, &content->array))
			return true;
		if (tier_is_of(content->label, &content->array, name))
			return true;
		if (content->label[0] &&
		    (streq(name, content->label) || streq(name, array_short_name(content->label))))
			return true;
		if (after_prefix(*word, "md") && streq(*word + 2, array_short_name(content->label)))
			return true;
	}
	return false;
}

/* The first thing on the device that the rules do not give up; another array's superblock before all else. */
static const struct content *obstacle_on(const struct device *device, const struct overwrite *rules,
					 const struct uuid *own)
{
	static const struct content unknown = { .kind = CONTENT_DATA };
	const struct content *obstacle = device->has_unknown_data && !rules->knows_unsigned ? &unknown : NULL;
	bool array_goes = false;

	list_each (content, &device->contents) {
		if (!belongs_to_array(content))
			obstacle = obstacle ?: content;
		else if (is_given_up(content, rules) ||
			 (own && !content->partition[0] && uuid_equal(own, &content->array)))
			array_goes |=
				!content->partition[0] && (is_given_up(content, rules) ||
							   device_super(device, own)->super.data_offset == 0);
		else
			return content;
	}
	return rules->wipe || array_goes ? NULL : obstacle;
}

static void hint_for(const struct content *obstacle, struct error *err)
{
	if (!belongs_to_array(obstacle)) {
		error_set_hint(err, "If nothing there is needed, run it again with --wipe.");
		return;
	}

	const struct strbuf name = shell_word(obstacle->label[0] ? array_short_name(obstacle->label)
								 : uuid_text(&obstacle->array).text);

	error_set_hint(err,
		       "To get that array's data back, do not create it anew: run mdkeep assemble %s\n"
		       "If it is not needed, run this again with --destroy %s%s",
		       name.text, name.text, obstacle->partition[0] ? " --wipe" : "");
}

int contents_check(const struct device *devices, size_t count, const struct overwrite *rules,
		   const struct uuid *own, struct error *err)
{
	const struct content *worst = NULL;

	for (size_t i = 0; i < count; i++)
		TRY(contents_check_usable(&devices[i], err));
	for (size_t i = 0; i < count && !rules->allow_overwrite; i++) {
		const struct content *obstacle = obstacle_on(&devices[i], rules, own);

		if (!obstacle)
			continue;

		AUTO_FREE char *contents = device_contents_text(&devices[i]);

		if (worst)
			error_add_line(err, "%s holds %s", disk_label(&devices[i].disk).text, contents);
		else
			error_set(err, ERROR_REFUSED, "holds-data", "%s holds %s",
				  disk_label(&devices[i].disk).text, contents);
		if (!worst || (belongs_to_array(obstacle) && !belongs_to_array(worst)))
			worst = obstacle;
	}
	if (!worst)
		return 0;
	hint_for(worst, err);
	return -EPERM;
}

/* Codes must outlive the plan, so only the types that callers tell apart have one of their own. */
static const char *warning_code(const struct content *content)
{
	static const char *const codes[] = {
		"holds-ext2",
		"holds-ext3",
		"holds-ext4",
		"holds-reiserfs",
		"holds-dos",
		"holds-gpt",
		"holds-PMBR",
		"holds-linux_raid_member",
		"holds-isw_raid_member",
		"holds-ddf_raid_member",
	};

	array_each (code, codes)
		if (!content->partition[0] && streq(after_prefix(*code, "holds-"), content->type))
			return *code;
	return "holds-data";
}

static void warn_once(struct plan *plan, const struct device *device, const struct content *content)
{
	const struct strbuf message =
		strbuf("%s holds %s.", disk_label(&device->disk).text, content_text(content).text);

	if (list_any(warning, &plan->warnings, streq(warning->message, message.text)))
		return;
	finding_add(&plan->warnings, warning_code(content), NULL, "%s", message.text);
	plan_raise_risk(plan, RISK_DATA);
}

void contents_warn_of_unknown(struct plan *plan, const struct device *device, const struct overwrite *rules)
{
	if (!device->has_unknown_data || rules->allow_overwrite || rules->knows_unsigned)
		return;
	finding_add(&plan->warnings, "holds-data", NULL, "%s holds data with no signature.",
		    disk_label(&device->disk).text);
	plan_raise_risk(plan, RISK_DATA);
}

int refuse_same_disk(const struct disk *one, const struct disk *other, struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_SAME_DISK),
				      "%s and %s lie on one disk, whose failure would take every copy",
				      printable(one->path).text, disk_label(other).text),
			 err, "Use separate disks. To do it all the same, run it again with --same-disk.");
}

static bool lies_in_data(const struct content *content, const struct super *super)
{
	return content->offset_bytes >= BYTES(super->data_offset) &&
	       content->offset_bytes < BYTES(super->data_offset + super->data_sectors);
}

static bool is_own_container(const struct device *device, const struct content *content)
{
	return device->container && !content->partition[0] &&
	       streq(content->type, container_content_type(device->container->copy.format));
}

static void erase(struct plan *plan, const struct device *device, const struct content *content,
		  size_t first_step)
{
	const bool is_first = plan->steps.count == first_step;
	struct step *step =
		is_own_container(device, content)
			? plan_erase_container(plan, device)
			: plan_write_bare(plan, device, content->offset_bytes, NULL, content->length_bytes);

	if (is_first && !step->text)
		step_describe(step, "Erase the old signatures on %s", disk_label(&device->disk).text);
}

static bool is_raid_metadata(const struct content *content)
{
	return (content->kind == CONTENT_MD_MEMBER || content->kind == CONTENT_FIRMWARE_RAID) &&
	       !content->partition[0];
}

void contents_erase(struct plan *plan, const struct device *device, const struct overwrite *rules,
		    const struct super *super)
{
	const struct found_super *own = device_super(device, &super->uuid);
	const size_t first_step = plan->steps.count;
	bool was_foreign_member = false;

	contents_warn_of_unknown(plan, device, rules);
	list_each (content, &device->contents) {
		const bool is_own = own && !content->partition[0] &&
				    (belongs_to_array(content) ? uuid_equal(&content->array, &super->uuid)
							       : own->super.data_offset == 0);
		/* An old superblock among the data, md's or a firmware's, would hide the new one from blkid
		 * at boot. */
		const bool hides_ours = is_raid_metadata(content) && content->offset_bytes > SUPER_BYTES;
		/* Firmware restores a GPT from its second copy, over our superblock. That is never the
		 * array's own. */
		const bool is_disks_table = content->kind == CONTENT_PARTITION_TABLE && super->data_offset &&
					    !content->partition[0];

		if (!is_own || rules->allow_overwrite)
			warn_once(plan, device, content);
		was_foreign_member |= belongs_to_array(content) && !is_own;
		if (hides_ours || is_disks_table || disk_checksums(&device->disk) ||
		    !lies_in_data(content, super) || !(rules->keep_data_signatures || is_own))
			erase(plan, device, content, first_step);
	}
	/* Else the new array could show the filesystem or volume group of the old one. */
	if (rules->clears_start || (was_foreign_member && !rules->allow_overwrite))
		plan_write(plan, device, BYTES(super->data_offset), NULL,
			   (size_t)MIN(SIGNATURE_ZONE_BYTES, BYTES(super->data_sectors)));
}

static bool is_wanted(const struct device *device, const struct content *content,
		      const struct wipe_request *request)
{
	uint64_t place = 0;

	if (request->everything)
		return true;
	if (!is_raid_metadata(content))
		return false;
	if (content->kind == CONTENT_FIRMWARE_RAID) {
		for (enum container_format format = CONTAINER_IMSM; format <= CONTAINER_DDF; format++)
			if (streq(content->type, container_content_type(format)))
				return !request->one_version ||
				       streq(request->format ?: "", container_format_name(format));
		return request->firmware_too && !request->one_version;
	}
	if (request->format)
		return false;
	if (disk_checksums(&device->disk))
		return !request->one_version || request->version == SUPER_1_2;
	return !request->one_version || (super_place(request->version, device->disk.sectors, &place) &&
					 BYTES(place) == content->offset_bytes);
}

int plan_wipe(const device_list *devices, const struct wipe_request *request, struct plan *plan,
	      struct error *err)
{
	list_each (device, devices)
		TRY(contents_check_writable(device, request->in_use_too && !device->in_array, err));
	list_each (device, devices) {
		const size_t first_step = plan->steps.count;
		const struct content *kept = NULL;

		list_each (content, &device->contents) {
			if (!is_wanted(device, content, request)) {
				kept = kept ?: content;
				continue;
			}
			warn_once(plan, device, content);
			erase(plan, device, content, first_step);
			plan->targets.items[plan_target(plan, device)].shared = device->holder.text[0];
		}
		if (kept)
			finding_add(&plan->notes, "left-alone",
				    strbuf("mdkeep wipe --all %s", shell_word(device->disk.path).text).text,
				    "%s holds %s, which stays.", disk_label(&device->disk).text,
				    content_text(kept).text);
	}
	if (plan->steps.count)
		plan_begin(plan, "wipe", "Wipe %s from %zu device%s",
			   request->everything ? "every signature" : "md metadata", plan->targets.count,
			   plural(plan->targets.count));
	else
		plan_begin(plan, "wipe", "There is no %s to wipe",
			   request->everything ? "signature" : "md superblock");
	return 0;
}
