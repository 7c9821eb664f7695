#include "reshape/driver_halt.h"

#include "engine/gather.h"
#include "engine/job.h"
#include "md/md.h"
#include "os/file.h"
#include "os/lock_file.h"
#include "reshape/driver.h"
#include "reshape/driver_stuck.h"
#include "reshape/plan_stuck.h"
#include "state/guard_sweep.h"

#include <unistd.h>

#define FULL_SPEED_KIB "10000000"

static int refresh(struct array *array, struct error *err)
{
	const struct strbuf node = strbuf("%s", array->node);

	array_free(array);
	TRY(gather_node(node.text, array, err));
	blockage_confirm(array);
	return 0;
}

/* Where it overwrites its own source, another program's reshape depends on that program's backup. */
static bool may_drive(const struct array *array, const struct halt *halt)
{
	const struct reshape reshape = reshape_of_array(array);
	const uint64_t work = reshape_work_at(&reshape, array->reshape_position);

	return halt->is_ours || !(reshape_is_critical(&reshape, work) ||
				  reshape_is_critical(&reshape, array->sync.done_sectors));
}

static void hurry(struct guard *guard, const char *node)
{
	struct strbuf speed;

	if (md_get(node, "sync_speed_max", &speed) < 0 || guard_start(guard, IGNORED) < 0)
		return;

	const bool is_own = strstr(speed.text, "local");

	speed.text[strcspn(speed.text, " ")] = '\0';
	guard_set(guard, node, "sync_speed_max", FULL_SPEED_KIB, is_own ? speed.text : "system", IGNORED);
}

static int bring_to_rest(const struct array *array, struct halt *halt, struct error *err)
{
	AUTO(guard_end) struct guard guard = { 0 };
	const struct strbuf backup = job_backup_path(&array->uuid, job_recorded_backup(&array->uuid).text);
	const sig_atomic_t never = 0;
	const struct driver_options options = { backup.text, UNTIL_AT_REST, &never, hurry, &guard };
	uint64_t suspended = 0;

	/* The helper first sees its open window through, and must open no other. */
	job_ask_to_end(&array->uuid);
	if (md_get_u64(array->node, "suspend_hi", &suspended) == 0 && suspended)
		hurry(&guard, array->node);
	TRY(halt->lock = job_take_over(&array->uuid, err));
	return driver_run(array->node, &options, err);
}

static int halt_moving(struct array *array, struct halt *halt, struct error *err)
{
	const struct job_lock lock = job_lock_read(&array->uuid);

	*halt = (struct halt){ -1, strbuf("%s", array->node), array->uuid, lock.exists, { { 0 } }, false };
	md_get(array->node, "sync_max", &halt->limit);
	/* Assembly finishes a stripe that is left partly moved, so only a blockage stops this. */
	if (!(lock.is_held && lock.holder == getpid()) && may_drive(array, halt))
		bring_to_rest(array, halt, IGNORED);
	else
		blockage_clear(array->node, NULL);
	TRY(refresh(array, err));
	return check_not_blocked(array, err);
}

/* Its driver ends at a place to rest, and the kernel then waits there. */
static int halt_volume(struct array *array, struct halt *halt, struct error *err)
{
	AUTO(guard_end) struct guard guard = { 0 };
	uint64_t suspended = 0;

	*halt = (struct halt){ -1, strbuf("%s", array->node), array->uuid, true, { { 0 } }, true };
	job_ask_to_end(&array->uuid);
	if (md_get_u64(array->node, "suspend_hi", &suspended) == 0 && suspended)
		hurry(&guard, array->node);
	/* A stop is safe at any point all the same. */
	halt->lock = job_take_over(&array->uuid, IGNORED);
	TRY(refresh(array, err));
	return check_not_blocked(array, err);
}

int halt_begin(const struct context *context, struct array *array, struct halt *halt, struct error *err)
{
	if (array_is_volume(array) && !context->dry_run && job_lock_read(&array->uuid).exists)
		return WITH_LOCK_LENT(halt_volume(array, halt, err));
	if (!array->reshaping || !level_has_parity(array->shape.level) || array->metadata != METADATA_NATIVE)
		return 0;
	blockage_confirm(array);
	if (array->blockage > BLOCKAGE_BAD_SECTOR)
		return check_not_blocked(array, err);
	if (context->dry_run || array->broken || array->sync.action != SYNC_RESHAPE ||
	    array->sync.phase == SYNC_PENDING || array->sync.phase == SYNC_DELAYED)
		return 0;
	return WITH_LOCK_LENT(halt_moving(array, halt, err));
}

void halt_end(struct halt *halt)
{
	struct array identity = { 0 };

	if (halt->lock < 0)
		return;

	const bool is_there = md_read_identity(halt->node.text, &identity, IGNORED) == 0 &&
			      uuid_equal(&identity.uuid, &halt->uuid);

	if (!halt->is_ours || (halt->is_volume && !is_there))
		job_lock_remove(JOB_GROW, &halt->uuid);
	close_fd(&halt->lock);
	if (is_there && halt->is_ours)
		job_start(JOB_GROW, &halt->uuid, IGNORED);
	else if (is_there)
		md_set(halt->node.text, "sync_max", halt->limit.text);
}
