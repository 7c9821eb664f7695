/* The case of an array that no superblock describes. */
#include "rescue/plan_parts.h"

#include "plan/naming.h"

static struct super inferred_super(const struct rescue_facts *facts, const struct seating *answer)
{
	struct name_wish wish;
	struct error ignored;
	const bool is_named = facts->word && strlen(facts->word) < SUPER_NAME_BYTES &&
			      name_wish_parse(facts->word, &wish, &ignored) == 0;
	struct super super = {
		.uuid = facts->fresh_uuid,
		.created = facts->now,
		.updated = facts->now,
		.events = 1,
		.resync_offset = RESYNC_DONE,
		.used_sectors = answer->shape.level == LEVEL_RAID0 ? 0 : answer->used_sectors,
		.shape = answer->shape,
		.new_shape = answer->shape,
	};

	/* Whoever knows the old UUID gets it back, and with it mdadm.conf's line. */
	if (!uuid_is_null(&facts->uuid))
		super.uuid = facts->uuid;
	list_each (array, facts->arrays)
		if (uuid_equal(&array->uuid, &super.uuid))
			super.uuid = facts->fresh_uuid;
	STRING_SET(super.name, name_for_super(facts->host, is_named ? wish.name : "rescued").text);
	for (uint16_t slot = 0; slot < answer->shape.disks; slot++)
		super_set_role(&super, slot, answer->sources[slot] == NO_SOURCE ? ROLE_FAULTY : slot);
	super_set_role(&super, 127, ROLE_SPARE);
	return super;
}

/* Only the superblock is written: no bitmap or log may land on data that the guess has missed. */
static claim_list inferred_claims(const struct rescue_facts *facts, const struct seating *answer)
{
	const uint64_t offset = answer->offsets[0];
	const struct geometry_request request = { .version = offset > 8 ? SUPER_1_2
							     : offset   ? SUPER_1_1
									: SUPER_1_0,
						  .shape = answer->shape,
						  .data_offset = offset };
	uint64_t smallest = UINT64_MAX, usable;
	claim_list claims = { 0 };
	struct error ignored;

	for (uint32_t slot = 0; slot < answer->shape.disks; slot++) {
		if (answer->sources[slot] == NO_SOURCE)
			continue;

		struct claim claim = { .source = (size_t)answer->sources[slot],
				       .origin = ORIGIN_INFERRED,
				       .super = inferred_super(facts, answer) };

		if (geometry_place(&request, claim_disk(facts, &claim)->sectors, &claim.super, &usable,
				   &ignored) < 0)
			continue;
		claim.super.number = slot;
		claim.super.device_uuid = facts->fresh_uuid;
		claim.super.device_uuid.bytes[0] ^= (uint8_t)(slot + 1);
		super_mark_guess(&claim.super);
		smallest = MIN(smallest, claim.super.data_sectors);
		*list_add(&claims) = claim;
	}
	/* A RAID0 takes all that each member offers. */
	list_each (claim, &claims)
		if (answer->shape.level == LEVEL_RAID0 && claim->super.data_sectors == smallest)
			claim->super.data_sectors = answer->used_sectors;
	return claims;
}

static void present_as_guess(struct way *way, enum confidence confidence)
{
	way->code = "inferred";
	way->title = phrase("Start it as the data suggests");
	way->confidence = confidence;
	way->needs_choice = true;
	finding_add(&way->risks, "guess", NULL,
		    "This is inferred. With a wrong geometry files read back scrambled, and a write destroys "
		    "them: check large files in a trial first.");
	if (way->evidence.disagreed)
		finding_add(&way->risks, "stale", NULL,
			    "The members do not all agree, so one may be stale. Leave each out in turn, and "
			    "compare.");
}

static void add_answer(const struct rescue_facts *facts, const struct seating *answer,
		       enum confidence confidence, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = inferred_claims(facts, answer);
	struct way *way = ways_add(facts, &claims, &rescue->ways);

	if (!way)
		return;
	if (way->evidence.missed > way->evidence.found / 2) {
		ways_drop_last(&rescue->ways);
		return;
	}
	present_as_guess(way, confidence);
	if (rescue->ways.count == 1) {
		rescue->super = way->members.items[0].super;
		if ((way = ways_add_without_stale(facts, way, &rescue->ways))) {
			present_as_guess(way, confidence);
			ways_promote(&rescue->ways, 1);
			ways_rank_by_age(facts, &rescue->ways);
		}
	}
	ways_settle_raid0_layout(facts, &rescue->ways);
}

struct rescue_case case_infer(const struct rescue_facts *facts)
{
	const device_list *devices = facts->sampler->devices;
	struct rescue_case rescue = { .super.shape.level = LEVEL_UNKNOWN, .outlook = PROSPECT_HOPELESS };
	struct lineup lineup = { .sampler = facts->sampler };
	struct inference inference;

	if (devices->count > INFER_MOST_DEVICES) {
		rescue.verdict =
			phrase("A geometry can be inferred for at most %d devices.", INFER_MOST_DEVICES);
		return rescue;
	}
	list_each (device, devices)
		if (!device->read_error)
			lineup.sources[lineup.count++] = (int)(device - devices->items);
	infer_geometry(&lineup, &inference);
	finding_add(
		&rescue.story, "inferred", NULL,
		"No superblock or record describes this array, so samples of the devices' data were read.");
	for (size_t i = 0; i < inference.count && (!i || rescue.ways.count); i++)
		add_answer(facts, &inference.answers[i], i ? CONFIDENCE_LOW : inference.confidence, &rescue);
	if (rescue.ways.count) {
		rescue.outlook = PROSPECT_RESCUABLE;
		rescue.verdict = phrase("Its geometry is inferred with %s confidence.",
					confidence_name(rescue.ways.items[0].confidence));
	} else if (inference.count) {
		rescue.verdict = phrase("No geometry of these devices gives a whole filesystem: members are "
					"missing, or much has been overwritten.");
	} else {
		finding_add(&rescue.story, "no-evidence", NULL, "%s", inference.known.text);
		rescue.verdict = phrase("The geometry cannot be known from these devices. Look for an old "
					"mdadm.conf, a boot log, or saved output of examine.");
	}
	return rescue;
}
