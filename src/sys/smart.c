#include "sys/smart.h"

#include "sys/disk.h"
#include "sys/json_read.h"
#include "sys/process.h"

#define TIMEOUT_MS 30000

static uint64_t count_at(json_object *object, const char *path)
{
	const int64_t number = json_number_at(object, path);

	return number > 0 ? (uint64_t)number : 0;
}

static void read_attributes(json_object *report, struct smart *smart)
{
	static const struct {
		int id;
		enum smart_count count;
	} meanings[] = {
		{ 5, SMART_REALLOCATED },     { 187, SMART_UNCORRECTABLE }, { 197, SMART_PENDING },
		{ 198, SMART_UNCORRECTABLE }, { 199, SMART_LINK_ERRORS },
	};

	json_each (attribute, json_at(report, "ata_smart_attributes.table"))
		array_each (meaning, meanings) {
			/* Some makers keep other figures in the upper bytes. */
			const uint64_t raw = count_at(attribute, "raw.value") & UINT32_MAX;

			if (json_number_at(attribute, "id") == meaning->id)
				smart->counts[meaning->count] = MAX(smart->counts[meaning->count], raw);
		}
}

static bool is_asleep(json_object *report)
{
	json_each (message, json_at(report, "smartctl.messages")) {
		const char *text = json_text_at(message, "string");

		if (strstr(text, "STANDBY") || strstr(text, "SLEEP"))
			return true;
	}
	return false;
}

int smart_parse(const char *json, struct smart *smart, struct error *err)
{
	AUTO(json_release) json_object *report = json_parse_object(json);

	*smart = (struct smart){ 0 };
	if (!report)
		return error_fail(err, "no-smart", "smartctl gave no JSON; version 7.0 or later does");
	if (!json_at(report, "smart_status.passed")) {
		const bool asleep = is_asleep(report);

		error_set(err, ERROR_FAILED, "no-smart",
			  asleep ? "the disk sleeps" : "the disk has no SMART");
		return asleep ? -EAGAIN : -EOPNOTSUPP;
	}
	smart->failing = !json_flag_at(report, "smart_status.passed");
	smart->worn_out = count_at(report, "nvme_smart_health_information_log.percentage_used") >= 100 ||
			  count_at(report, "scsi_percentage_used_endurance_indicator") >= 100;
	smart->counts[SMART_REALLOCATED] = count_at(report, "scsi_grown_defect_list");
	smart->counts[SMART_UNCORRECTABLE] =
		count_at(report, "nvme_smart_health_information_log.media_errors") +
		count_at(report, "scsi_error_counter_log.read.total_uncorrected_errors") +
		count_at(report, "scsi_error_counter_log.write.total_uncorrected_errors");
	smart->power_on_hours = count_at(report, "power_on_time.hours");
	smart->celsius = (uint32_t)count_at(report, "temperature.current");
	read_attributes(report, smart);
	return 0;
}

int smart_read(const struct disk *disk, struct smart *smart, struct error *err)
{
	AUTO(process_result_free) struct process_result result = { 0 };
	struct disk whole = *disk;

	if (disk->whole != disk->number && !disk_by_number(disk->whole, &whole))
		whole = *disk;

	const struct process_request request = {
		.argv = (const char *const[]){ "smartctl", "--json", "--nocheck=standby", "--health",
					       "--attributes", whole.path, NULL },
		.timeout_ms = TIMEOUT_MS,
	};

	/* Its exit status is a set of findings, which the report has as well. */
	TRY(process_run(&request, &result, err));
	return smart_parse(text_string(&result.output), smart, err);
}
