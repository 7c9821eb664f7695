/* The groups of a RAID50 or RAID60, and the tiers of a pool. */
#include "engine/gather.h"

#include "model/nested.h"
#include "model/pool.h"

/* Another host's pool answers to its bare name only if no other pool does. */
static const struct array *tier_meant(const array_list *arrays, const char *word)
{
	const struct array *own = list_find(
		array, arrays, tier_is_of(array->name, &array->uuid, word) && !strchr(array->name, ':'));
	const struct array *any = list_find(array, arrays, tier_is_of(array->name, &array->uuid, word));

	if (own || !any)
		return own;

	const struct strbuf pool = pool_word(&any->uuid);

	return list_any(array, arrays,
			tier_is_of(array->name, &array->uuid, word) &&
				!tier_is_of(array->name, &array->uuid, pool.text))
		       ? NULL
		       : any;
}

array_list gather_tiers(const char *word)
{
	AUTO(arrays_free) array_list names = { 0 };
	array_list tiers = { 0 };
	struct array tier;

	(void)gather_names(&names, IGNORED);

	const struct array *first = tier_meant(&names, word);

	if (!first || list_any(array, &names, array_is_called(array, word)))
		return tiers;

	const struct strbuf pool = pool_word(&first->uuid);

	list_each (array, &names)
		if (tier_is_of(array->name, &array->uuid, pool.text) &&
		    gather_node(array->node, &tier, IGNORED) == 0)
			*list_add(&tiers) = tier;
	list_sort(&tiers, compare_array_uuids);
	return tiers;
}

array_list gather_group_arrays(const char *word)
{
	AUTO(array_free) struct array top = { 0 };
	array_list groups = { 0 };

	if (gather_array(word, &top, IGNORED) < 0)
		return gather_tiers(word);
	if (!array_may_be_top(&top))
		return groups;
	list_each (member, &top.members) {
		AUTO(array_free) struct array group = { 0 };

		if (gather_node(member->disk.name, &group, IGNORED) == 0 && array_is_group_of(&group, &top))
			*list_add(&groups) = TAKE(group);
	}
	return groups;
}

string_list gather_groups(const char *word)
{
	AUTO(arrays_free) array_list groups = gather_group_arrays(word);
	string_list words = { 0 };

	list_each (group, &groups)
		strings_add(&words, group->device);
	if (!words.count)
		strings_add(&words, word);
	return words;
}

string_list gather_groups_or_volumes(const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	string_list words = { 0 };

	if (gather_array(word, &array, IGNORED) == 0)
		list_each (volume, &array.volumes)
			if (level_is_redundant(volume->shape.level))
				strings_add(&words, volume->device);
	return words.count ? words : gather_groups(word);
}

int gather_group_of_member(const char *word, const char *member, struct strbuf *group, struct error *err)
{
	AUTO(arrays_free) array_list groups = gather_group_arrays(word);
	const struct array *holder = NULL;

	list_each (candidate, &groups) {
		const struct member *found;

		if (gather_member(candidate, member, &found, IGNORED) < 0)
			continue;
		if (holder)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "%s could be in %s or in %s", shell_word(member).text,
						      printable(holder->name).text,
						      printable(candidate->name).text),
					 err, "Name the group in place of %s.", shell_word(word).text);
		holder = candidate;
	}
	*group = strbuf("%s", holder ? holder->device : word);
	return 0;
}

/* Slots that want a disk; negative by the number of spares to spare. */
static int64_t need_of(const struct array *group)
{
	return (int64_t)array_empty_slots(group) -
	       (int64_t)(array_count(group, MEMBER_SPARE) + array_count(group, MEMBER_REBUILDING));
}

int gather_group_for_disk(const char *word, const char *path, struct strbuf *group, struct error *err)
{
	AUTO(arrays_free) array_list groups = gather_group_arrays(word);
	AUTO(device_free) struct device device = { 0 };
	const struct array *chosen = groups.items;

	if (groups.count)
		TRY(gather_device(path, PROBE_SUPERS, &device, err));
	list_each (candidate, &groups)
		if (need_of(candidate) > need_of(chosen))
			chosen = candidate;
	list_each (candidate, &groups)
		if (device_super(&device, &candidate->uuid))
			chosen = candidate;
	*group = strbuf("%s", chosen ? chosen->device : word);
	return 0;
}

void gather_with_groups(const char *word, string_list *words)
{
	AUTO(strings_free) string_list groups = gather_groups(word);
	AUTO(arrays_free) array_list tiers = gather_tiers(word);

	list_each (group, &groups)
		if (!streq(*group, word))
			strings_add(words, *group);
	if (!tiers.count)
		strings_add(words, word);
}
