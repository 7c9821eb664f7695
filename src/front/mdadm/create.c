/* --create and --build. Past the parser, every failure but a wrong path exits 1. */
#include "mdadm/session.h"
#include "mdadm/words.h"

#include "base/units.h"
#include "compat/op.h"
#include "config/mdadm_conf.h"
#include "create/op.h"
#include "sharing/op.h"

struct creation {
	struct create_request request;
	struct strbuf target;
	string_list paths; /* those that had an offset cut off */
};

static void creation_free(struct creation *creation)
{
	list_clear(&creation->request.members);
	strings_free(&creation->paths);
}

static int check_counts(const struct invocation *call, const struct create_request *request,
			struct error *err)
{
	const size_t given = call->operands.count - 1,
		     wanted = (size_t)call->raid_devices + call->spare_devices;

	if (call->raid_devices == 0)
		return error_usage(err, "no raid-devices specified.");
	if (call->level == LEVEL_UNKNOWN && !request->is_container)
		return error_usage(err, "a RAID level is needed to %s an array.", mode_name(call->mode));
	if (given > wanted)
		return error_usage(err, "You have listed more devices (%zu) than are in the array(%zu)!",
				   given, wanted);
	/* A container stands for its disks. */
	if (given < wanted && !(given == 1 && create_names_container(request)))
		return error_usage(err, "You haven't given enough devices (real or missing) to %s this array",
				   mode_name(call->mode));
	return 0;
}

static int split_offset(struct creation *creation, struct new_member *member, struct error *err)
{
	const char *colon = strrchr(member->path, ':');
	uint64_t bytes;

	if (!colon || !size_parse(colon + 1, KIB, &bytes) || bytes == 0 || bytes % SECTOR_BYTES != 0)
		return error_usage(err, "Missing or invalid data-offset on %s", member->path);
	member->path = *list_add(&creation->paths) = xstrndup(member->path, (size_t)(colon - member->path));
	member->data_offset = SECTORS(bytes);
	return 0;
}

static int list_members(const struct invocation *call, struct creation *creation, struct error *err)
{
	for (size_t i = 1; i < call->operands.count; i++) {
		const struct operand *operand = &call->operands.items[i];
		const bool has_slot = i <= call->raid_devices;

		if (strcasecmp(operand->word, "missing") == 0) {
			if (has_slot)
				list_add(&creation->request.members)->role = NEW_MISSING;
			continue;
		}

		struct new_member *member = list_add(&creation->request.members);

		*member = (struct new_member){
			.path = operand->word,
			.role = has_slot ? NEW_ACTIVE : NEW_SPARE,
			.write_mostly = operand->write_mostly == TOGGLE_ON,
			.failfast = operand->failfast == TOGGLE_ON,
		};
		if (call->data_offset == OFFSET_VARIABLE)
			TRY(split_offset(creation, member, err));
	}
	if (call->journal)
		*list_add(&creation->request.members) =
			(struct new_member){ .path = call->journal, .role = NEW_JOURNAL };
	return 0;
}

static int choose_consistency(struct session *session, struct create_request *request, struct error *err)
{
	const struct invocation *call = session->call;
	const bool is_clustered = call->bitmap && streq(call->bitmap, "clustered");
	const bool is_lockless = call->bitmap && streq(call->bitmap, "lockless");
	const bool is_internal =
		is_lockless || is_clustered || (call->bitmap && streq(call->bitmap, "internal"));
	const bool is_none = call->bitmap && streq(call->bitmap, "none");

	if (call->bitmap && !is_none && (!is_internal || call->mode == MODE_BUILD))
		return with_hint(error_refuse(err, "unsupported",
					      "mdkeep does not make this kind of bitmap: %s", call->bitmap),
				 err, "Use --create with --bitmap=internal, which every kernel reads.");
	if (call->has_consistency &&
	    (is_internal ? call->consistency != CONSISTENCY_BITMAP : call->consistency == CONSISTENCY_BITMAP))
		return error_usage(err,
				   "--bitmap=internal and consistency policy bitmap go only with each other");
	request->has_consistency = call->has_consistency || is_internal || (is_none && !call->journal);
	request->consistency = call->has_consistency ? call->consistency
			       : is_internal         ? CONSISTENCY_BITMAP
						     : CONSISTENCY_RESYNC;
	request->bitmap = (struct bitmap_request){ .chunk_bytes = (uint32_t)call->bitmap_chunk_bytes,
						   .delay_seconds = call->delay,
						   .write_behind = call->write_behind,
						   .is_lockless = is_lockless,
						   .nodes = call->nodes };
	if (is_clustered)
		return cluster_complete_request(&session->context, call->home_cluster, &request->bitmap, err);
	return call->nodes ? error_usage(err, "--nodes argument only compatible with --bitmap=clustered") : 0;
}

static int read_request(struct session *session, struct creation *creation, struct error *err)
{
	const struct invocation *call = session->call;
	const struct conf_create *defaults = &context_conf(&session->context)->create;
	struct create_request *request = &creation->request;

	creation->target = target_path(call->operands.items[0].word);
	*request = (struct create_request){
		.format = call->format,
		.is_container = call->is_container || (call->format && call->level == LEVEL_UNKNOWN),
		.slots = call->raid_devices,
		.target = creation->target.text,
		.name = call->name,
		.level = call->level,
		.has_layout = call->layout != NULL,
		.chunk_bytes = call->chunk_bytes,
		.version = call->metadata          ? call->super_version
			   : defaults->has_version ? defaults->version
						   : SUPER_1_2,
		.used_sectors = call->size_sectors == SECTORS_MAX ? 0 : call->size_sectors,
		.data_offset = call->data_offset >= OFFSET_VARIABLE ? 0 : call->data_offset,
		.logical_block_bytes = call->logical_block_bytes,
		.uuid = call->uuid,
		.no_bad_block_log = defaults->no_bad_block_log,
		.named_node = defaults->names,
		.assume_clean = call->assume_clean || call->write_zeroes,
		.write_zeroes = call->write_zeroes,
		.read_only = call->read_only,
		.geometry = GEOMETRY_MDADM,
		.is_lenient = true,
		.is_bare = true,
		.rebuild_last = !call->force,
		.overwrite = { .allow_overwrite = true, .keep_data_signatures = true },
	};
	TRY(list_members(call, creation, err));
	TRY(check_counts(call, request, err));
	request->is_firmware = call->mode == MODE_CREATE && (!call->metadata || call->format) &&
			       create_is_firmware(request, true);
	if (request->is_container && !call->format)
		return error_usage(err, "a container needs --metadata=imsm or --metadata=ddf");
	if (call->layout)
		TRY(layout_parse(call->level, call->layout, &request->layout, err));
	if (call->chunk_bytes != 0 && call->mode == MODE_CREATE && !level_is_striped(call->level) &&
	    call->level != LEVEL_LINEAR)
		return error_usage(err, "specifying chunk size is forbidden for this level");
	return choose_consistency(session, request, err);
}

/* Whether the plan has one of the things that make mdadm 4.2 ask before it goes on. */
static bool raises_doubts(const struct session *session, const struct create_request *request,
			  const struct plan *plan)
{
	bool has_doubts = false;

	list_each (warning, &plan->warnings) {
		const char *held = after_prefix(warning->code, "holds-");

		if (held && (streq(held, "dos") || streq(held, "gpt") || streq(held, "PMBR")))
			has_doubts |= !create_keeps_partitions(request, plan);
		else
			has_doubts |=
				held ? !streq(held, "data") : code_is(warning->code, CODE_UNEQUAL_SIZES);
		if (held || code_is(warning->code, CODE_UNEQUAL_SIZES))
			inform(session, "%s", warning->message);
	}
	return has_doubts;
}

static int confirm(struct session *session, const struct create_request *request, struct error *err)
{
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(create_prepare(&session->context, request, &plan, err));

	bool has_doubts = raises_doubts(session, request, &plan);

	if (request->level == LEVEL_RAID1 && !session->call->metadata && !request->is_firmware &&
	    request->version > SUPER_1_0) {
		inform(session,
		       "Note: this array has metadata at the start and may not be suitable as a boot device. "
		       "If your boot loader does not read md 1.x, use --metadata=1.0 or 0.90.");
		has_doubts = true;
	}
	if (has_doubts && !ask_yes_no("Continue creating array? "))
		return error_refuse(err, "declined", "create aborted.");
	return 0;
}

/* confirm() has told of these, or with --run nobody has. */
static void show_other_warnings(struct ui *ui, const struct plan *plan)
{
	const struct session *session = session_of(ui);

	list_each (warning, &plan->warnings) {
		if (after_prefix(warning->code, "holds-") || code_is(warning->code, CODE_UNEQUAL_SIZES)
			    ? session->call->run
			    : code_is(warning->code, CODE_MIXED_BLOCKS))
			inform(session, "%s", warning->message);
	}
	inform_verbosely(session, "%s", plan->title.text);
}

static int create(struct session *session, struct error *err)
{
	AUTO(creation_free) struct creation creation = { 0 };
	AUTO(array_free) struct array array = { 0 };

	TRY(read_request(session, &creation, err));
	if (!session->call->run)
		TRY(confirm(session, &creation.request, err));
	session->ui.show_plan = show_other_warnings;
	TRY(op_create(&session->context, &creation.request, &array, err));
	if (!session->call->metadata && !context_conf(&session->context)->create.has_version &&
	    !creation.request.is_firmware)
		announce(session, "Defaulting to version %s metadata",
			 super_version_name(creation.request.version));
	if (array_is_volume(&array))
		announce(session, "Creating array inside %s container /dev/%s", array.external.format,
			 array.external.container);
	if (array_is_container(&array))
		inform(session, "container %s prepared.", array_path(&array));
	else
		announce(session, "array %s started.", array_path(&array));
	return 0;
}

static int build(struct session *session, struct error *err)
{
	AUTO(creation_free) struct creation creation = { 0 };

	TRY(read_request(session, &creation, err));
	TRY(op_build(&session->context, &creation.request, err));
	inform(session, "array %s built and started.", creation.request.target);
	return 0;
}

static int status_of(int result, const struct error *err)
{
	if (result >= 0)
		return EXIT_SUCCESS;
	report_error(err);
	return code_is(err->code, CODE_NO_SUCH_DEVICE) ? EXIT_USAGE : EXIT_FAILURE;
}

int compat_create(struct session *session)
{
	struct error err = { 0 };

	return status_of(create(session, &err), &err);
}

int compat_build(struct session *session)
{
	struct error err = { 0 };

	return status_of(build(session, &err), &err);
}
