#include "scrub/op.h"

#include "engine/gather.h"
#include "engine/hooks.h"
#include "md/kernel_log.h"
#include "md/md.h"
#include "os/clock.h"
#include "os/file.h"
#include "scrub/model_inspection.h"
#include "scrub/state.h"
#include "scrub/sys_check.h"
#include "verdict/risk.h"

#include <unistd.h>

static void note_resync(struct scrub *scrub, const struct array *array, const extent_list *unsynced)
{
	inspection_note_resync(scrub, array,
			       inspection_resync_is_in_doubt(scrub, array) &&
				       kernel_log_resync_ended_first(array->node),
			       unsynced);
}

/* While a slot is empty md clears no bit, so the bitmap still has all that the resync had yet to do. */
static extent_list read_unsynced(const struct array *array)
{
	if (array->consistency != CONSISTENCY_BITMAP || !array_empty_slots(array) || array->reshaping)
		return (extent_list){ 0 };

	AUTO(member_extras_free) struct member_extras extras = gather_array_extras(array);
	struct strbuf degraded;

	return md_get(array->node, "degraded", &degraded) == 0 && !streq(degraded.text, "0") &&
			       !extras.bitmap.state
		       ? TAKE(extras.dirty)
		       : (extent_list){ 0 };
}

/* Doubts outlast a takeover to RAID0, so the level does not matter. */
static int load(const struct array *array, bool may_wait, struct scrub *scrub, struct error *err)
{
	if (array->state == ARRAY_INACTIVE || uuid_is_null(&array->uuid))
		return 0;
	TRY(scrub_load(&array->uuid, may_wait, scrub, err));
	inspection_note_reshape(scrub, array);
	return 0;
}

void scrub_recall(struct array *array, bool may_wait)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };
	struct check_snapshot snapshot = { 0 };

	load(array, may_wait, &scrub, IGNORED);

	const bool awaits_resync = scrub.inspection.owes_resync;

	note_resync(&scrub, array, &(extent_list){ 0 });
	/* Most arrays have nothing to bring up to date, and status has to be fast. */
	if ((array->mismatch_sectors || scrub.inspection.damage.mismatch_sectors) && !array->reshaping &&
	    scrub_applies_to(array) && check_snapshot(array, &snapshot) == 0)
		scrub_observe(&scrub, array, &snapshot, clock_seconds());
	inspection_describe(&scrub, &snapshot, array);
	array->damage.awaits_resync = awaits_resync;

	const struct past_pass *last = scrub_last_full_pass(&scrub);

	array->scrubbed = last ? last->ended : 0;
	array->scrub_mismatch_sectors = last ? last->mismatch_sectors : 0;
}

void scrub_track_resync(const struct array *array, bool started_dirty_degraded)
{
	const bool is_stale = risk_parity_is_stale(array), is_degraded = risk_lacks_data_slot(array);
	const bool has_news =
		is_stale ? !array->damage.awaits_resync || is_degraded : array->damage.awaits_resync;
	AUTO(scrub_free) struct scrub scrub = { 0 };

	if (array->state == ARRAY_INACTIVE || uuid_is_null(&array->uuid) || geteuid() != 0 ||
	    !(has_news || started_dirty_degraded || inspection_reshape_meets_loss(array)))
		return;

	AUTO_FREE char *persistent = state_dir_path(STATE_PERSISTENT, NULL);
	AUTO_CLOSE int lock = scrub_lock(IGNORED);

	if (lock < 0 || load(array, true, &scrub, IGNORED) < 0)
		return;
	/* Early in a boot the record is out of sight, and a new one would take its place. */
	if (!scrub.known_since && (in_initramfs() || access(persistent, W_OK) < 0))
		return;
	scrub.known_since = scrub.known_since ?: clock_seconds();
	scrub.inspection.owes_resync |= is_stale || started_dirty_degraded;

	AUTO(extents_free)
	extent_list unsynced =
		inspection_resync_is_in_doubt(&scrub, array) ? read_unsynced(array) : (extent_list){ 0 };

	if (started_dirty_degraded)
		inspection_note_resync(&scrub, array, false, &unsynced);
	else
		note_resync(&scrub, array, &unsynced);
	inspection_date_doubts(&scrub.inspection, clock_seconds());
	scrub_save(&scrub, NULL, IGNORED);
}

static void scrub_remember(struct context *context, const struct array *array)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };

	if (array->mismatch_sectors && array->last_action == SYNC_CHECK && !array->damage.is_located)
		scrub_step(context, array, &(array_list){ 0 },
			   &(struct scrub_request){ .command = SCRUB_NOTE }, &status, IGNORED);
}

extent_list scrub_doubtful(const struct array *array)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };

	load(array, true, &scrub, IGNORED);
	note_resync(&scrub, array, &(extent_list){ 0 });
	return TAKE(scrub.inspection.doubtful);
}

int scrub_forget_doubts(const struct array *array, struct error *err)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };
	AUTO_CLOSE int lock = scrub_lock(err);

	TRY(lock);
	TRY(load(array, true, &scrub, err));
	note_resync(&scrub, array, &(extent_list){ 0 });
	extents_free(&scrub.inspection.doubtful);
	return scrub_save(&scrub, NULL, err);
}

static void before_plan(struct context *context, const struct array *array)
{
	scrub_remember(context, array);
	scrub_track_resync(array, false);
}

static void after_plan(const struct plan *plan, struct array *array)
{
	scrub_track_resync(array, findings_have(&plan->warnings, CODE_DIRTY_DEGRADED));
}

ARRAY_HOOKS(.recall = scrub_recall, .before_plan = before_plan, .after_plan = after_plan);
