#include "create/plan.h"

#include "base/units.h"
#include "create/plan_draft.h"
#include "format/super090_table.h"
#include "model/checksums.h"
#include "plan/cluster_check.h"
#include "plan/metadata.h"

#include <sys/sysmacros.h>

/* Members in slots are numbered by slot, and the rest follow, with the one to be rebuilt last. */
static void assign_roles(struct draft *draft, struct super *common)
{
	const bool rebuilds_from_spare = draft->shape.level != LEVEL_RAID6 || common->version == SUPER_0_90 ||
					 draft->request->geometry == GEOMETRY_MDADM;
	uint32_t next = draft->shape.disks;

	list_each (new_slot, &draft->new_slots) {
		const bool is_rebuilt = new_slot->slot != NO_SLOT && new_slot->slot == draft->rebuilt_slot;
		uint16_t role = new_slot->member->role == NEW_JOURNAL ? ROLE_JOURNAL : ROLE_SPARE;

		if (is_rebuilt && rebuilds_from_spare) {
			new_slot->super.number = (uint32_t)draft->request->members.count;
		} else if (new_slot->slot == NO_SLOT) {
			new_slot->super.number = next++;
		} else {
			new_slot->super.number = (uint32_t)new_slot->slot;
			role = (uint16_t)new_slot->slot;
			new_slot->super.features |= is_rebuilt ? FEATURE_RECOVERY : 0;
		}
		super_set_role(common, new_slot->super.number, role);
	}
}

static struct super common_super(struct draft *draft, const struct create_facts *facts,
				 const struct plan *plan, const char *name)
{
	const struct create_request *request = draft->request;
	const bool degraded_parity =
		level_has_parity(request->level) && (draft->missing || draft->rebuilt_slot != NO_SLOT);
	const bool is_clean = request->assume_clean || degraded_parity || !level_is_redundant(request->level);
	struct super super = {
		.version = request->version,
		.uuid = plan->ref.uuid,
		.is_shared = request->is_shared,
		.created = facts->now,
		.updated = facts->now,
		/* With no events, Linux 6.19 stamps in a block size that older kernels refuse. */
		.events = 1,
		.resync_offset = is_clean ? RESYNC_DONE : 0,
		.used_sectors = level_is_redundant(request->level) || request->used_sectors ||
						request->level < LEVEL_LINEAR
					? draft->used_sectors
					: 0,
		.shape = draft->shape,
		.new_shape = draft->shape,
		.logical_block_bytes = request->logical_block_bytes,
	};

	if (request->version == SUPER_0_90)
		parse_u32(plan->ref.node + 2, &super.preferred_minor);
	else
		STRING_SET(super.name, name_for_super(facts->names->host, name).text);
	if (request->level == LEVEL_RAID0 && draft->shape.layout)
		super.features |= FEATURE_RAID0_LAYOUT;
	if (request->bitmap.nodes)
		super.features |= FEATURE_CLUSTERED;
	if (draft->consistency == CONSISTENCY_JOURNAL)
		super.features |= FEATURE_JOURNAL;
	super_set_role(&super,
		       request->version == SUPER_0_90 ? draft->shape.disks - 1 : MAX(127, draft->shape.disks),
		       ROLE_SPARE);
	assign_roles(draft, &super);
	return super;
}

/* The array's fields from common, and the member's own as they were placed. */
static struct super member_super(const struct super *common, const struct new_slot *new_slot,
				 const struct uuid *uuid)
{
	const struct super *placed = &new_slot->super;
	struct super super = *common;

	super.features |= placed->features;
	super.number = placed->number;
	super.device_uuid = common->version == SUPER_0_90 ? (struct uuid){ 0 } : *uuid;
	super.super_offset = placed->super_offset;
	super.data_offset = super.new_data_offset = placed->data_offset;
	super.data_sectors = placed->data_sectors;
	super.bitmap_offset = placed->bitmap_offset;
	super.bad_log_offset = placed->bad_log_offset;
	super.bad_log_sectors = placed->bad_log_sectors;
	super.ppl_offset = placed->ppl_offset;
	super.ppl_sectors = placed->ppl_sectors;
	super.write_mostly = new_slot->member->write_mostly;
	super.failfast = new_slot->member->failfast;
	return super;
}

/* For whoever has to piece the array together by hand. The kernel never rewrites these in a raid0. */
static void note_devices(struct draft *draft)
{
	list_each (new_slot, &draft->new_slots)
		list_each (other, &draft->new_slots)
			super090_note_device(&new_slot->super, other->super.number,
					     major(other->device->disk.number),
					     minor(other->device->disk.number));
}

/* Every member carries the same bitmap, so it must fit the one with the least room. */
static int design_bitmap(const struct draft *draft, struct bitmap_header *bitmap, struct error *err)
{
	const struct super *tightest = &draft->new_slots.items[0].super;

	list_each (new_slot, &draft->new_slots)
		if (bitmap_room(&new_slot->super) < bitmap_room(tightest))
			tightest = &new_slot->super;
	TRY(bitmap_design(tightest, &draft->bitmap, bitmap, err));
	bitmap_mark_new(bitmap, draft->request->assume_clean);
	return 0;
}

static void zero_data(const struct new_slot *new_slot, unsigned flags, struct plan *plan)
{
	const struct super *super = &new_slot->super;
	struct step *step = plan_write(plan, new_slot->device, BYTES(super->data_offset), NULL,
				       (size_t)BYTES(super->used_sectors ?: super->data_sectors));

	step->flags = WRITE_ZEROS_UNSAVED | flags;
	step_describe(step, "Zero the data area of %s, for good", disk_label(&new_slot->device->disk).text);
}

static int add_steps(struct draft *draft, struct plan *plan, struct error *err)
{
	const struct create_request *request = draft->request;
	const bool has_bitmap = draft->consistency == CONSISTENCY_BITMAP;
	struct bitmap_header bitmap;

	if (has_bitmap)
		TRY(design_bitmap(draft, &bitmap, err));
	/* These come first, so that a disk that gives up leaves nothing to take back. */
	list_each (new_slot, &draft->new_slots)
		if (request->may_zero && new_slot->slot != NO_SLOT)
			zero_data(new_slot, WRITE_ZEROS_QUICKLY, plan);
	list_each (new_slot, &draft->new_slots) {
		contents_erase(plan, new_slot->device, &request->overwrite, &new_slot->super);
		if (request->write_zeroes)
			zero_data(new_slot, 0, plan);

		const size_t first = plan->steps.count;

		plan_write_metadata(plan, new_slot->device, &new_slot->super, has_bitmap ? &bitmap : NULL,
				    !request->assume_clean);
		/* It is a spare only until the kernel begins the first sync. */
		if (new_slot->slot != NO_SLOT && new_slot->slot == draft->rebuilt_slot)
			step_describe(&plan->steps.items[first],
				      "Write md %s metadata to %s, to fill slot %d",
				      super_version_name(new_slot->super.version),
				      disk_label(&new_slot->device->disk).text, new_slot->slot);
	}
	plan_add(plan, STEP_PREPARE);
	/* The kernel rebuilds onto the spare that it was given last. */
	for (int late = 0; late <= 1; late++)
		list_each (new_slot, &draft->new_slots)
			if (late == (new_slot->slot != NO_SLOT && new_slot->slot == draft->rebuilt_slot))
				plan_attach(plan, new_slot->device, 0);
	if (has_bitmap && bitmap_is_lockless(&bitmap))
		plan_choose_lockless(plan);
	plan_start(plan, request->read_only ? START_READ_ONLY : START_WRITABLE);
	return 0;
}

void create_note_chunk(const struct shape *shape, struct plan *plan)
{
	const struct strbuf layout = layout_name(shape->level, shape->layout);

	if (level_is_striped(shape->level))
		finding_add(&plan->notes, "shape", NULL, "Chunk %s%s%s.",
			    size_text(BYTES(shape->chunk_sectors)).text, layout.text[0] ? ", layout " : "",
			    layout.text);
}

void create_warn_of_missing(const char *name, uint32_t missing, struct plan *plan)
{
	if (missing)
		finding_add(&plan->warnings, code_name(CODE_MISSING),
			    strbuf("mdkeep add %s NEW-DISK", shell_word(name).text).text,
			    "It starts degraded, with %" PRIu32 " slot%s empty.", missing, plural(missing));
}

void create_warn_of_assumed_parity(struct plan *plan)
{
	finding_add(
		&plan->warnings, code_name(CODE_ASSUME_CLEAN), NULL,
		"Unless the disks are all zeros, the parity is wrong, and a rebuild will give wrong data.");
}

static void describe(const struct draft *draft, const char *name, struct plan *plan)
{
	const struct shape *shape = &draft->shape;
	uint64_t sectors = 0;

	list_each (new_slot, &draft->new_slots)
		sectors += round_down(new_slot->super.data_sectors, shape->chunk_sectors ?: 1);
	if (shape->level != LEVEL_RAID0 && shape->level != LEVEL_LINEAR)
		sectors = shape_array_sectors(shape, draft->used_sectors);
	plan_begin(plan, "create", "Create %s array %s: %s on %" PRIu32 " members", level_name(shape->level),
		   printable(name).text, size_text(BYTES(sectors)).text, shape->disks);
	create_note_chunk(shape, plan);
	if (!draft->request->is_bare)
		add_alignment_notices(
			shape, plan->ref.link[0] ? plan->ref.link : strbuf("/dev/%s", plan->ref.node).text,
			&plan->notes);
	if (draft->consistency == CONSISTENCY_PPL && !draft->request->is_bare)
		finding_add(&plan->notes, "ppl", NULL,
			    "A partial parity log closes the write hole, except during a grow. Small writes "
			    "are slower, and with no bitmap a disk that returns is rebuilt whole. For a "
			    "bitmap instead: --consistency bitmap.");
	if (draft->request->checksums)
		finding_add(&plan->notes, "checksums", NULL,
			    "Its checksums are computed while it is in use. Boot loaders cannot read it, and "
			    "mdadm only after integritysetup open.");
	if (draft->request->is_shared)
		finding_add(&plan->notes, "shared", NULL, SHARED_NOTE);
	create_warn_of_missing(name, draft->missing, plan);
	if (draft->request->may_zero)
		finding_add(&plan->notes, "zeroed", NULL,
			    "The disks are blank and zero themselves, so it needs no first sync.");
	else if (draft->request->assume_clean && level_has_parity(shape->level))
		create_warn_of_assumed_parity(plan);
}

static int choose_identity(const struct create_request *request, const struct create_facts *facts,
			   struct name_request *wanted_name, struct plan *plan, struct error *err)
{
	struct array_ref *ref = &plan->ref;

	TRY(name_request_parse(request->target, wanted_name, err));
	name_request_prefer(wanted_name, request->name ?: "");
	if (request->named_node && !wanted_name->node[0] &&
	    !STRING_SET(wanted_name->node, strbuf("md_%s", wanted_name->name).text))
		wanted_name->node[0] = '\0';
	ref->version = request->version;
	ref->level = request->level;
	ref->has_owner = request->is_shared;
	ref->is_clustered = request->bitmap.nodes;
	ref->uuid = uuid_is_null(&request->uuid) ? facts->random[request->members.count] : request->uuid;
	if (request->version == SUPER_0_90 && uuid_is_null(&request->uuid) && facts->names->host)
		super_uuid_set_host(&ref->uuid, facts->names->host);
	list_each (array, facts->names->arrays)
		if (uuid_equal(&array->uuid, &ref->uuid))
			return error_refuse(err, "uuid-taken", "%s already has the UUID %s", array->device,
					    uuid_text(&array->uuid).text);
	return name_choose(facts->names, wanted_name, true, plan, err);
}

/* A small member, or a small data offset, has room for a bitmap only. */
static bool ppl_fits(const struct create_request *request, const struct create_facts *facts)
{
	AUTO(draft_free) struct draft draft = { .request = request, .prefers_ppl = true };
	AUTO(plan_free) struct plan unused = { 0 };

	return facts->kernel_has_ppl && request->geometry != GEOMETRY_MDADM &&
	       draft_shape(&draft, facts->devices, IGNORED) == 0 &&
	       draft_place(&draft, &unused, IGNORED) == 0;
}

static int check_checksums(const struct create_request *request, const struct create_facts *facts,
			   struct error *err)
{
	if (!request->checksums)
		return 0;
	if (!level_is_redundant(request->level))
		return error_usage(err, "%s has no second copy to repair from, so it cannot have checksums",
				   level_name(request->level));
	if (request->version != SUPER_1_2)
		return with_hint(
			error_usage(err, "checksums need metadata 1.2"), err,
			"The older kinds serve boot loaders and firmware, which cannot read a member with "
			"checksums.");
	return facts->is_for_boot ? refuse_checksums_on_boot(request->target, err) : 0;
}

/*
 * Zeros are good parity and good copies. Whoever gives up contents, or leaves a slot empty, may want data
 * kept.
 */
static bool zeroing_suits(const struct create_request *request, const device_list *devices)
{
	const struct device *device = devices->items;

	if (!request->may_zero || !level_is_redundant(request->level) || request->assume_clean ||
	    request->checksums || request->bitmap.is_lockless || request->overwrite.wipe ||
	    request->overwrite.destroy.count)
		return false;
	list_each (member, &request->members) {
		if (member->role == NEW_MISSING || device->contents.count || device->has_unknown_data ||
		    (member->role == NEW_ACTIVE && !device->zeroes_itself))
			return false;
		device++;
	}
	return true;
}

static int plan_settled(const struct create_request *request, const struct create_facts *facts,
			struct plan *plan, struct error *err)
{
	AUTO(draft_free) struct draft draft = { .request = request, .prefers_ppl = ppl_fits(request, facts) };
	struct name_request wanted_name;

	if (request->bitmap.is_lockless && !facts->kernel_has_lockless_bitmap)
		return with_hint(
			error_refuse(err, code_name(CODE_KERNEL_TOO_OLD),
				     "this kernel cannot run an array with a lockless bitmap"),
			err,
			"That takes Linux 6.18 or later, built with MD_LLBITMAP. Use --bitmap internal.");
	if (request->is_shared && request->version != SUPER_1_2)
		return error_usage(
			err, "a shared array needs metadata 1.2, which leaves a block for the heartbeat");
	if (request->bitmap.nodes && (request->checksums || request->bitmap.is_lockless))
		return error_usage(err, "a clustered array can have neither checksums nor a lockless bitmap");
	TRY(check_checksums(request, facts, err));
	TRY(draft_shape(&draft, facts->devices, err));
	TRY(choose_identity(request, facts, &wanted_name, plan, err));

	const char *name = request->name ?: wanted_name.name;

	if (strlen(name) > SUPER_NAME_BYTES)
		return error_usage(err, "the name %s is longer than %d bytes", shell_word(name).text,
				   SUPER_NAME_BYTES);
	if (!request->is_lenient)
		TRY(name_check_new(name, err));
	TRY(contents_check(facts->devices->items, facts->devices->count, &request->overwrite, NULL, err));
	TRY(draft_place(&draft, plan, err));

	const struct super common = common_super(&draft, facts, plan, name);

	list_each (new_slot, &draft.new_slots)
		new_slot->super =
			member_super(&common, new_slot, &facts->random[new_slot - draft.new_slots.items]);
	list_each (new_slot, &draft.new_slots)
		if (request->bitmap.nodes)
			TRY(check_can_cluster(&new_slot->super, request->bitmap.nodes, err));
	if (request->version == SUPER_0_90)
		note_devices(&draft);
	TRY(add_steps(&draft, plan, err));
	describe(&draft, wanted_name.name, plan);
	return 0;
}

int plan_create(const struct create_request *request, const struct create_facts *facts, struct plan *plan,
		struct error *err)
{
	struct create_request settled = *request;

	settled.may_zero = zeroing_suits(request, facts->devices);
	settled.assume_clean |= settled.may_zero;
	return plan_settled(&settled, facts, plan, err);
}

bool request_fits(const struct create_request *request, uint32_t groups, const struct array *array)
{
	const struct shape *shape = &array->shape;
	const uint32_t slots = list_sum(uint32_t, member, &request->members, member->role <= NEW_MISSING);
	const uint64_t unit = MAX(shape->chunk_sectors, SECTORS(64 * KIB));
	const bool has_metadata =
		request->is_firmware
			? array_is_volume(array) &&
				  (!request->format || streq(request->format, array->external.format))
			: array->metadata == METADATA_NATIVE && array->version == request->version;

	return has_metadata && shape->level == request->level &&
	       (shape->disks * groups == slots || (request->is_firmware && slots == 1)) &&
	       array_checksums(array) == request->checksums && array_has_owner(array) == request->is_shared &&
	       (array->sharing.kind == SHARING_CLUSTERED) == (request->bitmap.nodes != 0) &&
	       (!request->has_layout || request->layout == shape->layout) &&
	       (!request->chunk_bytes || request->chunk_bytes == BYTES(shape->chunk_sectors)) &&
	       (!request->has_consistency || request->consistency == array->consistency) &&
	       (!request->used_sectors || request->used_sectors / unit == array->used_sectors / unit) &&
	       (!request->data_offset || request->data_offset == array->members.items[0].data_offset);
}

void plan_create_nothing(const struct array *array, struct plan *plan)
{
	plan_about(plan, array);
	plan_begin(plan, "create", "%s exists already, on those devices; its data is kept",
		   printable(array->name).text);
}
