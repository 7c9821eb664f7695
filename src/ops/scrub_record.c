#include "ops/scrub_record.h"

#include "model/inspection.h"
#include "state/scrub.h"
#include "sys/check.h"
#include "sys/clock.h"
#include "sys/file.h"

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
	struct check_look look = { 0 };

	load(array, may_wait, &scrub, &(struct error){ 0 });
	/* Most arrays have nothing to bring up to date, and status has to be fast. */
	if ((array->mismatch_sectors || scrub.inspection.damage.mismatch_sectors) && !array->reshaping &&
	    scrub_applies_to(array) && check_look(array, &look) == 0)
		scrub_observe(&scrub, array, &look, clock_seconds());
	inspection_describe(&scrub, &look, array);
}

void scrub_remember(struct context *context, const struct array *array)
{
	AUTO(scrub_status_free) struct scrub_status status = { 0 };

	if (array->mismatch_sectors && array->last_action == SYNC_CHECK && !array->damage.is_located)
		scrub_step(context, array, &(array_list){ 0 }, &(struct scrub_request){ .order = SCRUB_NOTE },
			   &status, &(struct error){ 0 });
}

extent_list scrub_doubtful(const struct array *array)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };

	load(array, true, &scrub, &(struct error){ 0 });
	return TAKE(scrub.inspection.doubtful);
}

int scrub_forget_doubts(const struct array *array, struct error *err)
{
	AUTO(scrub_free) struct scrub scrub = { 0 };
	AUTO_CLOSE int lock = scrub_lock(err);

	TRY(lock);
	TRY(load(array, true, &scrub, err));
	extents_free(&scrub.inspection.doubtful);
	return scrub_save(&scrub, NULL, err);
}
