#include "block/smart.h"

#include "base/json.h"
#include "block/disk.h"
#include "block/stall.h"
#include "os/process.h"

/* The bit of NVMe's critical warning for a temperature past either limit. The others mean a failing disk. */
#define NVME_TEMPERATURE 0x02
/* No disk has its upper limit down here. */
#define COLD_CELSIUS 30
/* For a disk that names no limit: a little below the highest that makers allow for its kind. */
#define SPINNING_LIMIT_CELSIUS 55
#define SOLID_LIMIT_CELSIUS 70
/* SCSI's sense code for warnings, and those of its qualifiers that are about temperature. */
#define SCSI_WARNING 0x0b
#define SCSI_TOO_HOT 0x01
#define SCSI_FIRST_LIMIT 0x0a
#define SCSI_LAST_LIMIT 0x0d

/* Makers pack other figures into the raw value. Its string, as in "8 (2000 0)", has the count first. */
static uint64_t raw_count(json_object *attribute)
{
	return strtoull(json_text_at(attribute, "raw.string"), NULL, 0) & UINT32_MAX;
}

/* Some drives count reads or writes under these numbers, so the name that smartctl knows must fit too. */
static void read_attributes(json_object *report, struct smart *smart)
{
	static const struct {
		int id;
		const char *in_name;
		enum smart_count count;
	} meanings[] = {
		{ 5, "", SMART_REALLOCATED },         { 187, "Unc", SMART_UNCORRECTABLE },
		{ 187, "_UE_", SMART_UNCORRECTABLE }, { 197, "Pending_Sector", SMART_PENDING },
		{ 197, "Unc", SMART_UNCORRECTABLE },  { 198, "Unc", SMART_UNCORRECTABLE },
		{ 199, "CRC", SMART_LINK_ERRORS },
	};

	json_each (attribute, json_at(report, "ata_smart_attributes.table"))
		array_each (meaning, meanings)
			if (json_number_at(attribute, "id") == meaning->id &&
			    strcasestr(json_text_at(attribute, "name"), meaning->in_name))
				smart->counts[meaning->count] =
					MAX(smart->counts[meaning->count], raw_count(attribute));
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

/* smartctl says "not passed" for any warning, also for one that a fan would end. */
static void read_verdict(json_object *report, struct smart *smart)
{
	const uint64_t warnings = json_count_at(report, "smart_status.nvme.value") |
				  json_count_at(report, "nvme_smart_health_information_log.critical_warning");
	const uint64_t qualifier = json_count_at(report, "smart_status.scsi.ascq");
	const bool is_scsi_temperature = json_count_at(report, "smart_status.scsi.asc") == SCSI_WARNING &&
					 (qualifier == SCSI_TOO_HOT ||
					  (qualifier >= SCSI_FIRST_LIMIT && qualifier <= SCSI_LAST_LIMIT));
	const bool is_cold = json_at(report, "temperature.current") && smart->celsius < COLD_CELSIUS;

	smart->too_hot = (warnings & NVME_TEMPERATURE || is_scsi_temperature) && !is_cold;
	smart->failing = !json_flag_at(report, "smart_status.passed") && warnings != NVME_TEMPERATURE &&
			 !is_scsi_temperature;
}

static void read_heat(json_object *report, struct smart *smart)
{
	const bool is_solid = json_at(report, "rotation_rate") && !json_count_at(report, "rotation_rate");

	smart->limit_celsius = (uint32_t)(json_count_at(report, "temperature.op_limit_max")
						  ?: json_count_at(report, "temperature.drive_trip"));
	/* NVMe warns by itself. */
	if (smart->limit_celsius < COLD_CELSIUS && !json_at(report, "nvme_smart_health_information_log") &&
	    !json_at(report, "smart_status.nvme"))
		smart->limit_celsius = is_solid ? SOLID_LIMIT_CELSIUS : SPINNING_LIMIT_CELSIUS;
	smart->too_hot |= smart->limit_celsius >= COLD_CELSIUS && smart->celsius >= smart->limit_celsius;
}

/* The results are numbered by ATA, SCSI and NVMe: the lowest are aborts, and 15 is a test under way. */
static void read_self_test(json_object *report, struct smart *smart)
{
	const uint64_t ata = json_count_at(report, "ata_smart_data.self_test.status.value") >> 4;
	const uint64_t scsi = json_count_at(report, "scsi_self_test_0.result.value");
	const uint64_t nvme = json_count_at(json_item(json_at(report, "nvme_self_test_log.table"), 0),
					    "self_test_result.value");

	smart->is_testing = ata == 15 || scsi == 15 ||
			    json_count_at(report, "nvme_self_test_log.current_self_test_operation.value");
	smart->self_test_failed =
		(ata >= 3 && ata <= 8) || (scsi >= 3 && scsi <= 7) || (nvme >= 5 && nvme <= 7);
}

int smart_parse(const char *json, struct smart *smart, struct error *err)
{
	AUTO(json_free) json_object *report = json_parse_object(json);

	*smart = (struct smart){ 0 };
	if (!report)
		return error_fail(err, "no-smart", "smartctl gave no JSON; version 7.0 or later does");
	if (!json_at(report, "smart_status.passed")) {
		const bool asleep = is_asleep(report);

		error_set(err, ERROR_FAILED, "no-smart",
			  asleep ? "the disk sleeps" : "the disk has no SMART");
		return asleep ? -EAGAIN : -EOPNOTSUPP;
	}
	smart->worn_out = json_count_at(report, "nvme_smart_health_information_log.percentage_used") >= 100 ||
			  json_count_at(report, "scsi_percentage_used_endurance_indicator") >= 100;
	smart->counts[SMART_REALLOCATED] = json_count_at(report, "scsi_grown_defect_list");
	smart->counts[SMART_UNCORRECTABLE] =
		json_count_at(report, "nvme_smart_health_information_log.media_errors") +
		json_count_at(report, "scsi_error_counter_log.read.total_uncorrected_errors") +
		json_count_at(report, "scsi_error_counter_log.write.total_uncorrected_errors");
	smart->power_on_hours = json_count_at(report, "power_on_time.hours");
	smart->celsius = (uint32_t)json_count_at(report, "temperature.current");
	smart->is_known = true;
	read_verdict(report, smart);
	read_heat(report, smart);
	read_self_test(report, smart);
	read_attributes(report, smart);
	return 0;
}

static int ask_disk(const struct disk *disk, struct smart *smart, struct error *err)
{
	AUTO(process_result_free) struct process_result result = { 0 };
	const struct process_request request = {
		.argv = (const char *const[]){ "smartctl", "--json", "--nocheck=standby", "--health",
					       "--info", "--capabilities", "--attributes", "--log=error",
					       "--log=selftest", disk->path, NULL },
		.timeout_ms = stall_limit_ms(),
	};

	/* SCSI's counts come with the error log. The exit status is a set of findings, which the report has
	 * too. */
	TRY(process_run(&request, &result, err));
	return smart_parse(text_string(&result.output), smart, err);
}

int smart_read(const struct disk *disk, struct smart *smart, struct error *err)
{
	AUTO(disk_list_free) disk_list hardware = disk_hardware(disk, false);
	int result = -EOPNOTSUPP;

	*smart = (struct smart){ 0 };
	if (!hardware.count)
		return ask_disk(disk, smart, err);
	list_each (one, &hardware) {
		struct smart answer;
		const int outcome = ask_disk(one, &answer, err);

		if (outcome == 0)
			smart_merge(smart, &answer);
		result = result ? outcome : 0;
	}
	return result;
}

int smart_start_self_test(const struct disk *disk, struct error *err)
{
	AUTO(process_result_free) struct process_result result = { 0 };
	const struct process_request request = {
		.argv = (const char *const[]){ "smartctl", "--test=long", disk->path, NULL },
		.timeout_ms = stall_limit_ms(),
	};

	TRY(process_run(&request, &result, err));
	return process_check(&request, &result, err);
}
