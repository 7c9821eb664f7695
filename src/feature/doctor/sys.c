#include "doctor/sys.h"

#include "base/json.h"
#include "block/stall.h"
#include "os/process.h"
#include "os/sysfs.h"
#include "tune/model.h"

#include <fcntl.h>

#define DEFAULT_TIMEOUT_SECONDS 30

static struct strbuf timeout_path(const struct disk *disk)
{
	return strbuf("/sys/block/%s/device/timeout", disk->name);
}

uint64_t retry_kernel_timeout(const struct disk *disk)
{
	uint64_t seconds;

	return sysfs_number(AT_FDCWD, timeout_path(disk).text, &seconds) < 0 ? 0 : seconds;
}

int retry_set_kernel_timeout(const struct disk *disk, uint64_t seconds, struct error *err)
{
	const int result = sysfs_write(AT_FDCWD, timeout_path(disk).text, strbuf("%" PRIu64, seconds).text);

	return result < 0 ? error_errno(err, result, "cannot set the timeout of %s", disk_label(disk).text)
			  : 0;
}

int retry_disk_limit(const struct disk *disk, uint64_t *deciseconds, struct error *err)
{
	AUTO(process_result_free) struct process_result result = { 0 };
	const struct process_request request = {
		.argv = (const char *const[]){ "smartctl", "--json", "--nocheck=standby", "--info",
					       "--log=scterc", disk->path, NULL },
		.timeout_ms = stall_limit_ms(),
	};

	TRY(process_run(&request, &result, err));

	AUTO(json_free) json_object *report = json_parse_object(text_string(&result.output));
	const int64_t limit = json_number_at(report, "ata_sct_erc.read.deciseconds");

	*deciseconds = json_flag_at(report, "ata_sct_erc.read.enabled") && limit > 0 ? (uint64_t)limit : 0;
	if (json_at(report, "ata_sct_erc"))
		return 0;
	if (!json_at(report, "model_name") && !json_at(report, "scsi_model_name"))
		return error_fail(err, "no-smart", "smartctl got no answer from %s", disk_label(disk).text);
	return streq(json_text_at(report, "device.protocol"), "ATA") && disk->rotational ? 0 : -EOPNOTSUPP;
}

bool retry_timeout_is_too_short(const struct disk *disk)
{
	AUTO_FREE char *place = realpath(strbuf("/sys/block/%s", disk->name).text, NULL);

	return retry_kernel_timeout(disk) == DEFAULT_TIMEOUT_SECONDS && place && !strstr(place, "/rport-") &&
	       !strstr(place, "/session");
}

int system_limit_lift(struct error *err)
{
	const int result = sysfs_write(AT_FDCWD, SYSTEM_SPEED_LIMIT, strbuf("%d", DEFAULT_SYNC_MAX).text);

	return result < 0 ? error_errno(err, result, "cannot write %s", SYSTEM_SPEED_LIMIT) : 0;
}
