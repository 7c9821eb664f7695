/*
 * The cases of firmware RAID volumes. Each member gets the 1.0 superblock that describes its part of the
 * volume, so that a trial is an ordinary array on overlays. Such a superblock never reaches a disk.
 */
#include "rescue/plan_parts.h"

#include "container/plan_start.h"
#include "model/container_set.h"

/* Each order of the disks is weighed against the data. */
#define MOST_STRAYS 5

/* One account of a volume: the newest, or that of one side of a split. */
struct account {
	const struct rescue_facts *facts;
	const struct container_set *set;
	const struct volume *volume;
	bool is_split;
};

static size_t source_of(const struct rescue_facts *facts, const struct device *device)
{
	return (size_t)(device - facts->sampler->devices->items);
}

static struct super volume_super(const struct container *container, const struct volume *volume)
{
	struct super super = {
		.version = SUPER_1_0,
		.uuid = volume->uuid,
		.created = volume->created,
		.events = container->generation,
		.resync_offset = RESYNC_DONE,
		.used_sectors = level_is_redundant(volume->shape.level) ? volume->used_sectors : 0,
		.shape = volume->shape,
		.new_shape = volume->shape,
	};

	STRING_SET(super.name, volume->name);
	return super;
}

static struct claim make_claim(const struct account *account, const struct device *device, uint32_t slot,
			       uint64_t data_offset)
{
	const struct container *copy = device_container(device);
	struct claim claim = {
		.source = source_of(account->facts, device),
		.origin = ORIGIN_VOLUME,
		.super = volume_super(copy ?: &account->set->container, account->volume),
	};
	struct super *super = &claim.super;

	super_place(SUPER_1_0, device->disk.sectors, &super->super_offset);
	super->data_offset = super->new_data_offset = data_offset;
	super->data_sectors = account->volume->used_sectors;
	super->number = slot;
	super->device_uuid = account->facts->fresh_uuid;
	super->device_uuid.bytes[0] ^= (uint8_t)(slot + 1);
	super_set_role(super, slot, (uint16_t)slot);
	return claim;
}

static bool fits(const struct claim *claim)
{
	return claim->super.data_offset + claim->super.data_sectors <= claim->super.super_offset;
}

static bool has_slot(const claim_list *claims, uint32_t slot)
{
	return list_any(claim, claims, claim->super.number == slot);
}

static int redundancy_of(const struct volume *volume, const claim_list *claims)
{
	bool is_filled[MAX_MEMBERS] = { 0 };

	list_each (claim, claims)
		is_filled[claim->super.number] = true;
	return shape_redundancy(&volume->shape, is_filled);
}

static claim_list current_claims(const struct account *account)
{
	claim_list claims = { 0 };

	for (uint32_t index = 0; index < account->volume->shape.disks; index++) {
		const struct volume_slot *slot = &account->volume->slots.items[index];
		const struct device *device = container_set_device(account->set, slot->disk);

		if (!device || slot->state != SLOT_IN_SYNC)
			continue;

		const struct claim claim = make_claim(account, device, index, slot->data_offset);

		if (fits(&claim))
			*list_add(&claims) = claim;
	}
	return claims;
}

static int newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct claim *)right)->super.events,
		       ((const struct claim *)left)->super.events);
}

/* A disk that has dropped out still tells which slot it had. */
static claim_list stale_claims(const struct account *account, const claim_list *current)
{
	claim_list claims = { 0 };

	list_each (member, &account->set->members) {
		const struct container *copy = device_container(member->device);
		const struct volume *then =
			copy ? list_find(volume, &copy->volumes,
					 uuid_equal(&volume->uuid, &account->volume->uuid))
			     : NULL;
		const struct volume_slot *own =
			then && !then->reshaping && shape_equal(&then->shape, &account->volume->shape)
				? list_find(slot, &then->slots,
					    slot->disk != NO_DISK && slot->disk == copy->own_disk &&
						    slot->state != SLOT_REBUILDING)
				: NULL;

		if (!own ||
		    list_any(claim, current, claim->source == source_of(account->facts, member->device)))
			continue;

		struct claim claim = make_claim(account, member->device, (uint32_t)(own - then->slots.items),
						own->data_offset);

		claim.freshness = FRESHNESS_STALE;
		claim.events_behind = account->set->container.generation -
				      MIN(copy->generation, account->set->container.generation);
		if (fits(&claim))
			*list_add(&claims) = claim;
	}
	list_sort(&claims, newest_first);
	return claims;
}

struct order_search {
	const struct account *account;
	const struct device *strays[MOST_STRAYS];
	size_t count;
	claim_list trying, best;
	int score, second_score;
};

static void weigh_order(struct order_search *search)
{
	struct recovery recovery = { .members = search->trying };

	if (!search->trying.count || redundancy_of(search->account->volume, &search->trying) < 0)
		return;
	recovery_weigh(search->account->facts, &recovery);

	const int score = evidence_balance(&recovery.evidence) + (int)recovery.evidence.agreed;

	search->second_score = MAX(search->second_score, MIN(score, search->score));
	if (score <= search->score)
		return;
	search->score = score;
	claims_free(&search->best);
	search->best = claims_copy(&search->trying);
}

static void try_orders(struct order_search *search, size_t next)
{
	const struct volume *volume = search->account->volume;

	if (next == search->count) {
		weigh_order(search);
		return;
	}
	for (uint32_t index = 0; index < volume->shape.disks; index++) {
		const struct volume_slot *slot = &volume->slots.items[index];

		if (slot->state != SLOT_IN_SYNC || has_slot(&search->trying, index))
			continue;
		*list_add(&search->trying) =
			make_claim(search->account, search->strays[next], index, slot->data_offset);
		search->trying.items[search->trying.count - 1].is_doubtful = true;
		if (fits(&search->trying.items[search->trying.count - 1]))
			try_orders(search, next + 1);
		search->trying.count--;
	}
}

/* IMSM knows a disk by its serial number, which an image or a copy of it lacks. Gives the confidence. */
static enum confidence place_strays(const struct account *account, claim_list *claims)
{
	struct order_search search = { account, .score = INT32_MIN, .second_score = INT32_MIN };
	const size_t vacant =
		list_sum(size_t, slot, &account->volume->slots, slot->state == SLOT_IN_SYNC) - claims->count;

	list_each (member, &account->set->members) {
		const struct container *copy = device_container(member->device);

		/* A write of the metadata that was interrupted leaves some disks one generation behind. */
		if (copy && copy->format == CONTAINER_IMSM && copy->own_disk == NO_DISK &&
		    copy->generation + 1 >= account->set->container.generation && search.count < MOST_STRAYS)
			search.strays[search.count++] = member->device;
	}
	if (!search.count || search.count > vacant || vacant > MOST_STRAYS)
		return CONFIDENCE_CERTAIN;
	search.trying = claims_copy(claims);
	try_orders(&search, 0);
	claims_free(&search.trying);
	if (!search.best.count)
		return CONFIDENCE_CERTAIN;
	claims_free(claims);
	*claims = search.best;
	return account->volume->shape.level == LEVEL_RAID1 || search.score >= search.second_score + CLEAR_LEAD
		       ? CONFIDENCE_HIGH
		       : CONFIDENCE_LOW;
}

static const char *objection(const struct account *account)
{
	return volume_unsupported_reason(&account->set->container, account->volume);
}

static void add_risks(const struct account *account, struct recovery *recovery)
{
	const struct volume *volume = account->volume;

	list_each (member, &recovery->members)
		if (member->freshness == FRESHNESS_STALE)
			finding_add(&recovery->risks, "stale", NULL,
				    "%s has dropped out. What was written since may read back wrong.",
				    disk_label(claim_disk(account->facts, member)).text);
	if (list_any(member, &recovery->members, member->is_doubtful))
		finding_add(&recovery->risks, "guess", NULL,
			    "The metadata lists other serial numbers, so only the data shows the order of "
			    "the disks. Check large files.");
	if (level_has_parity(volume->shape.level) && recovery->members.count < volume->shape.disks &&
	    (volume->is_dirty || volume->resync_offset != RESYNC_DONE))
		finding_add(&recovery->risks, code_name(CODE_DIRTY_DEGRADED), NULL,
			    "It lacks a member and its parity was not up to date, so some stripes may read "
			    "back wrong.");
	if (*objection(account)) {
		finding_add(&recovery->risks, "unsupported", NULL,
			    "The disks alone may not hold its data: %s.", objection(account));
		recovery_doubt(recovery, CONFIDENCE_LOW);
	}
}

static struct recovery *add_recovery(const struct account *account, const claim_list *claims,
				     const char *code, const char *title, struct rescue_case *rescue)
{
	struct recovery *recovery = list_add(&rescue->recoveries);
	const uint64_t natural = shape_array_sectors(&account->volume->shape, account->volume->used_sectors);

	*recovery =
		(struct recovery){ .members = claims_copy(claims),
				   .confidence = CONFIDENCE_CERTAIN,
				   .needs_choice = account->is_split,
				   .sectors = account->volume->sectors < natural ? account->volume->sectors
										 : 0 };
	recovery_name(recovery, account->is_split ? "split" : code,
		      account->is_split ? "Read one side of the split" : title);
	list_each (member, &recovery->members) {
		member->super.events = account->set->container.generation;
		member->super.created = account->volume->created;
		for (uint16_t slot = 0; slot < account->volume->shape.disks; slot++)
			super_set_role(&member->super, slot, has_slot(claims, slot) ? slot : ROLE_FAULTY);
	}
	recovery_weigh(account->facts, recovery);
	add_risks(account, recovery);
	return recovery;
}

/* The data may show which member the metadata is wrong about. */
static void leave_each_out(const struct account *account, const claim_list *claims,
			   struct rescue_case *rescue)
{
	for (size_t i = 0; i < claims->count; i++) {
		AUTO(claims_free) claim_list others = claims_copy(claims);

		list_remove(&others, i);
		if (redundancy_of(account->volume, &others) >= 0)
			add_recovery(
				account, &others, "without",
				strbuf("Read it without %s",
				       printable(claim_disk(account->facts, &claims->items[i])->path).text)
					.text,
				rescue);
	}
	for (size_t i = 1; i < rescue->recoveries.count; i++)
		if (evidence_balance(&rescue->recoveries.items[i].evidence) >
		    evidence_balance(&rescue->recoveries.items[0].evidence))
			recoveries_promote(&rescue->recoveries, i);
}

static void note_claims(const claim_list *claims, struct rescue_case *rescue)
{
	list_each (claim, claims)
		if (!list_any(known, &rescue->claims, known->source == claim->source))
			*list_add(&rescue->claims) = *claim;
}

/*
 * mdadm keeps the metadata of failed disks up to date, so only the data may tell which of them failed last.
 */
static void try_other_stale(const struct account *account, const claim_list *claims, const claim_list *stale,
			    struct rescue_case *rescue)
{
	list_each (other, stale) {
		AUTO(claims_free) claim_list swapped = claims_copy(claims);

		swapped.items[swapped.count - 1] = *other;
		if (!has_slot(claims, other->super.number) && redundancy_of(account->volume, &swapped) >= 0)
			add_recovery(account, &swapped, "force",
				     "Read it with other members that dropped out", rescue);
	}
	recoveries_rank_by_age(account->facts, &rescue->recoveries);
}

static void find_recoveries(const struct account *account, struct rescue_case *rescue)
{
	AUTO(claims_free) claim_list claims = current_claims(account);
	const enum confidence confidence = place_strays(account, &claims);
	AUTO(claims_free) claim_list stale = stale_claims(account, &claims);
	const bool is_current = redundancy_of(account->volume, &claims) >= 0;
	const bool is_plain = is_current && confidence == CONFIDENCE_CERTAIN && !*objection(account);

	note_claims(&claims, rescue);
	note_claims(&stale, rescue);
	list_each (claim, &stale)
		if (redundancy_of(account->volume, &claims) < 0 && !has_slot(&claims, claim->super.number))
			*list_add(&claims) = *claim;
	if (account->volume->reshaping || redundancy_of(account->volume, &claims) < 0)
		return;

	add_recovery(account, &claims,
		     is_plain     ? "assemble"
		     : is_current ? "read"
				  : "force",
		     is_current ? "Read it from its current members"
				: "Read it with members that dropped out",
		     rescue);

	recovery_doubt(&rescue->recoveries.items[rescue->recoveries.count - 1], confidence);
	if (account->volume->hides_rebuild)
		leave_each_out(account, &claims, rescue);
	else if (!is_current)
		try_other_stale(account, &claims, &stale, rescue);
}

static void conclude(const struct account *account, struct rescue_case *rescue)
{
	const struct volume *volume = account->volume;
	const struct array *running =
		list_find(array, account->facts->arrays,
			  array->state != ARRAY_INACTIVE && uuid_equal(&array->uuid, &volume->uuid));

	if (running && array_redundancy(running, NULL) >= 0 && !running->broken) {
		list_free(&rescue->recoveries, recovery_free);
		rescue->outlook = PROGNOSIS_RUNNING;
		rescue->verdict = strbuf("It is running as %s, with all of its data.",
					 printable(array_path(running)).text);
	} else if (volume->reshaping && container_set_redundancy(account->set, volume) >= 0 &&
		   !*objection(account)) {
		rescue->outlook = PROGNOSIS_SOUND;
		rescue->verdict = strbuf("It is in the middle of a reshape, which a trial cannot read. To go "
					 "on with it: mdkeep assemble %s",
					 uuid_text(&volume->uuid).text);
	} else if (!rescue->recoveries.count) {
		rescue->outlook = PROGNOSIS_HOPELESS;
		rescue->verdict =
			strbuf("It is hopeless with these devices: %s. Do not create the volume anew.",
			       !volume->slots.count ? volume->unknown.text
			       : volume->reshaping ? "it is in the middle of a reshape, and cannot be started"
						   : "too few of them hold its data");
	} else if (streq(rescue->recoveries.items->code, "assemble")) {
		rescue->outlook = PROGNOSIS_SOUND;
		rescue->verdict = strbuf("It needs no rescue: its current members hold all of its data.");
	} else {
		rescue->outlook = PROGNOSIS_RESCUABLE;
		rescue->verdict = strbuf("It does not start as it is, but a trial can read it.");
	}
}

static bool is_asked_for(const struct rescue_facts *facts, const struct container *container,
			 const struct volume *volume)
{
	return !facts->word || uuid_equal(&facts->uuid, &volume->uuid) ||
	       uuid_equal(&facts->uuid, &container->uuid) ||
	       streq(after_prefix(facts->word, "/dev/md/") ?: facts->word, volume->name);
}

static void study_side(const struct rescue_facts *facts, const struct container_set *set, bool is_split,
		       case_list *cases)
{
	list_each (volume, &set->container.volumes) {
		const struct account account = { facts, set, volume, is_split };
		struct rescue_case *rescue =
			list_find(known, cases, uuid_equal(&known->super.uuid, &volume->uuid));

		if (!is_asked_for(facts, &set->container, volume))
			continue;
		if (!rescue) {
			rescue = list_add(cases);
			rescue->super = volume_super(&set->container, volume);
			finding_add(&rescue->history, "volume", NULL,
				    "It is volume %" PRIu32 " of the %s container %s.", volume->index,
				    container_format_title(set->container.format),
				    uuid_text(&set->container.uuid).text);
			if (is_split)
				finding_add(&rescue->history, code_name(CODE_SPLIT), NULL,
					    "The container's disks have diverged (split brain), so each side "
					    "may have "
					    "writes that the other lacks.");
		}
		if (volume->slots.count >= volume->shape.disks && shape_check(&volume->shape, IGNORED) == 0)
			find_recoveries(&account, rescue);
		conclude(&account, rescue);
	}
}

/* The sets point into the devices of the facts. */
static int merge_some(const struct rescue_facts *facts, const bool *is_chosen, const struct container *like,
		      struct container_set *set)
{
	const device_list *devices = facts->sampler->devices;
	device_list chosen = { xalloc(devices->count, sizeof(struct device)), devices->count, 0 };

	for (size_t i = 0; i < devices->count; i++)
		if (is_chosen[i])
			chosen.items[i] = devices->items[i];

	const int result = container_set_scan(&chosen, like, false, set, IGNORED);

	list_each (member, &set->members)
		member->device = &devices->items[member->device - chosen.items];
	list_clear(&chosen);
	return result;
}

static size_t newest_left(const device_list *devices, const struct container *like, const bool *is_taken)
{
	size_t newest = SIZE_MAX;

	for (size_t i = 0; i < devices->count; i++) {
		const struct container *copy = device_container(&devices->items[i]);

		if (copy && !is_taken[i] && container_same(copy, like) &&
		    (newest == SIZE_MAX ||
		     copy->generation > device_container(&devices->items[newest])->generation))
			newest = i;
	}
	return newest;
}

/* A side is the newest copy that is left, and every other that merges with it. */
static void study_sides(const struct rescue_facts *facts, const struct container *like, case_list *cases)
{
	const device_list *devices = facts->sampler->devices;
	AUTO_FREE bool *is_taken = xalloc(devices->count, sizeof(bool));

	for (size_t first; (first = newest_left(devices, like, is_taken)) != SIZE_MAX;) {
		AUTO_FREE bool *is_chosen = xalloc(devices->count, sizeof(bool));
		AUTO(container_set_free) struct container_set set = { 0 };

		is_chosen[first] = is_taken[first] = true;
		for (size_t i = 0; i < devices->count; i++) {
			if (is_taken[i])
				continue;
			is_chosen[i] = true;
			is_chosen[i] = is_taken[i] = merge_some(facts, is_chosen, like, &set) == 0;
			container_set_free(&set);
		}
		if (merge_some(facts, is_chosen, like, &set) == 0)
			study_side(facts, &set, true, cases);
	}
}

size_t volumes_study(const struct rescue_facts *facts, case_list *cases)
{
	const device_list *devices = facts->sampler->devices;
	const size_t before = cases->count;

	list_each (device, devices) {
		AUTO(container_set_free) struct container_set set = { 0 };

		/* Firmware metadata often outlives its use. */
		if (!device_leads_container(devices, device) ||
		    (!facts->word && !facts->devices_are_named && device_super(device, NULL)))
			continue;
		if (container_set_scan(devices, device_container(device), false, &set, IGNORED) == 0)
			study_side(facts, &set, false, cases);
		else
			study_sides(facts, device_container(device), cases);
	}
	return cases->count - before;
}
