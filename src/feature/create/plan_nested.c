#include "create/plan_nested.h"

#include "base/units.h"
#include "create/plan_draft.h"
#include "create/plan_media.h"

/* One group's share of the request. It owns its lists, but not what they point to. */
struct share {
	struct create_request request;
	device_list devices;
	LIST(struct uuid) random;
};

static void share_free(struct share *share)
{
	list_clear(&share->request.members);
	list_clear(&share->devices);
	list_clear(&share->random);
}

static uint32_t count_slots(const struct create_request *request)
{
	return list_sum(uint32_t, member, &request->members,
			member->role == NEW_ACTIVE || member->role == NEW_MISSING);
}

static uint32_t parity_disks(enum level level)
{
	return level == LEVEL_RAID6 ? 2 : 1;
}

static int check_request(const struct create_request *request, uint32_t groups, const device_list *devices,
			 struct error *err)
{
	const uint32_t slots = count_slots(request), fewest = parity_disks(request->level) + 2;
	const char *level = level_name(request->level);

	if (slots % groups || slots / groups < fewest)
		return with_hint(error_usage(err,
					     "%" PRIu32 " members do not make %" PRIu32
					     " equal groups of %" PRIu32 " or more",
					     slots, groups, fewest),
				 err, "Name more devices, or change --groups.");
	if (request->version != SUPER_1_2 && request->version != SUPER_1_1)
		return error_usage(err, "%s0 needs metadata 1.2 or 1.1, which keep its two layers apart",
				   level);
	if (list_any(member, &request->members, member->role == NEW_JOURNAL))
		return error_usage(err, "the groups of %s0 cannot share a journal", level);
	return devices_check_distinct(devices, err);
}

/* Slots fill one group after another; spares are dealt out in turn. */
static void take_share(const struct create_request *request, const struct create_facts *facts,
		       uint32_t groups, uint32_t index, struct share *share)
{
	const uint32_t width = count_slots(request) / groups, first = index * width;
	uint32_t slot = 0, spare = 0;
	size_t device = 0;

	share->request = *request;
	share->request.members = (typeof(request->members)){ 0 };
	list_each (member, &request->members) {
		const bool is_ours = member->role == NEW_SPARE ? spare++ % groups == index
							       : ++slot > first && slot <= first + width;

		if (is_ours) {
			*list_add(&share->request.members) = *member;
			*list_add(&share->random) = facts->random[member - request->members.items];
		}
		if (is_ours && member->path && device < facts->devices->count)
			*list_add(&share->devices) = facts->devices->items[device];
		device += member->path != NULL;
	}
	(void)list_add(&share->random);
}

static void copy_notices(finding_list *to, const finding_list *from)
{
	list_each (notice, from) {
		/* A filesystem goes on the top, not on a group. */
		bool is_new = !after_prefix(notice->code, "mkfs-");

		list_each (other, to)
			is_new &= !streq(other->message, notice->message);
		if (is_new)
			finding_add(to, notice->code, notice->command, "%s", notice->message);
	}
}

/* So that the next plan chooses another node. */
static void reserve(array_list *taken, const struct array_ref *ref)
{
	struct array *array = list_add(taken);

	array->uuid = ref->uuid;
	STRING_SET(array->node, ref->node);
	STRING_SET(array->link, ref->link);
	STRING_SET(array->device, strbuf("/dev/%s", ref->node).text);
}

static int plan_groups(const struct create_request *request, uint32_t groups,
		       const struct create_facts *facts, const char *name, struct plan *plan,
		       struct error *err)
{
	AUTO(arrays_free) array_list taken = { 0 };
	struct namespace names = *facts->names;

	list_each (array, facts->names->arrays)
		*list_add(&taken) = array_copy(array);
	reserve(&taken, &plan->ref);
	names.arrays = &taken;
	for (uint32_t number = 1; number <= groups; number++) {
		AUTO(share_free) struct share share = { 0 };
		const struct strbuf group_name = nested_group_name(name, number);
		AUTO(plan_free) struct plan group = { 0 };

		take_share(request, facts, groups, number - 1, &share);
		share.request.target = group_name.text;
		share.request.uuid = nested_group_uuid(&plan->ref.uuid, number);

		struct create_facts own = *facts;

		own.devices = &share.devices;
		own.names = &names;
		own.random = share.random.items;
		TRY(plan_create(&share.request, &own, &group, err));
		reserve(&taken, &group.ref);
		copy_notices(&plan->notes, &group.notes);
		plan_take_warnings(plan, &group);
		plan_nest(plan, STEP_PLAN, &group);
	}
	return 0;
}

int plan_nested(const struct create_request *request, uint32_t groups, const struct create_facts *facts,
		struct plan *plan, struct error *err)
{
	const bool has_uuid = !uuid_is_null(&request->uuid);
	struct name_request wanted_name;

	TRY(check_request(request, groups, facts->devices, err));
	TRY(name_request_parse(request->target, &wanted_name, err));
	plan->ref.uuid = nested_top_uuid(has_uuid ? &request->uuid : &facts->random[request->members.count]);
	if (has_uuid && !uuid_equal(&plan->ref.uuid, &request->uuid))
		return error_usage(err, "the UUID of %s0 must end in 00, where its groups have their numbers",
				   level_name(request->level));
	TRY(name_choose(facts->names, &wanted_name, true, plan, err));
	TRY(contents_check(facts->devices->items, facts->devices->count, &request->overwrite, NULL, err));

	const uint32_t width = count_slots(request) / groups;
	const struct media media = media_of(facts->devices);
	const struct shape shape = { .level = request->level, .disks = width };
	struct create_request alike = *request;

	alike.chunk_bytes = request->chunk_bytes ?: media_chunk_bytes(&media, &shape);
	TRY(plan_groups(&alike, groups, facts, wanted_name.name, plan, err));

	const uint64_t stripe_bytes = alike.chunk_bytes * (width - parity_disks(request->level));

	/* A whole stripe goes to each group in turn, so that long writes need not read parity first. */
	plan->detail = xmemdup(stripe_bytes <= GIB ? &stripe_bytes : &alike.chunk_bytes, sizeof(uint64_t));
	step_describe(plan_nest(plan, STEP_STAGE, NULL), "Start %s as a raid0 over the groups",
		      printable(wanted_name.name).text);
	plan_begin(plan, "create", "Create %s0 array %s: %" PRIu32 " groups of %" PRIu32 " members",
		   level_name(request->level), printable(wanted_name.name).text, groups, width);
	return 0;
}
