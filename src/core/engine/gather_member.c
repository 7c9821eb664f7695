/* The part of engine/gather.h that finds the member which a word names. */
#include "block/disk.h"
#include "engine/gather.h"
#include "model/drive.h"

static bool is_called(const struct disk *disk, const char *word)
{
	return streq(word, disk->name) || streq(word, disk->path) || streq(word, disk->stable_path);
}

static int member_by_serial(const struct array *array, const char *serial, const struct member **found,
			    struct error *err)
{
	list_each (member, &array->members) {
		if (!disk_has_serial(&member->disk, serial))
			continue;
		if (*found)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "both %s and %s have the serial number %s",
						      (*found)->disk.path, member->disk.path,
						      printable(serial).text),
					 err, "Name the member by its path.");
		*found = member;
	}
	return 0;
}

/* The one that has the slot; else the one that is filling it; else the one that had it. */
static const struct member *member_by_slot(const struct array *array, int slot)
{
	list_each (member, &array->members)
		if (member->slot == slot)
			return member;
	return list_find(member, &array->members, member->last_slot == slot);
}

static int no_such_member(const struct array *array, const char *word, struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_NO_SUCH_MEMBER), "%s is not a member of %s",
				      shell_word(word).text, printable(array->name).text),
			 err, "See its members, slots and serial numbers: mdkeep status %s",
			 array_word(array).text);
}

const struct disk *partition_named(const struct array *array, const char *word)
{
	struct disk disk = { 0 };
	const bool is_present = strchr(word, '/') && disk_by_path(word, &disk, IGNORED) == 0;

	list_each (member, &array->members)
		if (!member->disk.gone && member->disk.number != member->disk.whole &&
		    (is_present ? member->disk.whole == disk.number : names_disk_of(word, &member->disk)))
			return &member->disk;
	list_each (member, &array->members)
		if (member->disk.gone && names_disk_of(word, &member->disk))
			return &member->disk;
	list_each (vacancy, &array->vacancies)
		if (names_disk_of(word, &vacancy->last_disk))
			return &vacancy->last_disk;
	return NULL;
}

static int member_by_drive(const struct array *array, const char *word, const struct member **found,
			   struct error *err)
{
	const struct disk *partition = partition_named(array, word);

	if (!partition)
		return no_such_member(array, word, err);
	list_each (member, &array->members) {
		if (&member->disk != partition &&
		    (partition->gone || !partition->number || member->disk.whole != partition->whole))
			continue;
		if (*found)
			return with_hint(error_refuse(err, code_name(CODE_AMBIGUOUS),
						      "both %s and %s lie on %s", (*found)->disk.path,
						      member->disk.path, shell_word(word).text),
					 err, "Name the member by its path.");
		*found = member;
	}
	return 0;
}

int gather_member(const struct array *array, const char *word, const struct member **found, struct error *err)
{
	struct disk disk;
	const bool is_device = strchr(word, '/') && disk_by_path(word, &disk, err) == 0;
	uint32_t slot;

	*found = is_device ? array_member_on(array, &disk) : NULL;
	if (!*word)
		return no_such_member(array, word, err);
	list_each (member, &array->members)
		if (!*found && is_called(&member->disk, word))
			*found = member;
	if (!*found)
		TRY(member_by_serial(array, word, found, err));
	if (*found)
		return 0;
	if (parse_u32(after_prefix(word, "slot:") ?: word, &slot) && slot < array_slots(array)) {
		*found = member_by_slot(array, (int)slot);
		return 0;
	}
	list_each (vacancy, &array->vacancies)
		if (is_called(&vacancy->last_disk, word) || streq(word, vacancy->last_disk.serial))
			return 0;
	return member_by_drive(array, word, found, err);
}
