/* Whether what lies on an array lets it change its size. */
#include "grow/plan.h"

#include "base/units.h"
#include "plan/partitions.h"

enum cut_rule cut_rule_of(const struct grow_request *request)
{
	return request->truncate            ? CUT_UNMEASURED
	       : request->cuts_unrecognised ? CUT_UNRECOGNISED
					    : CUT_NOTHING;
}

static bool is_ext(const char *type)
{
	return streq(type, "ext2") || streq(type, "ext3") || streq(type, "ext4");
}

bool array_contents_can_grow(const struct array_contents *contents)
{
	const char *type = contents->content.type;

	return is_ext(type) || streq(type, "xfs") || streq(type, "btrfs") || streq(type, "LVM2_member") ||
	       streq(type, "crypto_LUKS") || streq(type, "gpt") || streq(type, "dos");
}

struct strbuf array_contents_text(const struct array_contents *contents)
{
	return contents->content.type[0] ? content_text(&contents->content)
					 : strbuf("nothing that is recognised");
}

static void hint_shrinking(const struct content *content, uint64_t kib, const char *device, struct error *err)
{
	if (is_ext(content->type))
		error_set_hint(err, "Shrink it first, unmounted: resize2fs %s %" PRIu64 "K", device, kib);
	else if (streq(content->type, "LVM2_member"))
		error_set_hint(err, "Shrink it first: pvresize --setphysicalvolumesize %" PRIu64 "K %s", kib,
			       device);
	else if (streq(content->type, "crypto_LUKS"))
		error_set_hint(
			err, "Open it, shrink what is inside, and shrink the mapping with cryptsetup resize. "
			     "It is measured while it is open.");
	else if (streq(content->type, "xfs"))
		error_set_hint(err, "XFS cannot be shrunk: copy its files elsewhere, and make it anew.");
	else
		error_set_hint(err, "Shrink it to %" PRIu64 " KiB or less first.", kib);
}

bool is_shrink(const struct array *array, uint64_t sectors)
{
	const uint64_t whole = level_is_redundant(array->shape.level)
				       ? shape_array_sectors(&array->shape, array->used_sectors)
				       : 0;

	return array->shape.level != LEVEL_LINEAR && sectors < MAX(array->sectors, whole);
}

static int check_contents_fit(const struct array_contents *contents, uint64_t sectors, enum cut_rule rule,
			      const char *device, struct error *err)
{
	const struct content *content = &contents->content;
	const struct strbuf size = size_text(BYTES(sectors));

	if (contents->sectors ? contents->sectors <= sectors
			      : rule == CUT_UNMEASURED || (rule == CUT_UNRECOGNISED && !content->type[0]))
		return 0;
	if (contents->sectors) {
		error_set(err, ERROR_REFUSED, "cuts-data", "%s would shrink to %s, cutting %s off %s", device,
			  size.text, size_text(BYTES(contents->sectors - sectors)).text,
			  content_text(content).text);
	} else {
		error_set(err, ERROR_REFUSED, "unknown-contents", "%s would shrink to %s, and %s", device,
			  size.text,
			  content->type[0]
				  ? strbuf("the size of %s cannot be told", content_text(content).text).text
				  : "what it holds is not recognised");
		error_set_hint(err, "If nothing past that is needed: mdkeep grow, with --truncate.");
	}
	if (contents->sectors || streq(content->type, "crypto_LUKS"))
		hint_shrinking(content, BYTES(sectors) / KIB, device, err);
	return -EPERM;
}

static int check_user_fits(const struct device_user *user, uint64_t sectors, const char *device,
			   struct error *err)
{
	if (user->sectors <= sectors)
		return 0;
	error_set(err, ERROR_REFUSED, "cuts-user", "%s would shrink to %s, and %s %s", device,
		  size_text(BYTES(sectors)).text, user->name.text,
		  user->sectors == UINT64_MAX
			  ? "may use all of it"
			  : strbuf("reaches to %s", size_text(BYTES(user->sectors)).text).text);
	error_set_hint(err, "%s", user->advice.text);
	return -EPERM;
}

int check_fits(const struct array_contents *contents, const struct array *array, uint64_t sectors,
	       enum cut_rule rule, struct error *err)
{
	/* What an array_size hides already, the admin has tried doing without. */
	const bool was_tried = sectors >= array->sectors;

	if (contents->sectors)
		TRY(check_contents_fit(contents, sectors, rule, array->device, err));
	if (!was_tried || contents->user.sectors != UINT64_MAX)
		TRY(check_user_fits(&contents->user, sectors, array->device, err));
	if (contents->gpt_is_damaged && rule != CUT_UNMEASURED)
		return with_hint(
			error_refuse(err, "damaged-gpt",
				     "the first copy of the GPT on %s is damaged, and a shrink would cut "
				     "off the second",
				     array->device),
			err,
			"Repair it first: echo w | fdisk %s\nIf the table is not needed: mdkeep grow, with "
			"--truncate.",
			array->device);
	return was_tried ? 0 : check_contents_fit(contents, sectors, rule, array->device, err);
}

void plan_refit_gpt(const struct device *array, uint64_t sectors, const struct partition_table *table,
		    struct plan *plan)
{
	plan_begin(plan, "grow", "Rewrite the GPT of %s for %s", array->disk.path,
		   size_text(BYTES(sectors)).text);
	plan_table_in_use(plan, array, table);
}

void plan_array_size(const struct array *array, uint64_t sectors, struct plan *plan)
{
	plan_about(plan, array);
	plan_begin(plan, "grow", "Set the size of %s", array->device);
	plan_attribute(plan, "array_size", "%s",
		       sectors == GROW_SIZE_MAX ? "default" : strbuf("%" PRIu64, BYTES(sectors) / KIB).text);
}
