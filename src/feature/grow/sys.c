#include "grow/sys.h"

#include "base/units.h"
#include "block/mapping.h"
#include "block/stack.h"
#include "grow/plan_stage.h"
#include "md/md.h"
#include "os/file.h"

#include <sys/stat.h>
#include <unistd.h>

void grow_make_writable(const struct array *array)
{
	if (array->state != ARRAY_READ_AUTO)
		return;
	/* To a volume, "active" would also say that it is marked dirty, and "clean" would wake no reshape. */
	if (array_is_volume(array) && !array->frozen)
		md_set(array->node, "sync_action", "idle");
	else
		md_set(array->node, "array_state", array_is_volume(array) ? "clean" : "active");
}

bool grow_is_suspended(const struct array *array)
{
	uint64_t end = 0;

	return md_get_u64(array->node, "suspend_hi", &end) == 0 && end;
}

/* mdadm's own helper moves sync_max on within seconds. */
bool reshape_is_abandoned(const struct array *array)
{
	struct strbuf completed;
	uint64_t limit, later;

	if (md_get_u64(array->node, "sync_max", &limit) < 0)
		return false;
	for (int snapshot = 0; snapshot < 3; snapshot++) {
		sleep(1);
		if (md_get_u64(array->node, "sync_max", &later) < 0 || later != limit)
			return false;
	}
	return md_get(array->node, "sync_completed", &completed) < 0 ||
	       strtoull(completed.text, NULL, 10) >= limit;
}

void grow_lift_limit(const struct array *array)
{
	md_set(array->node, "sync_max", "max");
}

void grow_reset_array_size(const struct array *array)
{
	if (array->sectors == shape_array_sectors(&array->shape, array->used_sectors))
		md_set(array->node, "array_size", "default");
}

void grow_reset_stripe_cache(const struct array *array, const struct array *reshaping)
{
	const uint64_t needed =
		stripes_for_reshape(MAX(array->shape.chunk_sectors, reshaping->shape.chunk_sectors));
	uint64_t size;

	if (!array->reshaping && needed > DEFAULT_STRIPES &&
	    md_get_u64(array->node, "stripe_cache_size", &size) == 0 && size == needed)
		md_set(array->node, "stripe_cache_size", strbuf("%d", DEFAULT_STRIPES).text);
}

static uint64_t number_of(const char *name, const char *attribute)
{
	uint64_t number;

	return parse_u64(stack_attribute(name, attribute).text, &number) ? number : 0;
}

/* Other versions keep the superblock at the end of the member, and an inactive array does not tell. */
static uint64_t array_reach(const char *array, const char *member)
{
	const struct strbuf version = stack_attribute(array, "md/metadata_version");
	const uint64_t kib = number_of(array, strbuf("md/dev-%s/size", member).text);

	if (!kib || !(streq(version.text, "1.1") || streq(version.text, "1.2")))
		return UINT64_MAX;
	return number_of(array, strbuf("md/dev-%s/offset", member).text) + SECTORS(kib * KIB);
}

static struct device_user user_of_layer(const struct disk *disk, const struct layer *layer)
{
	const struct strbuf mapped = stack_attribute(layer->name, "dm/name");

	if (layer->kind == LAYER_PARTITION)
		return (struct device_user){
			strbuf("the partition /dev/%s", layer->name),
			strbuf("Shrink or delete it first, and tell the kernel: partx -u %s", disk->path),
			number_of(layer->name, "start") + number_of(layer->name, "size"),
		};
	if (layer->kind == LAYER_ARRAY)
		return (struct device_user){
			strbuf("the array /dev/%s", layer->name),
			strbuf("Take it out of that array first, or stop that: mdkeep stop %s", layer->name),
			array_reach(layer->name, disk->name),
		};
	if (!mapped.text[0])
		return (struct device_user){ strbuf("/dev/%s", layer->name),
					     strbuf("Stop that device first."), UINT64_MAX };
	return (struct device_user){
		strbuf("the mapping /dev/mapper/%s", printable(mapped.text).text),
		strbuf("Shrink or close it first. To see what it uses: dmsetup table %s",
		       shell_word(mapped.text).text),
		mapping_reach(layer->name, disk->name),
	};
}

/* A loop device is no holder of the device that backs it. */
static struct device_user user_of_loop(const struct disk *disk, const char *name)
{
	const struct strbuf backing = stack_attribute(name, "loop/backing_file");
	struct stat status;

	if (!after_prefix(backing.text, "/dev/") || stat(backing.text, &status) < 0 ||
	    !S_ISBLK(status.st_mode) || status.st_rdev != disk->number)
		return (struct device_user){ 0 };
	return (struct device_user){
		strbuf("the loop device /dev/%s", name),
		strbuf("Detach it first: losetup -d /dev/%s", name),
		divide_up(number_of(name, "loop/offset"), SECTOR_BYTES) + number_of(name, "size"),
	};
}

static void keep_further(struct device_user *furthest, struct device_user user)
{
	if (user.sectors > furthest->sectors)
		*furthest = user;
}

struct device_user furthest_user(const struct disk *disk)
{
	AUTO(layers_free) layer_list above = stack_above(disk->name, STACK_NEXT);
	AUTO(strings_free) string_list names = { 0 };
	struct device_user furthest = { 0 };

	list_each (layer, &above)
		keep_further(&furthest, user_of_layer(disk, layer));
	directory_list("/sys/block", &names, IGNORED);
	list_each (name, &names)
		if (after_prefix(*name, "loop"))
			keep_further(&furthest, user_of_loop(disk, *name));
	return furthest;
}
