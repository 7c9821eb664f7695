#include "patrol/op_test.h"

#include "block/block.h"
#include "block/smart.h"
#include "engine/gather.h"
#include "os/file.h"
#include "patrol/plan_test.h"
#include "patrol/sys_test.h"

static void judge_smart(struct disk_test *test, const struct smart *before)
{
	test->has_smart = smart_read(&test->disk, &test->smart, IGNORED) == 0;

	const struct strbuf objection = test_smart_objection(before ?: &test->smart, &test->smart);

	if (objection.text[0] && !test->failure.text[0])
		test->failure = strbuf("its SMART says: %s", objection.text);
}

static int run_test(UNUSED struct context *context, UNUSED const struct step *step, void *argument,
		    struct error *err)
{
	struct disk_test *test = argument;
	AUTO_CLOSE int udev_fd = block_hold_off_udev(&test->disk, 0);
	AUTO_CLOSE int fd = block_claim(&test->disk, false, err);

	TRY(fd);
	judge_smart(test, NULL);

	const struct smart before = test->smart;
	const bool was_known = test->has_smart;

	if (!test->failure.text[0])
		TRY(test_surface(fd, test, err));
	block_reread_partitions(fd, &test->disk);
	judge_smart(test, was_known ? &before : NULL);
	test->has_run = true;
	return 0;
}

int op_disk_test(struct context *context, struct disk_test *test, struct error *err)
{
	AUTO(device_free) struct device device = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_device(test->path, PROBE_DEEP, &device, err));
	test->disk = disk_bare(&device.disk);
	if (device.read_error == EIO && !device.holder.text[0]) {
		test->has_run = true;
		test->failure = strbuf("it cannot be read");
		return 0;
	}
	TRY(plan_disk_test(&device, test->wipe, &plan, err));
	return context_run_with(context, &plan, run_test, test, err);
}
