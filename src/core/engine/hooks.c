#include "engine/hooks.h"

#include "engine/containers.h"
#include "engine/former_members.h"
#include "engine/hung.h"
#include "engine/inactive.h"
#include "state/checksum_errors.h"
#include "state/intent.h"
#include "state/lease.h"
#include "state/slot_history.h"
#include "state/smart.h"

const struct array_hooks *array_hooks;

static void recall_own(struct array *array, bool may_wait)
{
	slot_history_recall(array, may_wait);
	volume_drop_unrelated_failures(array);
	former_members_recall(array);
	inactivity_recall(array);
	smart_recall(array, may_wait);
	intent_recall(array, may_wait);
	lease_recall(array);
	checksum_errors_recall(array, may_wait);
	CALL_ARRAY_HOOKS(recall, array, may_wait);
	/* A kernel that spins on a stripe never sends the requests that it has queued. */
	if (array->blockage <= BLOCKAGE_BAD_SECTOR)
		hung_recall(array, may_wait);
	if (array_is_volume(array))
		writers_recall(array, may_wait);
}

void evidence_recall(struct array *array, bool may_wait)
{
	if (array->metadata == METADATA_EXTERNAL)
		containers_recall(array, may_wait);
	if (!array_is_container(array)) {
		recall_own(array, may_wait);
		return;
	}
	list_each (volume, &array->volumes)
		recall_own(volume, may_wait);
	container_take_evidence(array);
}
