#include "engine/checksums.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/disk_checksums.h"
#include "block/integrity.h"
#include "block/probe.h"
#include "block/stack.h"
#include "block/stall.h"
#include "engine/gather.h"
#include "md/md.h"
#include "os/clock.h"
#include "state/document.h"

#include <limits.h>

#define FOLDER "recomputing"
#define VERSION 1
/* It must stay well short of the last resort's 30 s, since other arrays wait for the lock meanwhile. */
#define VERIFYING_TIMEOUT_MS 10000

int checksums_check_plan(const struct plan *plan, struct error *err)
{
	return list_any(target, &plan->targets, target->format.mode) ? integrity_load(err) : 0;
}

static struct strbuf record_name(const char *mapping)
{
	struct integrity integrity;

	return mapping_identify(mapping, &integrity) ? strbuf("%016" PRIx64, integrity.id)
						     : (struct strbuf){ 0 };
}

/* Under udev another process starts the array, and yet another stops it. */
static void note_recomputing(const char *mapping, uint64_t sectors)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	json_set_u64(document, "sectors", sectors);
	state_share(FOLDER, record_name(mapping).text, json_line(document), COPY_RUNTIME, NULL, IGNORED);
}

int checksums_open_target(const struct target *target, bool is_running, dev_t *device, struct error *err)
{
	const struct disk disk =
		target->format.mode ? disk_through(&target->disk, &target->format) : target->disk;

	TRY(integrity_open(&disk, device, err));
	if (!disk_checksums(&disk))
		return 0;

	const struct strbuf mapping = disk_mapping(disk.name);
	const uint64_t sectors = integrity_computed_before(mapping.text);
	struct backoff backoff = backoff_for(VERIFYING_TIMEOUT_MS);

	if (is_running)
		integrity_await_verifying(mapping.text, sectors, &backoff);
	if (!integrity_verifies(mapping.text, sectors))
		note_recomputing(mapping.text, sectors);
	return 0;
}

static void await_members(const char *node, uint64_t timeout_ms)
{
	AUTO(layers_free) layer_list members = stack_below(node, STACK_NEXT);
	struct backoff backoff = backoff_for(timeout_ms);

	list_each (member, &members) {
		const struct strbuf name = record_name(member->name);
		AUTO(json_free)
		json_object *document =
			name.text[0] ? document_recall(FOLDER, name.text, VERSION, false) : NULL;

		if (document && !stall_is_hang(member->name))
			integrity_await_verifying(member->name, json_count_at(document, "sectors"), &backoff);
	}
}

void checksums_prepare_start(const char *node)
{
	await_members(node, VERIFYING_TIMEOUT_MS);
}

void checksums_prepare_stop(const char *node)
{
	await_members(node, INTEGRITY_RECOMPUTE_MS);
}

int checksums_prepare_attribute(const char *attribute, struct error *err)
{
	const char *rest = after_prefix(attribute, "dev-") ?: "";
	const struct strbuf member = strbuf("%.*s", (int)strcspn(rest, "/"), rest);

	return has_suffix(rest, "/size") && disk_is_mapping_of_ours(member.text)
		       ? integrity_enlarge(member.text, err)
		       : 0;
}

void checksums_adapt_array(const char *node)
{
	AUTO(layers_free) layer_list members = stack_below(node, STACK_NEXT);

	if (!list_any(member, &members, disk_is_mapping_of_ours(member->name)))
		return;
	/* A mirror fails a member at its 21st read error, however many it has repaired. */
	md_set(node, "max_read_errors", strbuf("%d", INT_MAX).text);
	/* A page that changes while it is written would not match its checksum on any member. */
	md_set(node, "../queue/stable_writes", "1");
}

/* The kernel would refuse the whole array for one member whose logs it cannot read. */
static int check_logs(const struct device *device)
{
	const struct found_super *found = device_super(device, NULL);
	uint8_t block[LOG_BLOCK_BYTES];

	if (!found || super_consistency(&found->super) != CONSISTENCY_PPL)
		return -device->read_error;
	return probe_read(&device->disk, BYTES(super_sector_at(&found->super, found->super.ppl_offset)),
			  block, sizeof(block));
}

int checksums_open_device(struct context *context, struct device *device, struct error *err)
{
	struct error trouble = { 0 };

	if (!disk_checksums(&device->disk) || context->dry_run || !device->disk.number)
		return 0;
	TRY(integrity_load(err));

	int result = integrity_open(&device->disk, NULL, &trouble);

	if (result < 0 && trouble.kind == ERROR_REFUSED) {
		*err = trouble;
		return result;
	}
	if (result == 0) {
		probe_supers(device, 1);
		result = check_logs(device);
	}
	if (result == 0)
		return 0;
	list_clear(&device->supers);
	device->read_error = -result;
	if (trouble.message[0])
		context_notice(context, code_name(CODE_LEFT_OUT), NULL, "Left out: %s.", trouble.message);
	else
		context_notice(
			context, code_name(CODE_LEFT_OUT), NULL,
			"Left out: %s has a damaged integrity journal, or metadata that fails its checksums.",
			disk_label(&device->disk).text);
	return 0;
}
