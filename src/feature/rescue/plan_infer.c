/* The case of an array that no superblock describes. */
#include "rescue/plan_parts.h"

#include "plan/naming.h"

static struct super inferred_super(const struct rescue_facts *facts, const struct slot_order *answer)
{
	struct name_request wanted_name;
	const bool is_named = facts->word && strlen(facts->word) < SUPER_NAME_BYTES &&
			      name_request_parse(facts->word, &wanted_name, IGNORED) == 0;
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
	STRING_SET(super.name, name_for_super(facts->host, is_named ? wanted_name.name : "rescued").text);
	for (uint16_t slot = 0; slot < answer->shape.disks; slot++)
		super_set_role(&super, slot, answer->sources[slot] == NO_SOURCE ? ROLE_FAULTY : slot);
	super_set_role(&super, 127, ROLE_SPARE);
	return super;
}

/* Only the superblock is written: no bitmap or log may land on data that the guess has missed. */
static claim_list inferred_claims(const struct rescue_facts *facts, const struct slot_order *answer)
{
	const uint64_t offset = answer->offsets[0];
	const struct geometry_request request = { .version = offset > 8 ? SUPER_1_2
							     : offset   ? SUPER_1_1
									: SUPER_1_0,
						  .shape = answer->shape,
						  .data_offset = offset };
	uint64_t smallest = UINT64_MAX, usable;
	claim_list claims = { 0 };

	for (uint32_t slot = 0; slot < answer->shape.disks; slot++) {
		if (answer->sources[slot] == NO_SOURCE)
			continue;

		struct claim claim = { .source = (size_t)answer->sources[slot],
				       .origin = ORIGIN_INFERRED,
				       .super = inferred_super(facts, answer) };

		if (geometry_place(&request, claim_disk(facts, &claim)->sectors, &claim.super, &usable,
				   IGNORED) < 0)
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

static void present_as_guess(struct recovery *recovery, enum confidence confidence)
{
	recovery->code = "inferred";
	recovery->title = strbuf("Start it as the data suggests");
	recovery->confidence = confidence;
	recovery->needs_choice = true;
	finding_add(&recovery->risks, "guess", NULL,
		    "This is inferred. With a wrong geometry files read back scrambled, and a write destroys "
		    "them: check large files in a trial first.");
	if (recovery->evidence.disagreed)
		finding_add(&recovery->risks, "stale", NULL,
			    "The members do not all agree, so one may be stale. Leave each out in turn, and "
			    "compare.");
}

static void add_answer(const struct rescue_facts *facts, const struct slot_order *answer,
		       enum confidence confidence, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = inferred_claims(facts, answer);
	struct recovery *recovery = recoveries_add(facts, &claims, &rescue->recoveries);

	if (!recovery)
		return;
	if (recovery->evidence.missed > recovery->evidence.found / 2) {
		recoveries_drop_last(&rescue->recoveries);
		return;
	}
	present_as_guess(recovery, confidence);
	if (rescue->recoveries.count == 1) {
		rescue->super = recovery->members.items[0].super;
		if ((recovery = recoveries_add_without_stale(facts, recovery, &rescue->recoveries))) {
			present_as_guess(recovery, confidence);
			recoveries_promote(&rescue->recoveries, 1);
			recoveries_rank_by_age(facts, &rescue->recoveries);
		}
	}
	recoveries_settle_raid0_layout(facts, &rescue->recoveries);
}

struct rescue_case case_infer(const struct rescue_facts *facts)
{
	const device_list *devices = facts->sampler->devices;
	struct rescue_case rescue = { .super.shape.level = LEVEL_UNKNOWN, .outlook = PROGNOSIS_HOPELESS };
	struct device_set device_set = { .sampler = facts->sampler };
	struct inference inference;

	if (devices->count > INFER_MOST_DEVICES) {
		rescue.verdict =
			strbuf("A geometry can be inferred for at most %d devices.", INFER_MOST_DEVICES);
		return rescue;
	}
	list_each (device, devices)
		if (!device->read_error)
			device_set.sources[device_set.count++] = (int)(device - devices->items);
	infer_geometry(&device_set, &inference);
	finding_add(
		&rescue.history, "inferred", NULL,
		"No superblock or record describes this array, so samples of the devices' data were read.");
	for (size_t i = 0; i < inference.count && (!i || rescue.recoveries.count); i++)
		add_answer(facts, &inference.answers[i], i ? CONFIDENCE_LOW : inference.confidence, &rescue);
	if (rescue.recoveries.count) {
		rescue.outlook = PROGNOSIS_RESCUABLE;
		rescue.verdict = strbuf("Its geometry is inferred with %s confidence.",
					confidence_name(rescue.recoveries.items[0].confidence));
	} else if (inference.count) {
		rescue.verdict = strbuf("No geometry of these devices gives a whole filesystem: members are "
					"missing, or much has been overwritten.");
	} else {
		finding_add(&rescue.history, "no-evidence", NULL, "%s", inference.known.text);
		rescue.verdict = strbuf("The geometry cannot be known from these devices. Look for an old "
					"mdadm.conf, a boot log, or saved output of examine.");
	}
	return rescue;
}
