#include "member/plan.h"

#include "base/units.h"
#include "model/bad_blocks.h"
#include "model/checksums.h"
#include "model/member_set.h"
#include "model/replacement.h"
#include "plan/metadata.h"

static int check_can_rebuild(const struct array *array, bool may_be_read_only, struct error *err)
{
	const struct strbuf name = printable(array->name);

	TRY(array_check_running(array, err));
	if (!level_is_redundant(array->shape.level) && array->shape.level != LEVEL_MULTIPATH)
		return with_hint(
			error_refuse(err, "no-redundancy", "%s is %s, which has no spares and cannot rebuild",
				     name.text, level_name(array->shape.level)),
			err, "To make it larger: mdkeep grow %s --add DEVICE", array_word(array).text);
	if (array->broken || array_redundancy(array, NULL) < 0)
		return with_hint(error_refuse(err, code_name(CODE_ARRAY_FAILED),
					      "%s has lost too many members to rebuild, and adding a dropout "
					      "would erase what may be the only copy",
					      name.text),
				 err,
				 "Stop it, and see what can be saved: mdkeep stop %s && mdkeep assemble %s",
				 array_word(array).text, uuid_text(&array->uuid).text);
	if (array->state == ARRAY_READ_ONLY && !may_be_read_only)
		return refuse_read_only(array, err);
	return 0;
}

int array_check_takes_disk(const struct array *array, struct error *err)
{
	return check_can_rebuild(array, false, err);
}

static int check_can_take_member(const struct add_facts *facts, const struct add_options *options,
				 struct error *err)
{
	TRY(array_check_changeable(facts->array, err));
	return check_can_rebuild(facts->array, options->mode == ADD_JOURNAL, err);
}

static int check_block_size(const struct add_facts *facts, struct plan *plan, struct error *err)
{
	const struct disk *disk = &facts->device->disk;
	const uint32_t now = facts->array->block_bytes;

	if (disk->block_bytes > now)
		return with_hint(error_refuse(err, code_name(CODE_MIXED_BLOCKS),
					      "%s has %" PRIu32
					      "-byte blocks, and would raise the array's from %" PRIu32
					      " under whatever is on it",
					      disk_label(disk).text, disk->block_bytes, now),
				 err, "Use a disk with %" PRIu32 "-byte logical blocks.", now);
	if (disk->block_bytes < now)
		finding_add(&plan->warnings, code_name(CODE_MIXED_BLOCKS), NULL,
			    "%s has %" PRIu32
			    "-byte blocks. If the array ever starts on such disks alone, its own %" PRIu32
			    " shrink to that, and a partition table on it will not be found.",
			    disk_label(disk).text, disk->block_bytes, now);
	return 0;
}

/* A disk that was unplugged and came back under a new name can still be attached under the old one. */
static const struct member *former_self(const struct add_facts *facts)
{
	const struct found_super *former = device_super(facts->device, &facts->array->uuid);

	return list_find(member, &facts->array->members,
			 former && member->disk.gone && member->last_slot == super_role(&former->super) &&
				 (member->number < 0 || member->number == (int)former->super.number));
}

static bool number_is_attached(const struct array *array, const struct disk *newcomer, uint32_t number)
{
	return list_any(member, &array->members,
			member->number == (int)number && !disk_same(&member->disk, newcomer));
}

static bool slot_is_taken(const struct array *array, int slot)
{
	return list_any(member, &array->members, member->slot == slot && member->state != MEMBER_FAULTY);
}

/* Why a former member cannot go back into its slot with only what changed since; NULL if it can. */
static const char *re_add_obstacle(const struct add_facts *facts, const struct found_super *found)
{
	const struct super *super = &found->super, *peer = facts->peer;
	const uint16_t role = super_role(super);

	if (found->verdict != SUPER_SOUND)
		return found->why.text;
	if (role >= array_slots(facts->array))
		return "it held no slot";
	if (super_has_diverged(super, peer))
		return "it has diverged from the array";
	if (former_self(facts)
		    ? array_slot_holder(facts->array, role) != NULL
		    : slot_is_taken(facts->array, role) ||
			      number_is_attached(facts->array, &facts->device->disk, super->number))
		return "another disk has taken its place";
	if (super->version != peer->version || !shape_equal(&super->shape, &peer->shape) ||
	    super->used_sectors != peer->used_sectors ||
	    ((super->features | peer->features) & FEATURE_RESHAPE))
		return "the array has changed shape since";
	if (facts->array->sharing.kind == SHARING_CLUSTERED)
		return "this node's bitmap does not tell what the other nodes wrote since";
	if ((super->features & FEATURE_BAD_BLOCKS) && array_batches_writes(facts->array))
		return "writes to it have failed, and md did not record them all";
	if (!facts->bitmap)
		return super->events < peer->events ? "the array has no bitmap to tell what changed since"
						    : NULL;
	if (!(super->features & FEATURE_BITMAP) || super->events < facts->bitmap->events_cleared)
		return "the bitmap does not reach back to when it left";
	return NULL;
}

/* A former member may hold writes that the array never saw. */
static int check_nothing_newer(const struct add_facts *facts, const struct add_options *options,
			       const struct super *super, struct plan *plan, struct error *err)
{
	const struct strbuf label = disk_label(&facts->device->disk);
	const bool is_ahead = role_is_slot(super_role(super)) && super->events > facts->peer->events + 1;

	if (!is_ahead && !super_has_diverged(super, facts->peer))
		return 0;
	if (!options->overwrite.wipe && !options->overwrite.destroy.count &&
	    !options->overwrite.allow_overwrite)
		return with_hint(
			error_refuse(err, code_name(CODE_SPLIT),
				     "%s has diverged from %s, and may hold writes that the array lacks",
				     label.text, printable(facts->array->name).text),
			err,
			"Look at it first, with the array stopped: mdkeep assemble %s --degraded --read-only "
			"%s\n"
			"To give up what it holds, run this again with --wipe.",
			uuid_text(&super->uuid).text, shell_word(facts->device->disk.path).text);
	finding_add(&plan->warnings, code_name(CODE_SPLIT), NULL,
		    "%s has diverged from the array. What was written to it then is lost.", label.text);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

static unsigned member_flags(const struct add_options *options, const struct super *former)
{
	const bool write_mostly = options->write_mostly == TOGGLE_KEEP ? former && former->write_mostly
								       : options->write_mostly == TOGGLE_ON;
	const bool failfast = options->failfast == TOGGLE_KEEP ? former && former->failfast
							       : options->failfast == TOGGLE_ON;

	return (write_mostly ? ATTACH_WRITE_MOSTLY : 0U) | (failfast ? ATTACH_FAILFAST : 0U);
}

static void re_add(const struct add_facts *facts, const struct add_options *options,
		   const struct super *former, struct plan *plan)
{
	struct step *step = plan_attach(plan, facts->device, ATTACH_RE_ADD | member_flags(options, former));

	step->slot = super_role(former);
	step_describe(step, "Put %s back into slot %d", disk_label(&facts->device->disk).text, step->slot);
	finding_add(&plan->notes, "re-add", NULL, "Only what changed while it was out is copied.");
}

static int choose_number(const struct add_facts *facts, struct super *super, uint16_t role, struct error *err)
{
	const struct super *peer = facts->peer;

	super->number = array_slots(facts->array);
	while (number_is_attached(facts->array, &facts->device->disk, super->number) ||
	       (super->number < peer->role_count && role_is_slot(peer->roles[super->number])))
		super->number++;
	if (!super_set_role(super, super->number, role))
		return with_hint(error_refuse(err, "too-many-members",
					      "metadata %s has no room for another member",
					      super_version_name(super->version)),
				 err, "Remove a faulty member or a spare first.");
	return 0;
}

static void warn_of_bad_blocks(const struct array *array, struct plan *plan)
{
	list_each (member, &array->members)
		if (member_carries_data(member) && member->bad_blocks.count &&
		    array_redundancy(array, NULL) == 0)
			finding_add(
				&plan->warnings, code_name(CODE_BAD_BLOCKS), NULL,
				"%s has bad blocks. What lies there cannot be rebuilt, and will be marked "
				"bad on the new member too.",
				disk_label(&member->disk).text);
}

static int check_journal_wanted(const struct array *array, struct error *err)
{
	if (!level_has_parity(array->shape.level) || array->version == SUPER_0_90)
		return error_refuse(err, "no-journal",
				    "a journal needs raid4, raid5 or raid6 with metadata 1.x");
	if (array_count(array, MEMBER_JOURNAL) || array->consistency == CONSISTENCY_BITMAP ||
	    array->consistency == CONSISTENCY_PPL)
		return error_refuse(err, "no-journal", "%s already has a %s, which excludes a new journal",
				    printable(array->name).text, consistency_name(array->consistency));
	return 0;
}

/* A hole of another empty slot does no harm: the rebuild writes there, and that takes it off the list. */
static int list_holes(const struct array *array, const struct device *device, struct super *super,
		      struct plan *plan, struct error *err)
{
	AUTO(extents_free) extent_list holes = raid10_holes(array, NO_SLOT, super->data_offset);

	if (!holes.count || !super->bad_log_offset)
		return 0;
	TRY(plan_write_bad_log(plan, device, super, &holes, err));
	super->features |= FEATURE_BAD_BLOCKS;
	step_describe(&plan->steps.items[plan->steps.count - 1], "List on %s what no member can give",
		      disk_label(&device->disk).text);
	return 0;
}

int plan_new_member(const struct add_options *options, const struct add_facts *facts, struct plan *plan,
		    struct error *err)
{
	struct device newcomer = *facts->device;
	const struct device *device = &newcomer;
	const bool is_journal = options->mode == ADD_JOURNAL;
	const enum checksum_mode checksums =
		options->converts ? options->checksums : array_checksums(facts->array);
	const struct found_super *former =
		options->converts ? device_super(device, &facts->array->uuid) : NULL;
	const unsigned flags = member_flags(options, former ? &former->super : NULL);
	struct super peer = *facts->peer, super;
	uint64_t id;

	memcpy(&id, facts->random.bytes, sizeof(id));
	TRY(super_check_understood(&peer, err));
	TRY(device_expect_checksums(&newcomer, is_journal ? CHECKSUMS_NONE : checksums, id, err));
	if (is_journal) {
		TRY(check_journal_wanted(facts->array, err));
		peer.used_sectors = SECTORS(4 * MIB);
	}
	if (geometry_join(&peer, device->disk.sectors, &super, err) < 0)
		return error_prefix(err, "%s", disk_label(&device->disk).text);
	TRY(choose_number(facts, &super, is_journal ? ROLE_JOURNAL : ROLE_SPARE, err));
	super.used_sectors = facts->peer->used_sectors;
	super.is_shared = array_has_owner(facts->array);
	super.features |= is_journal ? FEATURE_JOURNAL : 0;
	super.device_uuid = super.version == SUPER_0_90 ? (struct uuid){ 0 } : facts->random;
	super.write_mostly = flags & ATTACH_WRITE_MOSTLY;
	super.failfast = flags & ATTACH_FAILFAST;
	/* The kernel turns a member that is behind into a spare, whatever its role. */
	super.events = is_journal ? facts->peer->events + 1 : 0;
	contents_erase(plan, device, &options->overwrite, &super);
	TRY(list_holes(facts->array, device, &super, plan, err));
	plan_write_metadata(plan, device, &super, facts->bitmap, true);

	const size_t target = plan_target(plan, device);

	plan->targets.items[target].is_taken_back = array_member_on(facts->array, &device->disk);
	step_describe(plan_attach(plan, device, flags | (is_journal ? ATTACH_JOURNAL : 0)), "Add %s to %s",
		      disk_label(&device->disk).text, printable(array_path(facts->array)).text);
	if (is_journal && facts->array->state == ARRAY_READ_ONLY)
		step_describe(plan_attribute(plan, "array_state", "active"), "Make it writable");
	return 0;
}

int member_check_apart(const struct add_options *options, const struct add_facts *facts,
		       const struct member *old, struct plan *plan, struct error *err)
{
	const struct array *array = facts->array;
	const struct disk *disk = &facts->device->disk, *neighbour = NULL;
	bool has_copy_elsewhere = level_has_parity(array->shape.level);

	list_each (member, &array->members) {
		if (!member_carries_data(member) || member == old)
			continue;
		neighbour = neighbour ?: disks_share_base(&member->disk, disk) ? &member->disk : NULL;
		has_copy_elsewhere |= !disks_share_base(&member->disk, disk);
	}
	if (!neighbour)
		return 0;
	if (options->overwrite.keeps_copies_apart && !has_copy_elsewhere &&
	    !device_super(facts->device, &array->uuid))
		return refuse_same_disk(neighbour, disk, err);
	finding_add(&plan->warnings, code_name(CODE_SAME_DISK), NULL,
		    "%s lies on the same disk as %s, and will fail with it.", printable(disk->path).text,
		    printable(neighbour->path).text);
	return 0;
}

/* Makes every check of the device. A faulty member is judged as it will be once detached. */
static int check_newcomer(const struct add_options *options, const struct add_facts *facts,
			  const struct member *old, struct plan *plan, struct error *err)
{
	const struct found_super *former = device_super(facts->device, &facts->array->uuid);
	struct device device = *facts->device;

	if (array_member_on(facts->array, &device.disk))
		device.holder = (struct strbuf){ 0 };
	TRY(member_check_apart(options, facts, old, plan, err));
	if (options->write_mostly == TOGGLE_ON && facts->array->shape.level != LEVEL_RAID1 &&
	    !options->is_lenient)
		return error_usage(err, "write-mostly applies only to raid1");
	TRY(contents_check(&device, 1, &options->overwrite, &facts->array->uuid, err));
	TRY(check_block_size(facts, plan, err));
	return former ? check_nothing_newer(facts, options, &former->super, plan, err) : 0;
}

/* A write error makes the kernel want a member replaced, and older ones spend a mirror's new disk on that. */
static void keep_for_empty_slot(const struct array *array, struct plan *plan)
{
	if (level_has_parity(array->shape.level) || !array_empty_slots(array))
		return;
	list_each (member, &array->members)
		if (member_carries_data(member) && member->wants_replacement && member->write_error &&
		    !member->is_being_replaced)
			step_describe(plan_member_state(plan, &member->disk, "-want_replacement"),
				      "Have the empty slot filled before %s is replaced",
				      disk_label(&member->disk).text);
}

static int admit(const struct add_options *options, const struct add_facts *facts, struct plan *plan,
		 struct error *err)
{
	const struct array *array = facts->array;
	const struct found_super *former = device_super(facts->device, &array->uuid);
	const char *obstacle = former ? re_add_obstacle(facts, former) : "it was never a member";
	const struct strbuf label = disk_label(&facts->device->disk);

	if (former && !obstacle && (options->mode == ADD_ANY || options->mode == ADD_RE_ADD)) {
		re_add(facts, options, &former->super, plan);
		return 0;
	}
	if (options->mode == ADD_RE_ADD && !(former && (super_role(&former->super) == ROLE_SPARE ||
							array->sharing.kind == SHARING_CLUSTERED)))
		return with_hint(error_refuse(err, code_name(CODE_CANNOT_RE_ADD),
					      "%s cannot go back into its slot: %s", label.text, obstacle),
				 err, "Add it for a full rebuild: mdkeep add %s %s", array_word(array).text,
				 shell_word(facts->device->disk.path).text);
	if (former && obstacle && array_empty_slots(array))
		finding_add(&plan->notes, "full-rebuild", NULL, "%s is rebuilt in full: %s.", label.text,
			    obstacle);
	warn_of_bad_blocks(array, plan);
	keep_for_empty_slot(array, plan);
	return plan_new_member(options, facts, plan, err);
}

int plan_add_member(const struct add_options *options, const struct add_facts *facts, struct plan *plan,
		    struct error *err)
{
	const struct array *array = facts->array;
	const struct member *member = array_member_on(array, &facts->device->disk);
	const struct strbuf label = disk_label(&facts->device->disk);

	TRY(check_can_take_member(facts, options, err));
	plan_about(plan, array);
	if (member && !member_is_out(member)) {
		plan_begin(plan, "add", "%s is already a member of %s", label.text,
			   printable(array->name).text);
		return 0;
	}
	plan_begin(plan, "add", "Add %s to %s", label.text, printable(array->name).text);
	TRY(check_newcomer(options, facts, NULL, plan, err));
	plan_drop_requests(array, plan);
	if (member || former_self(facts))
		plan_detach(plan, member ?: former_self(facts));
	TRY(admit(options, facts, plan, err));
	if (options->mode != ADD_JOURNAL && !array_empty_slots(array))
		finding_add(&plan->notes, "spare", NULL, "Every slot is filled, so it waits as a spare.");
	return 0;
}

/* The kernel gives an empty slot the first spare, and replaces no member during a reshape. */
static int check_can_copy(const struct array *array, const struct member *old, struct error *err)
{
	if (array->reshaping)
		return with_hint(
			error_busy(err, "%s is being reshaped, and the kernel replaces no member meanwhile",
				   printable(array->name).text),
			err, "Wait for it: mdkeep wait %s", array_word(array).text);
	if (replacement_of(array, old))
		return with_hint(error_busy(err, "%s already has a replacement, %s",
					    disk_label(&old->disk).text,
					    disk_label(&replacement_of(array, old)->disk).text),
				 err, "To give that up: mdkeep replace %s %s --cancel",
				 array_word(array).text, shell_word(old->disk.path).text);
	for (int slot = 0; slot < (int)array_slots(array); slot++)
		if (!slot_is_taken(array, slot))
			return with_hint(
				error_refuse(err, code_name(CODE_DEGRADED),
					     "slot %d of %s is empty, and a new disk would go there rather "
					     "than replace %s",
					     slot, printable(array->name).text, disk_label(&old->disk).text),
				err, "Fill that slot first: mdkeep add %s NEW-DISK", array_word(array).text);
	return 0;
}

static void want_replacement(const struct array *array, const struct member *old, struct plan *plan)
{
	step_describe(plan_member_state(plan, &old->disk, "want_replacement"),
		      "Copy slot %d to it, while %s keeps working", old->slot, disk_label(&old->disk).text);
	finding_add(&plan->notes, "replacing", strbuf("mdkeep wait %s", array_word(array).text).text,
		    "Redundancy is kept throughout. Leave the old disk connected until the copy is done.");
}

/* As after an earlier run of the same command. */
static bool succeeds(const struct member *successor, const struct member *old)
{
	return old && successor != old && successor->slot != NO_SLOT && successor->slot == old->last_slot &&
	       !member_is_out(successor) && (successor->is_replacement || member_is_out(old));
}

int plan_replace(const struct member *old, const struct add_options *options, const struct add_facts *facts,
		 struct plan *plan, struct error *err)
{
	const struct array *array = facts->array;
	const struct disk *disk = &facts->device->disk;
	const struct member *already = array_member_on(array, disk);
	struct add_options adding = *options;

	TRY(check_can_take_member(facts, options, err));
	plan_about(plan, array);
	if (already && !old && member_carries_data(already) && !array_empty_slots(array)) {
		plan_begin(plan, "replace", "%s is a member of %s, and the old disk is not",
			   disk_label(disk).text, printable(array->name).text);
		return 0;
	}
	if (already && succeeds(already, old)) {
		plan_begin(plan, "replace", "%s %s the place of %s", disk_label(disk).text,
			   member_carries_data(already) ? "has taken" : "is taking",
			   disk_label(&old->disk).text);
		return 0;
	}
	if (already && (already == old || (already->state != MEMBER_SPARE && !member_is_out(already))))
		return with_hint(error_refuse(err, code_name(CODE_IN_USE), "%s is already a member of %s",
					      disk_label(disk).text, printable(array->name).text),
				 err,
				 "If an earlier replace put it there, see how far that is: mdkeep status %s",
				 array_word(array).text);
	plan_begin(plan, "replace", "Replace %s in %s with %s",
		   old ? disk_label(&old->disk).text : "the absent member", printable(array->name).text,
		   disk_label(disk).text);
	TRY(check_newcomer(options, facts, old, plan, err));
	if (old && old->state == MEMBER_JOURNAL && !old->disk.gone)
		return with_hint(error_refuse(err, "member-active", "a working journal cannot be copied"),
				 err, "Fail it first: mdkeep fail %s %s", array_word(array).text,
				 shell_word(old->disk.path).text);
	if (array->consistency == CONSISTENCY_JOURNAL && old && old->last_slot == NO_SLOT &&
	    !array_count(array, MEMBER_JOURNAL))
		adding.mode = ADD_JOURNAL;
	/* The kernel copies to the spare that it was given last, so one that it has already is added anew. */
	if (already)
		plan_detach(plan, already);
	if (old && member_carries_data(old)) {
		const struct member *failed = successor_of(array, old);

		TRY(check_can_copy(array, old, err));
		plan_drop_requests(array, plan);
		if (failed && failed != already && member_is_out(failed))
			plan_detach(plan, failed);
		if (adding.write_mostly == TOGGLE_KEEP && member_is_write_mostly_by_choice(old))
			adding.write_mostly = TOGGLE_ON;
		if (adding.failfast == TOGGLE_KEEP && old->failfast)
			adding.failfast = TOGGLE_ON;
		TRY(plan_new_member(&adding, facts, plan, err));
		want_replacement(array, old, plan);
		return 0;
	}
	if (old)
		plan_detach(plan, old);
	if (former_self(facts) && former_self(facts) != old)
		plan_detach(plan, former_self(facts));
	return admit(&adding, facts, plan, err);
}

int plan_replace_by_spare(const struct array *array, const struct member *old, struct plan *plan,
			  struct error *err)
{
	TRY(array_check_changeable(array, err));
	if (!old || !member_carries_data(old) || !level_is_redundant(array->shape.level))
		return error_refuse(err, "not-active",
				    "only a working member of a redundant array can be copied to a spare");
	plan_about(plan, array);
	plan_begin(plan, "replace", "Replace %s in %s with a spare", disk_label(&old->disk).text,
		   printable(array->name).text);
	want_replacement(array, old, plan);
	return 0;
}
