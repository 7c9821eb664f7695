/* Who claims to be a member: by its superblock, by one that can be fixed, or by one on record. */
#include "rescue/plan_parts.h"

#include "base/hash.h"

#define GUESS_MARK_AT 10
#define GUESS_SALT "mdkeep guess"

static struct uuid marked_as_guess(struct uuid uuid)
{
	const uint64_t hash = hash_add(hash_of(GUESS_SALT, strlen(GUESS_SALT)), uuid.bytes, GUESS_MARK_AT);

	for (size_t i = GUESS_MARK_AT; i < sizeof(uuid.bytes); i++)
		uuid.bytes[i] = (uint8_t)(hash >> 8 * (i - GUESS_MARK_AT));
	return uuid;
}

void super_mark_guess(struct super *super)
{
	if (super->version != SUPER_0_90)
		super->device_uuid = marked_as_guess(super->device_uuid);
}

bool super_is_guess(const struct super *super)
{
	const struct uuid marked = marked_as_guess(super->device_uuid);

	return uuid_equal(&marked, &super->device_uuid);
}

void claims_free(claim_list *claims)
{
	list_clear(claims);
}

struct claim_set claim_set_open(const struct rescue_facts *facts, const claim_list *claims)
{
	struct claim_set claim_set = { 0 };

	list_each (claim, claims) {
		struct device *device = list_add(&claim_set.devices);
		const struct super *super = &claim->super;
		struct found_super *found = list_add(&device->supers);

		device->disk = *claim_disk(facts, claim);
		found->super = *super;
		found->verdict = super->data_offset + super->data_sectors > device->disk.sectors
					 ? SUPER_TRUNCATED
					 : SUPER_SOUND;
		found->why = strbuf("its data ends beyond the device");
	}
	if (claims->count)
		claim_set.member_set = member_set_scan(&claim_set.devices, &claims->items[0].super.uuid);
	return claim_set;
}

void claim_set_close(struct claim_set *claim_set)
{
	member_set_free(&claim_set->member_set);
	devices_free(&claim_set->devices);
}

/* An array that is created anew may be given the old UUID. */
bool supers_share_array(const struct super *a, const struct super *b)
{
	return uuid_equal(&a->uuid, &b->uuid) && a->created == b->created;
}

static void note_repaired(struct claim *claim, const char *what)
{
	claim->origin = ORIGIN_REPAIRED;
	claim->remark = strbuf("%s", what);
}

/* False if the superblock is still unsound afterwards. */
static bool repair(struct claim *claim, const struct found_super *found, uint64_t device_sectors)
{
	struct super *super = &claim->super;
	const uint32_t unknown = super->features & ~(uint32_t)FEATURES_KNOWN;
	bool is_marked = false;
	uint8_t block[SUPER_BYTES];
	struct strbuf why;

	if (found->verdict == SUPER_DAMAGED) {
		note_repaired(claim, found->why.text);
		claim->is_doubtful = super->checksum != super->expected_checksum;
		for (uint32_t number = 0; number < super->role_count; number++)
			if (role_has_vendor_mark(super->roles[number])) {
				super->roles[number] -= ROLE_VENDOR_MARK;
				is_marked = true;
			}
		if (!is_marked && !claim->is_doubtful)
			return false;
	}
	if (found->verdict == SUPER_TRUNCATED) {
		if (!level_is_redundant(super->shape.level) ||
		    super->data_offset + super->used_sectors > device_sectors)
			return true;
		note_repaired(claim, "the device is shorter than it was, but holds all that the array uses");
		super->data_sectors = device_sectors - super->data_offset;
	}
	if (super->foreign_endian) {
		note_repaired(claim, "its superblock is in the other byte order");
		super->foreign_endian = false;
	}
	if (unknown) {
		note_repaired(claim,
			      strbuf("it has features that only a vendor's or a later kernel knows (%#" PRIx32
				     ")",
				     unknown)
				      .text);
		claim->is_doubtful = true;
		super->features &= ~unknown;
	}
	if (claim->origin == ORIGIN_DISK)
		return true;
	super_encode(super, block);
	return super_decode(block, super->version, device_sectors, super, &why) == SUPER_SOUND;
}

/* A wrong checksum may hide any wrong field, so such a claim needs a valid one that says the same. */
static bool is_corroborated(const claim_list *claims, const struct claim *claim)
{
	return list_any(other, claims,
			!other->is_doubtful && supers_share_array(&other->super, &claim->super) &&
				shape_equal(&other->super.shape, &claim->super.shape) &&
				other->super.events >= claim->super.events);
}

claim_list claims_collect(const struct rescue_facts *facts)
{
	const device_list *devices = facts->sampler->devices;
	claim_list claims = claims_copy(facts->records);

	for (int wants_bad_checksum = 0; wants_bad_checksum <= 1; wants_bad_checksum++)
		list_each (device, devices)
			list_each (found, &device->supers) {
				struct claim claim = { .source = (size_t)(device - devices->items),
						       .super = found->super };
				const bool has_bad_checksum =
					found->verdict == SUPER_DAMAGED &&
					found->super.checksum != found->super.expected_checksum;

				if (has_bad_checksum == wants_bad_checksum &&
				    repair(&claim, found, device->disk.sectors) &&
				    (!has_bad_checksum || is_corroborated(&claims, &claim)))
					*list_add(&claims) = claim;
			}
	return claims;
}

/* A disk's own word counts first, unless it was made a spare: then a record may know what it held. */
static int claim_rank(const struct claim *claim)
{
	if (claim_is_record(claim))
		return role_is_slot(super_role(&claim->super)) ? 2 : 0;
	return super_role(&claim->super) == ROLE_SPARE ? 1 : 3;
}

static void keep_best(claim_list *claims, const struct claim *claim)
{
	list_each (kept, claims) {
		if (kept->source != claim->source)
			continue;
		if ((COMPARE(claim_rank(claim), claim_rank(kept))
			     ?: COMPARE(claim->super.events, kept->super.events)) > 0)
			*kept = *claim;
		return;
	}
	if (claim_rank(claim))
		*list_add(claims) = *claim;
}

static bool slot_is_claimed_on_disk(const claim_list *claims, const struct claim *record)
{
	return list_any(claim, claims,
			!claim_is_record(claim) && super_role(&claim->super) == super_role(&record->super) &&
				claim->super.events >= record->super.events &&
				!(claim->super.features & FEATURE_RECOVERY));
}

/* Records are not renewed at each event: a member that the freshest superblock lists is as fresh. */
static void bring_up_to_date(struct super *record, const struct super *freshest)
{
	if (record->number >= freshest->role_count || freshest->roles[record->number] != super_role(record) ||
	    !shape_equal(&record->shape, &freshest->shape) ||
	    ((record->features ^ freshest->features) & FEATURE_RESHAPE))
		return;
	record->events = freshest->events;
	record->updated = freshest->updated;
	record->resync_offset = freshest->resync_offset;
	record->reshape_position = freshest->reshape_position;
	record->role_count = freshest->role_count;
	memcpy(record->roles, freshest->roles, sizeof(record->roles));
}

static claim_list in_order_of_freshness(const struct rescue_facts *facts, const claim_list *claims)
{
	AUTO(claim_set_close) struct claim_set claim_set = claim_set_open(facts, claims);
	claim_list ordered = { 0 };

	list_each (candidate, &claim_set.member_set.candidates) {
		struct claim *claim = list_add(&ordered);

		*claim = claims->items[claim_set_index(&claim_set, candidate)];
		claim->freshness = candidate->freshness;
	}
	return ordered;
}

claim_list claims_on(const struct rescue_facts *facts, const claim_list *all, const struct super *array)
{
	AUTO(claims_free) claim_list best = { 0 };

	list_each (claim, all)
		if (supers_share_array(&claim->super, array) &&
		    (!claim_is_record(claim) || role_is_slot(super_role(&claim->super))))
			keep_best(&best, claim);
	for (size_t i = best.count; i--;)
		if (claim_is_record(&best.items[i]) && slot_is_claimed_on_disk(&best, &best.items[i]))
			list_remove(&best, i);

	AUTO(claims_free) claim_list ordered = in_order_of_freshness(facts, &best);

	list_each (claim, &ordered) {
		if (!claim_is_record(claim))
			continue;
		claim->super.features &= ~(uint32_t)FEATURE_BAD_BLOCKS;
		if (claim != ordered.items)
			bring_up_to_date(&claim->super, &ordered.items[0].super);
		/* The monitor may have taken its copy in the middle of a write. */
		if (claim->origin == ORIGIN_COPY && ordered.items[0].origin == ORIGIN_COPY)
			claim->super.resync_offset = RESYNC_DONE;
	}
	return in_order_of_freshness(facts, &ordered);
}
