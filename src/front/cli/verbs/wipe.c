#include "cli/common.h"
#include "member/op.h"

static int run_wipe(struct call *call, struct error *err)
{
	const char *version = option_text(call, "metadata");
	struct wipe_request request = { .everything = option_given(call, "all") };

	if (version && request.everything)
		return error_usage(err, "--metadata cannot go with --all");
	request.one_version = version;
	if (version && !super_version_parse(version, &request.version))
		request.format = version;

	/* With --all, a disk's table goes too, and all that its partitions hold. */
	AUTO(strings_free)
	string_list paths = request.everything ? (string_list){ 0 } : member_paths(&call->operands, 0);

	return op_wipe(&call->context, request.everything ? &call->operands : &paths, &request, err);
}

VERB(wipe) = {
	.name = "wipe",
	.summary = "erase md metadata from disks, saving it first",
	.group = GROUP_MEMBERS,
	.operands = OPERANDS({ "DEV", VALUE_DEVICE, .repeats = true }),
	.options = OPTIONS({ "all", .help = "also erase every other signature on the devices" },
			   { "metadata", 'e', VALUE_CHOICE, .value = "VERSION",
			     .choices = "1.2 1.1 1.0 0.90 0.9 imsm ddf",
			     .help = "only this kind: 1.2, 1.1, 1.0, 0.90, imsm or ddf" }),
	.examples = "mdkeep wipe /dev/sdb1\nmdkeep wipe /dev/sdb --all --dry-run",
	.writes = true,
	.run = run_wipe,
};
