/* What a trial holds, and what its filesystem's checker says of it. */
#include "rescue/op.h"

#include "engine/gather.h"
#include "os/file.h"
#include "os/process.h"

#include <sys/mount.h>

#define CHECKER_OUTPUT_BYTES 65536
#define FSCK_CORRECTED 1

/* Only the kernel can replay the log of XFS. Opening the filesystem does it, with no mount point. */
static int replay_xfs(const char *path, struct error *err)
{
	AUTO_CLOSE int fd = fsopen("xfs", FSOPEN_CLOEXEC);

	if (fd < 0 || fsconfig(fd, FSCONFIG_SET_STRING, "source", path, 0) < 0 ||
	    fsconfig(fd, FSCONFIG_SET_FLAG, "nouuid", NULL, 0) < 0 ||
	    fsconfig(fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return error_errno(err, errno, "the kernel cannot open it");
	return 0;
}

static int replay_ext(const char *path, struct error *err)
{
	const struct process_request request = {
		.argv = (const char *[]){ "e2fsck", "-p", "-E", "journal_only", path, NULL },
	};
	AUTO(process_result_free) struct process_result result = { 0 };

	TRY(process_run(&request, &result, err));
	return result.status == FSCK_CORRECTED ? 0 : process_check(&request, &result, err);
}

/* After a crash, a filesystem is consistent only with its log. The replay writes to the overlays. */
static int replay_log(const char *type, const char *path, struct error *err)
{
	if (streq(type, "xfs"))
		return replay_xfs(path, err);
	return streq(type, "ext3") || streq(type, "ext4") ? replay_ext(path, err) : 0;
}

static void run_checker(struct context *context, const char *type, const char *path, struct trial *trial)
{
	const char *const ext[] = { "e2fsck", "-f", "-n", path, NULL };
	const char *const xfs[] = { "xfs_repair", "-n", path, NULL };
	const char *const btrfs[] = { "btrfs", "check", "--readonly", path, NULL };
	const struct process_request request = {
		.argv = after_prefix(type, "ext") ? ext
			: streq(type, "xfs")      ? xfs
			: streq(type, "btrfs")    ? btrfs
						  : NULL,
		.output_limit = CHECKER_OUTPUT_BYTES,
	};
	AUTO(process_result_free) struct process_result result = { 0 };
	struct error err;

	if (!request.argv) {
		context_notice(context, "no-fsck", NULL,
			       "No filesystem was checked: none of ext2, ext3, ext4, XFS and btrfs lies "
			       "directly on %s. Open what is there, and check the filesystems in it.",
			       path);
		return;
	}
	if (replay_log(type, path, &err) < 0)
		context_notice(
			context, "no-replay", NULL,
			"The filesystem's log was not replayed, which by itself can look like faults: %s.",
			err.message);
	if (process_run(&request, &result, &err) < 0) {
		context_notice(context, "no-fsck", NULL, "No filesystem was checked: %s.", err.message);
	} else {
		trial->checker = strbuf("%s", request.argv[0]);
		trial->checker_status = result.status;
		text_addf(&trial->checker_output, "%s%s", text_string(&result.output),
			  text_string(&result.errors));
	}
}

int trial_check(struct context *context, bool runs_fsck, struct trial *trial, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };

	TRY(gather_device(strbuf("/dev/%s", trial->ref.node).text, PROBE_DEEP, &device, err));
	trial->signatures = device.contents.count ? device_contents_text(&device) : xstrdup("");
	if (runs_fsck)
		run_checker(context, device.contents.count == 1 ? device.contents.items[0].type : "",
			    device.disk.path, trial);
	return 0;
}
