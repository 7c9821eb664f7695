#include "doctor/op.h"

#include "alert/config.h"
#include "base/units.h"
#include "block/disk.h"
#include "block/mapping.h"
#include "block/stack.h"
#include "boot/op.h"
#include "boot/sys_initramfs.h"
#include "config/mdadm_conf.h"
#include "doctor/plan.h"
#include "doctor/sys.h"
#include "engine/foreign.h"
#include "engine/gather.h"
#include "grow/op.h"
#include "md/md.h"
#include "member/sys_loader.h"
#include "model/pool.h"
#include "os/clock.h"
#include "os/mailer.h"
#include "os/sysfs.h"
#include "scrub/config.h"
#include "tune/state.h"
#include "tune/sys_load.h"

#include <fcntl.h>
#include <unistd.h>

static void leave_unchecked(struct doctor_report *doctor, const char *what)
{
	if (!strings_contain(&doctor->unchecked, what))
		strings_add(&doctor->unchecked, what);
}

static struct doctor_finding *adopt(struct doctor_report *doctor, enum check_id check,
				    const struct array *array, const struct finding *notice)
{
	struct doctor_finding *found = diagnose(&doctor->findings, check, array, NULL, "%s", notice->message);

	doctor_advise(found, strbuf("%s", notice->command ?: ""));
	return found;
}

/* Empty if there is a route. */
static const char *route_trouble(const struct settings *settings, const struct mdadm_conf *conf)
{
	bool needs_mailer = conf->mail_addresses.count;

	list_each (block, &settings->blocks) {
		struct destination destination;

		if (block->section != &alert_section)
			continue;
		memcpy(&destination, alert_section.defaults, sizeof(destination));
		settings_apply(block, &alert_section, &destination);
		if (destination.transport != TRANSPORT_MAIL || destination.program)
			return "";
		needs_mailer = true;
	}
	if (conf->program || settings->is_partial || mailer_exists())
		return "";
	return needs_mailer ? "Alerts are to go by mail, but no sendmail is installed."
			    : "No route for alerts is configured and no sendmail is installed, so they show "
			      "only on terminals and at login.";
}

static void check_alerts(struct context *context, const struct settings *settings,
			 struct doctor_report *doctor)
{
	const char *trouble = route_trouble(settings, context_conf(context));

	if (*trouble)
		doctor_advise(diagnose(&doctor->findings, CHECK_NO_ALERT_ROUTE, NULL, NULL, "%s", trouble),
			      strbuf("mdkeep alert test"));
	list_each (notice, &doctor->report.notices) {
		if (code_is(notice->code, CODE_MONITOR_NOT_RUNNING))
			adopt(doctor, CHECK_NO_MONITOR, NULL, notice)->fix =
				after_prefix(notice->command ?: "", "systemctl") ? FIX_START_MONITOR
										 : FIX_NONE;
		if (code_is(notice->code, CODE_ALERTS_UNDELIVERED))
			adopt(doctor, CHECK_ALERTS_STUCK, NULL, notice);
	}
}

static int check_config(struct context *context, struct doctor_report *doctor, struct error *err)
{
	AUTO(config_report_free) struct config_report report = { 0 };

	TRY(op_config_check(context, &report, err));
	list_each (problem, &report.problems) {
		/* An array that is listed and absent has a finding of its own. */
		if (code_is(problem->code, CODE_NOT_RUNNING))
			continue;
		if (code_is(problem->code, CODE_STALE_INITRAMFS))
			adopt(doctor, CHECK_INITRAMFS, NULL, problem)->fix =
				initramfs_command() ? FIX_INITRAMFS : FIX_NONE;
		else
			adopt(doctor, CHECK_CONFIG, NULL, problem)->fix =
				problem->command && !code_is(problem->code, CODE_WILL_NOT_START) &&
						after_prefix(problem->command, "mdkeep config save")
					? FIX_SAVE_CONFIG
					: FIX_NONE;
	}
	return 0;
}

/* With no scrub on record, as where no monitor has ever run, the array's age tells. */
static void check_scrub(const struct array_report *entry, const struct settings *settings,
			struct doctor_report *doctor)
{
	const struct array *array = &entry->array;
	const int64_t every = (int64_t)scrub_policy_for(settings, array).every_seconds;
	struct super super;

	list_each (notice, &entry->verdict.notices)
		if (code_is(notice->code, CODE_SCRUB_OVERDUE))
			adopt(doctor, CHECK_SCRUB_OVERDUE, array, notice);
	if (!every || !findings_have(&entry->verdict.notices, CODE_NEVER_SCRUBBED) ||
	    array->sync.action == SYNC_CHECK || gather_peer(array, &super, NULL, IGNORED) < 0 ||
	    clock_seconds() - super.created <= every + every / 2)
		return;
	doctor_advise(diagnose(&doctor->findings, CHECK_SCRUB_OVERDUE, array, NULL,
			       "A scrub is overdue. It was made %s ago, and no full scrub is on record.",
			       duration_text((uint64_t)(clock_seconds() - super.created)).text),
		      strbuf("mdkeep scrub start %s", array_word(array).text));
}

static void report_limit(struct doctor_report *doctor, const struct array *array, const char *attribute,
			 const char *value, const char *message)
{
	struct doctor_finding *found =
		diagnose(&doctor->findings, CHECK_SYNC_LIMIT, array, NULL, "%s", message);

	doctor_advise(found, strbuf("echo %s >/sys/block/%s/md/%s", value, array->node, attribute));
	found->attribute = attribute;
	found->value = value;
	/* A freeze, or a limit on a reshape, may be all that keeps data safe. */
	found->fix = array->frozen || array->reshaping ? FIX_NONE : FIX_ARRAY_LIMIT;
}

static bool is_configured(const struct mdadm_conf *conf, const char *name, uint64_t value)
{
	list_each (line, &conf->sysfs)
		list_each (attribute, &line->attributes)
			if (streq(attribute->name, name) &&
			    streq(attribute->value, strbuf("%" PRIu64, value).text))
				return true;
	return false;
}

static void check_limits(struct context *context, const struct array *array, struct doctor_report *doctor)
{
	const struct knob_value speed = knob_read(array->node, KNOB_SYNC_MAX);
	uint64_t end;

	if (speed.exists && !speed.is_default && speed.value < DEFAULT_SYNC_MAX &&
	    speed.value != tuning_note_read(array).values[KNOB_SYNC_MAX] &&
	    !is_configured(context_conf(context), "sync_speed_max", speed.value))
		report_limit(doctor, array, "sync_speed_max", "system",
			     strbuf("Its sync_speed_max limits syncs to %s.",
				    knob_text(KNOB_SYNC_MAX, speed.value).text)
				     .text);
	if (array->reshaping)
		return;
	if (md_get_u64(array->node, "sync_max", &end) == 0 && array->sync.action != SYNC_CHECK)
		report_limit(doctor, array, "sync_max", "max",
			     strbuf("Its sync_max limits syncs to the first %s.", size_text(BYTES(end)).text)
				     .text);
	if (array->frozen)
		report_limit(doctor, array, "sync_action", "idle",
			     "Its sync is frozen, so no rebuild will start.");
}

static void check_system_limit(struct doctor_report *doctor)
{
	uint64_t speed;

	if (sysfs_number(AT_FDCWD, SYSTEM_SPEED_LIMIT, &speed) < 0 || speed >= DEFAULT_SYNC_MAX)
		return;

	struct doctor_finding *found = diagnose(&doctor->findings, CHECK_SYNC_LIMIT, NULL, NULL,
						"dev.raid.speed_limit_max limits all syncs to %s.",
						knob_text(KNOB_SYNC_MAX, speed).text);

	doctor_advise(found, strbuf("sysctl dev.raid.speed_limit_max=%d", DEFAULT_SYNC_MAX));
	found->fix = FIX_SYSTEM_LIMIT;
}

static const char *spare_group_of(const struct mdadm_conf *conf, const struct array *array)
{
	const struct conf_array *line = mdadm_conf_find_uuid(conf, &array->uuid);

	return line && line->spare_group ? line->spare_group : "";
}

static void check_shared_spares(struct context *context, const struct array *array,
				struct doctor_report *doctor)
{
	const struct mdadm_conf *conf = context_conf(context);
	const char *group = spare_group_of(conf, array);

	list_each (other, &doctor->report.arrays)
		if (*group && &other->array != array && streq(group, spare_group_of(conf, &other->array)))
			doctor_judge_spares(array, &other->array, &doctor->findings);
}

static void check_boot_disks(const struct array *array, struct doctor_report *doctor)
{
	AUTO(disk_list_free) disk_list disks = boot_disks();

	/* With no loader on any, the machine starts in some other way. */
	if (!list_any(disk, &disks, disk_has_loader(disk)))
		return;
	list_each (disk, &disks)
		if (list_any(member, &array->members,
			     member->disk.whole == disk->number && !member->lacks_loader) &&
		    !disk_has_loader(disk))
			doctor_advise(diagnose(&doctor->findings, CHECK_ONE_BOOT_DISK, array, disk,
					       "It holds /boot, but %s cannot boot.", disk_label(disk).text),
				      strbuf("mdkeep config bootloader %s", shell_word(disk->path).text));
}

static void check_arrays(struct context *context, const struct settings *settings,
			 struct doctor_report *doctor)
{
	list_each (entry, &doctor->report.arrays) {
		const struct array *array = &entry->array;

		if (array_is_container(array))
			doctor_judge_container(array, &doctor->findings);
		if ((uuid_is_pool(&array->uuid) || array_is_container(array)) && entry->verdict.is_inherited)
			continue;
		doctor_judge_verdict(array, &entry->verdict, &doctor->findings);
		if (entry->verdict.health > HEALTH_DEGRADED || array_is_container(array))
			continue;
		doctor_judge_build(array, &doctor->findings);
		if (!level_is_redundant(array->shape.level))
			continue;

		const bool holds_boot = array_holds_path(array, "/boot");

		if (!pool_tier(&array->uuid) && !array_is_volume(array))
			doctor_judge_checksums(array, holds_boot, &doctor->findings);
		if (holds_boot && geteuid() == 0)
			check_boot_disks(array, doctor);
		check_scrub(entry, settings, doctor);
		check_limits(context, array, doctor);
		check_shared_spares(context, array, doctor);
	}
}

static bool has_timeout_finding(const struct doctor_report *doctor, const struct disk *disk)
{
	return list_any(found, &doctor->findings,
			found->check == CHECK_TIMEOUT && disk_same(&found->disk, disk));
}

static void check_timeout(const struct disk *disk, const struct array *array, struct doctor_report *doctor)
{
	const uint64_t timeout = retry_kernel_timeout(disk);
	uint64_t deciseconds;

	if (!timeout || timeout >= PATIENT_TIMEOUT_SECONDS || has_timeout_finding(doctor, disk))
		return;

	const int result = retry_disk_limit(disk, &deciseconds, IGNORED);

	if (result == 0)
		doctor_judge_timeout(array, disk, deciseconds, timeout, &doctor->findings);
	else if (result != -EOPNOTSUPP)
		leave_unchecked(doctor, strbuf("How long %s retries: it sleeps, or smartctl cannot ask it.",
					       disk_label(disk).text)
						.text);
}

static void check_drive(const struct drive *drive, struct doctor_report *doctor)
{
	const struct area *first = NULL, *redundant = NULL;

	list_each (area, &drive->areas) {
		if (area->member && !first)
			first = area;
		if (area->member && level_is_redundant(area->array->shape.level))
			redundant = area;
	}
	if (first && drive->smart_result == 0)
		doctor_judge_smart(first->array, first->member, &drive->smart, &doctor->findings);
	if (first && drive->smart_result == -ENOENT)
		leave_unchecked(doctor, "The disks' own health and retry times: install smartmontools.");
	if (first && drive->smart_result == -EAGAIN)
		leave_unchecked(doctor,
				strbuf("The health of %s: it sleeps.", disk_label(&drive->disk).text).text);
	if (first && drive->smart_result == -ETIMEDOUT)
		leave_unchecked(
			doctor,
			strbuf("The health of %s: it does not answer.", disk_label(&drive->disk).text).text);
	if (!redundant || drive->smart_result == -ENOENT || drive->smart_result == -ETIMEDOUT)
		return;

	AUTO(disk_list_free) disk_list hardware = disk_hardware(&drive->disk, true);

	list_each (disk, &hardware)
		check_timeout(disk, redundant->array, doctor);
}

static void check_paths(const struct array *array, const struct member *member, struct doctor_report *doctor)
{
	AUTO(layers_free) layer_list layers = stack_below(member->disk.name, STACK_TO_BASES);

	*list_add(&layers) = (struct layer){ .kind = stack_kind(member->disk.name) };
	STRING_SET(layers.items[layers.count - 1].name, member->disk.name);
	list_each (layer, &layers) {
		const struct path_count paths = layer->kind == LAYER_MULTIPATH
							? mapping_count_paths(layer->name)
							: (struct path_count){ 0 };

		if (paths.failed)
			diagnose(&doctor->findings, CHECK_LOST_PATH, array, &member->disk,
				 "%s has lost %u of its %u paths.", disk_label(&member->disk).text,
				 paths.failed, paths.failed + paths.active);
		else if (paths.active == 1)
			diagnose(&doctor->findings, CHECK_LOST_PATH, array, &member->disk,
				 "%s is a multipath device with only one path.",
				 disk_label(&member->disk).text);
	}
}

static void check_signatures(struct doctor_report *doctor)
{
	device_list strays = { 0 };

	list_each (drive, &doctor->inventory.drives) {
		list_each (area, &drive->areas) {
			AUTO(device_free) struct device device = { 0 };

			if (!area->member)
				*list_add(&strays) = area->device;
			else if (member_carries_data(area->member) && area->array->state != ARRAY_INACTIVE &&
				 gather_device(area->device.disk.path, PROBE_DEEP, &device, IGNORED) == 0)
				doctor_judge_signatures(area->array, area->member, &device,
							&doctor->findings);
		}
	}
	doctor_judge_strays(&doctor->inventory.arrays, &strays, &doctor->findings);
	list_clear(&strays);
}

int op_doctor_report(struct context *context, struct doctor_report *doctor, struct error *err)
{
	AUTO(settings_free) struct settings settings = { 0 };

	/* What is wrong with the settings is among the problems of the configuration. */
	(void)settings_load(NULL, &settings, IGNORED);
	TRY(op_status(context, NULL, &doctor->report, err));
	TRY(op_inventory(&doctor->inventory, err));
	if (geteuid() != 0)
		leave_unchecked(doctor, "What the disks hold, and their health: that needs root.");
	doctor_judge_drives(&doctor->report, &doctor->findings);
	check_arrays(context, &settings, doctor);
	list_each (drive, &doctor->inventory.drives)
		check_drive(drive, doctor);
	list_each (entry, &doctor->report.arrays)
		list_each (member, &entry->array.members)
			check_paths(&entry->array, member, doctor);
	check_signatures(doctor);
	if (doctor->report.arrays.count) {
		check_system_limit(doctor);
		check_alerts(context, &settings, doctor);
	}
	list_each (found, &doctor->findings)
		if (found->fix != FIX_NONE && found->array && array_is_foreign(context, found->array, NULL))
			found->fix = FIX_NONE;
	return check_config(context, doctor, err);
}

void doctor_report_free(struct doctor_report *doctor)
{
	doctor_findings_free(&doctor->findings);
	strings_free(&doctor->unchecked);
	inventory_free(&doctor->inventory);
	report_free(&doctor->report);
}
