#include "model/nested.h"

#include "model/pool.h"

#define NUMBER_BYTE 15

struct uuid nested_group_uuid(const struct uuid *top, uint32_t number)
{
	struct uuid uuid = *top;

	uuid.bytes[NUMBER_BYTE] = (uint8_t)number;
	return uuid;
}

struct uuid nested_top_uuid(const struct uuid *any)
{
	return nested_group_uuid(any, 0);
}

struct strbuf nested_group_name(const char *top_name, uint32_t number)
{
	return strbuf("%s.g%" PRIu32, top_name, number);
}

bool array_may_be_top(const struct array *array)
{
	return array->shape.level == LEVEL_RAID0 && !uuid_is_null(&array->uuid) &&
	       !array->uuid.bytes[NUMBER_BYTE];
}

bool array_is_group_of(const struct array *group, const struct array *top)
{
	const struct uuid its_top = nested_top_uuid(&group->uuid);

	if (pool_tier(&group->uuid))
		return uuid_equal(&its_top, &top->uuid);
	if (!array_may_be_top(top) || !group->number || !uuid_equal(&its_top, &top->uuid))
		return false;

	bool is_member = false;

	list_each (member, &top->members) {
		/* With a bare disk beside its groups, the top has no redundancy, and must not seem to. */
		if (!after_prefix(member->disk.name, "md"))
			return false;
		is_member |= member->disk.number == group->number;
	}
	return is_member;
}

struct strbuf super_nested_name(const struct super *super)
{
	const struct strbuf suffix = nested_group_name("", super->uuid.bytes[NUMBER_BYTE]);
	const char *name = array_short_name(super->name);

	if (!level_has_parity(super->shape.level) || !has_suffix(name, suffix.text))
		return (struct strbuf){ 0 };
	return strbuf("%.*s", (int)(strlen(name) - strlen(suffix.text)), name);
}

bool arrays_are_siblings(const array_list *arrays, const struct array *a, const struct array *b)
{
	return list_any(top, arrays, array_is_group_of(a, top) && array_is_group_of(b, top));
}

bool array_may_await_groups(const struct array *array)
{
	return array->state == ARRAY_INACTIVE && !array->uuid.bytes[NUMBER_BYTE];
}

void array_take_cause_of_groups(struct array *top, const array_list *arrays)
{
	enum cause worst = CAUSE_UNKNOWN;

	list_each (group, arrays) {
		const struct uuid its_top = nested_top_uuid(&group->uuid);

		if (group->uuid.bytes[NUMBER_BYTE] && uuid_equal(&its_top, &top->uuid))
			worst = MAX(worst, group->inactivity.cause);
	}
	if (array_may_await_groups(top) && worst >= CAUSE_LACKS_MEMBER && worst <= CAUSE_STALE)
		top->inactivity.cause = worst;
}
