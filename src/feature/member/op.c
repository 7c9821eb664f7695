#include "member/op.h"

#include "block/probe.h"
#include "engine/gather.h"
#include "md/md.h"
#include "member/op_container.h"
#include "model/checksums.h"
#include "os/clock.h"

/* All that add_facts points to. */
struct newcomer {
	struct device device;
	struct super peer;
	struct bitmap_header bitmap;
	struct add_facts facts;
};

static void newcomer_free(struct newcomer *newcomer)
{
	device_free(&newcomer->device);
}

/* Without its integrity header, a former member looks like a disk full of somebody's data. */
static void ignore_lost_header(struct device *device, const struct uuid *array)
{
	if (list_any(content, &device->contents, !streq(content->type, CONTENT_INTEGRITY)) ||
	    !probe_lost_header(&device->disk, array))
		return;
	list_clear(&device->contents);
	device->has_unknown_data = false;
}

static int gather_newcomer(struct array *array, const char *path, struct newcomer *newcomer,
			   struct error *err)
{
	TRY(array_check_changeable(array, err));
	if (array->metadata == METADATA_NONE)
		return error_refuse(err, "unsupported",
				    "%s has no superblocks, so a new member cannot be given one",
				    array->device);
	TRY(gather_device(path, PROBE_SAMPLES, &newcomer->device, err));
	if (array_checksums(array))
		ignore_lost_header(&newcomer->device, &array->uuid);
	TRY(md_read_numbers(array, err));
	/* An array that has lost too much is refused by the planner, in better words than these. */
	if (gather_peer(array, &newcomer->peer, &newcomer->bitmap, err) < 0 &&
	    array_redundancy(array, NULL) >= 0 && !array->broken)
		return -EIO;
	newcomer->facts = (struct add_facts){
		.array = array,
		.peer = &newcomer->peer,
		.bitmap = newcomer->bitmap.version ? &newcomer->bitmap : NULL,
		.device = &newcomer->device,
	};
	return random_fill(&newcomer->facts.random, sizeof(newcomer->facts.random), err);
}

/* After a replacement the old disk is no member, and the same command has nothing left to do. */
static bool has_taken_over(const struct array *array, const char *path, struct error *err)
{
	const struct member *member = NULL;

	if (!code_is(err->code, CODE_NO_SUCH_MEMBER) || gather_member(array, path, &member, IGNORED) < 0 ||
	    !member || !member_carries_data(member))
		return false;
	*err = (struct error){ 0 };
	return true;
}

/* With old NULL it is an add. */
static int bring_in(struct context *context, const char *word, const char *old, const char *path,
		    const struct add_options *options, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(newcomer_free) struct newcomer newcomer = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct member *leaving = NULL;

	TRY(gather_array(word, &array, err));
	if (array.metadata == METADATA_EXTERNAL)
		return container_bring_in(context, &array, old, path, options, err);
	if (old && gather_member(&array, old, &leaving, err) < 0 &&
	    !(path && has_taken_over(&array, path, err)))
		return -EPERM;
	/* A slot that the new disk has already needs no replacement. */
	if (leaving && path && after_prefix(old, "slot:") && member_carries_data(leaving) &&
	    streq(leaving->disk.path, path))
		leaving = NULL;
	if (!path) {
		TRY(plan_replace_by_spare(&array, leaving, &plan, err));
		return context_run(context, &plan, err);
	}
	TRY(gather_newcomer(&array, path, &newcomer, err));
	TRY(old ? plan_replace(leaving, options, &newcomer.facts, &plan, err)
		: plan_add_member(options, &newcomer.facts, &plan, err));
	return context_run(context, &plan, err);
}

int op_replace(struct context *context, const char *array, const char *old, const char *path,
	       const struct add_options *options, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	struct add_options afresh = *options;

	TRY(lock_scope_begin(context, &scope, err));

	const int result = REPLANNING(bring_in(context, array, old, path, options, err));

	if (result >= 0 || options->mode != ADD_ANY || !code_is(err->code, CODE_RE_ADD_REFUSED))
		return result;
	/* The kernel's bitmap can be ahead of the one on disk. */
	context_notice(context, "full-rebuild", NULL,
		       "It has been out too long, or its metadata is damaged, so it is rebuilt in full.");
	afresh.mode = ADD_SPARE;
	*err = (struct error){ 0 };
	return REPLANNING(bring_in(context, array, NULL, path, &afresh, err));
}

int op_add(struct context *context, const char *array, const char *path, const struct add_options *options,
	   struct error *err)
{
	return op_replace(context, array, NULL, path, options, err);
}

typedef int member_planner(const struct array *array, const struct member *member, struct plan *plan,
			   struct error *err);

static int change_member(struct context *context, const char *word, const char *which,
			 member_planner *planner, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(array_free) struct array array = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct member *member = NULL;

	TRY(lock_scope_begin(context, &scope, err));
	TRY(gather_array(word, &array, err));
	if (array.metadata == METADATA_EXTERNAL)
		return (planner == plan_fail ? container_fail : container_remove)(context, &array, which,
										  err);
	/* A disk that has been removed is no member. */
	if (gather_member(&array, which, &member, err) < 0 &&
	    (planner != plan_remove || !code_is(err->code, CODE_NO_SUCH_MEMBER) ||
	     gather_disk(which, &(struct disk){ 0 }, IGNORED) < 0))
		return -EPERM;
	*err = (struct error){ 0 };
	TRY(planner(&array, member, &plan, err));
	return context_run(context, &plan, err);
}

int op_fail(struct context *context, const char *array, const char *member, struct error *err)
{
	return REPLANNING(change_member(context, array, member, plan_fail, err));
}

int op_remove(struct context *context, const char *array, const char *member, struct error *err)
{
	return REPLANNING(change_member(context, array, member, plan_remove, err));
}
