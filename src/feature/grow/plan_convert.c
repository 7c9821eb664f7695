#include "grow/plan_convert.h"

#include "base/units.h"
#include "model/checksums.h"
#include "model/replacement.h"
#include "plan/metadata.h"

static bool is_unlike(const struct member *member, enum checksum_mode mode)
{
	return member_takes_checksums(member) && disk_checksums(&member->disk) != mode;
}

static bool is_spare(const struct member *member)
{
	return member->state == MEMBER_SPARE && !member->disk.gone;
}

static int check_whole(const struct array *array, struct error *err)
{
	if (!array_empty_slots(array) &&
	    !list_any(member, &array->members, member->disk.gone && member->slot != NO_SLOT))
		return 0;
	return with_hint(error_refuse(err, code_name(CODE_DEGRADED),
				      "%s lacks a disk, and the spare is needed for that",
				      printable(array->name).text),
			 err, "Make it whole first: mdkeep status %s", array_word(array).text);
}

static int refuse_no_spare(const struct array *array, struct error *err)
{
	return with_hint(error_refuse(err, "no-spare", "%s has no spare to copy its members to",
				      printable(array->name).text),
			 err, "Give it one, which is free again at the end: mdkeep add %s NEW-DISK",
			 array_word(array).text);
}

static int check_suitable(enum checksum_mode mode, const struct conversion_facts *facts, struct error *err)
{
	const struct array *array = facts->array;

	if (!level_is_redundant(array->shape.level))
		return with_hint(error_refuse(err, "unsupported",
					      "%s is %s, whose members cannot be replaced",
					      printable(array->name).text, level_name(array->shape.level)),
				 err, "Of a raid50 or raid60, convert each group: mdkeep status %s",
				 array_word(array).text);
	if (mode && facts->holds_boot)
		return refuse_checksums_on_boot(array->name, err);
	if (mode && array->version != SUPER_1_2)
		return with_hint(
			error_refuse(err, "unsupported", "checksums need metadata 1.2, and %s has %s",
				     printable(array->name).text, super_version_name(array->version)),
			err, "Create a new array with --checksums, and copy the data.");
	return check_whole(array, err);
}

/* Each disk that is converted must still hold a member, at worst with a smaller data offset. */
static int check_room(enum checksum_mode mode, const struct conversion_facts *facts, struct error *err)
{
	const struct array *array = facts->array;
	const struct disk *tightest = NULL;
	uint64_t least = UINT64_MAX;
	struct super joined;
	bool fits = true;

	for (size_t i = 0; i <= array->members.count; i++) {
		const struct member *member = i < array->members.count ? &array->members.items[i] : NULL;

		if (member ? !is_unlike(member, mode) : !facts->spare)
			continue;

		const struct disk *disk = member ? &member->disk : &facts->spare->disk;
		struct device device = { .disk = *disk };

		TRY(device_expect_checksums(&device, mode, 0, err));
		fits &= geometry_join(facts->peer, device.disk.sectors, &joined, IGNORED) == 0;
		tightest = device.disk.sectors < least ? disk : tightest;
		least = MIN(least, device.disk.sectors);
	}
	if (fits || !tightest)
		return 0;

	const uint64_t room = round_down(least - MIN(least, facts->peer->data_offset),
					 MAX(array->shape.chunk_sectors, SECTORS(64 * KIB)));

	error_set(err, ERROR_REFUSED, code_name(CODE_NO_ROOM),
		  "%s would have room for %s of data, and needs %s more", disk_label(tightest).text,
		  size_text(BYTES(room)).text,
		  size_text(BYTES(array->used_sectors - MIN(room, array->used_sectors))).text);
	if (room && shape_array_sectors(&array->shape, room))
		error_set_hint(err,
			       "Use larger disks. Or shrink what is on the array to %" PRIu64
			       "K, and then the array: mdkeep grow %s --size %" PRIu64 "K",
			       BYTES(shape_array_sectors(&array->shape, room)) / KIB, array_word(array).text,
			       BYTES(room) / KIB);
	return -EPERM;
}

/* Each disk ends up in another's slot. */
static int check_apart(const struct conversion_facts *facts, struct error *err)
{
	const struct array *array = facts->array;

	list_each (member, &array->members) {
		const struct member *other = list_find(each, &array->members,
						       each > member && member_takes_checksums(each) &&
							       disks_share_base(&each->disk, &member->disk));
		const struct disk *neighbour = other          ? &other->disk
					       : facts->spare ? &facts->spare->disk
							      : NULL;

		if (member_takes_checksums(member) && neighbour && disks_share_base(neighbour, &member->disk))
			return with_hint(
				error_refuse(err, code_name(CODE_SAME_DISK),
					     "%s and %s lie on one disk, and would come to hold copies of "
					     "the same data",
					     printable(member->disk.path).text,
					     printable(neighbour->path).text),
				err,
				"Use a spare on a disk of its own. To go on regardless, add --same-disk.");
	}
	return 0;
}

static int add_spare(enum checksum_mode mode, const struct overwrite *overwrite,
		     const struct conversion_facts *facts, struct plan *plan, struct error *err)
{
	const struct add_options options = {
		.mode = ADD_SPARE, .overwrite = *overwrite, .converts = true, .checksums = mode
	};
	AUTO(plan_free) struct plan child = { 0 };

	TRY(plan_add_member(&options,
			    &(struct add_facts){ facts->array, facts->peer, .device = facts->spare }, &child,
			    err));
	plan_take_warnings(plan, &child);
	step_describe(plan_stage_named(plan, "add"), "Add %s as a spare",
		      disk_label(&facts->spare->disk).text);
	return 0;
}

int plan_conversion(enum checksum_mode mode, const struct overwrite *overwrite,
		    const struct conversion_facts *facts, struct plan *plan, struct error *err)
{
	const struct array *array = facts->array;
	const struct strbuf name = printable(array->name);

	plan_about(plan, array);
	if (!array_count_unlike(array, mode) && (level_is_redundant(array->shape.level) || !mode)) {
		plan_begin(plan, "grow", mode ? "%s has checksums already" : "%s has no checksums",
			   name.text);
		return 0;
	}
	TRY(check_suitable(mode, facts, err));
	TRY(check_room(mode, facts, err));
	if (overwrite->keeps_copies_apart)
		TRY(check_apart(facts, err));
	if (!facts->spare &&
	    !list_any(member, &array->members,
		      is_spare(member) || member->is_replacement || member->state == MEMBER_REPLACED))
		return refuse_no_spare(array, err);
	plan_begin(plan, "grow", mode ? "Give %s checksums" : "Take the checksums off %s", name.text);
	if (facts->spare)
		TRY(add_spare(mode, overwrite, facts, plan, err));
	list_each (member, &array->members)
		if (is_unlike(member, mode))
			step_describe(plan_stage_named(plan, "convert"),
				      is_spare(member) ? "Convert the spare %s"
						       : "Copy %s to the spare, and make it the next spare",
				      disk_label(&member->disk).text);
	finding_add(&plan->notes, code_name(CODE_REDUNDANCY), NULL,
		    "Redundancy is kept throughout. Each copy takes as long as a rebuild, and one disk ends "
		    "up as a spare.");
	if (mode)
		return 0;
	finding_add(&plan->warnings, "no-checksums", NULL,
		    "Corrupt data will no longer be noticed when it is read.");
	plan_raise_risk(plan, RISK_REDUNDANCY);
	return 0;
}

static bool is_copying(const struct array *array)
{
	return list_any(member, &array->members, member_is_being_copied(array, member));
}

int conversion_next(const struct array *array, enum checksum_mode mode, const struct member **member,
		    struct error *err)
{
	if ((array->sync.action != SYNC_IDLE && array->sync.action != SYNC_CHECK) || is_copying(array) ||
	    array->state == ARRAY_READ_ONLY)
		return CONVERSION_WAIT;
	list_each (old, &array->members)
		if (member_replacement(array, old) == REPLACEMENT_FAILED || lacking_successor(array, old))
			return error_refuse(err, "replacement-failed", "the copy of %s has failed",
					    disk_label(&old->disk).text);
	if (array_count_unlike(array, mode))
		TRY(check_whole(array, err));
	*member =
		list_find(old, &array->members,
			  (is_spare(old) && is_unlike(old, mode)) ||
				  (old->state == MEMBER_REPLACED && old->retiring && !old->disk.gone &&
				   disk_checksums(&old->disk) != mode && !array_count(array, MEMBER_SPARE)));
	if (*member)
		return CONVERSION_RENEW;
	*member = list_find(old, &array->members, is_unlike(old, mode));
	if (!*member)
		return CONVERSION_DONE;
	return array_count(array, MEMBER_SPARE) ? CONVERSION_COPY : refuse_no_spare(array, err);
}
