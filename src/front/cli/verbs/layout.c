#include "base/units.h"
#include "cli/common.h"
#include "create/plan_layouts.h"
#include "engine/gather.h"
#include "pool/plan_layout.h"
#include "pool/view.h"
#include "view/table.h"

/* Far beyond any disk, and low enough that no product of them overflows. */
#define LARGEST_DISK (KIB * TIB)
#define FASTEST_DISK TIB

/* Typical of a desktop hard disk, and of a SATA solid-state disk. */
static const struct disk_set spinning = { .bytes_per_second = 150 * MIB, .iops = 150, .error_exponent = 14 };
static const struct disk_set solid = { .bytes_per_second = 500 * MIB, .iops = 50000, .error_exponent = 16 };

typedef LIST(struct layout_estimate) layout_estimate_list;

static void layout_estimates_free(layout_estimate_list *estimates)
{
	list_clear(estimates);
}

/* Each word is a disk, or a size. */
static int measure_disks(const string_list *words, struct disk_set *disk_set, struct slicing *slicing,
			 struct error *err)
{
	AUTO_FREE struct disk *disks = xalloc(words->count, sizeof(*disks));
	uint64_t smallest = UINT64_MAX, total = 0, bytes;
	bool all_solid = true;

	for (size_t i = 0; i < words->count; i++) {
		if (!disk_size_parse(words->items[i], &bytes)) {
			TRY(gather_disk(words->items[i], &disks[i], err));
			bytes = BYTES(disks[i].sectors);
		}
		for (size_t other = 0; other < i; other++)
			if (disks[i].path[0] && disks[other].path[0] &&
			    disks_overlap(&disks[other], &disks[i]))
				return error_usage(err, "%s is named twice", printable(disks[i].path).text);
		bytes = MIN(bytes, LARGEST_DISK + 1);
		smallest = MIN(smallest, bytes);
		total += bytes;
		all_solid &= disks[i].number && !disks[i].rotational;
		*list_add(&slicing->disks) = sliced_disk(bytes, 0);
	}
	*disk_set = all_solid ? solid : spinning;
	disk_set->smallest_bytes = smallest;
	disk_set->total_bytes = total;
	return 0;
}

static int read_disk_set(const struct call *call, struct disk_set *disk_set, struct slicing *slicing,
			 struct error *err)
{
	const uint64_t disks = option_number(call, "disks", call->operands.count);

	if (option_given(call, "disks") != option_given(call, "disk-size"))
		return error_usage(err, "--disks and --disk-size go together, in place of devices");
	if (disks < 2 || disks >= MAX_MEMBERS)
		return error_usage(err, "an array has from 2 to %d disks", MAX_MEMBERS - 1);
	*disk_set = spinning;
	(void)disk_size_parse(option_text(call, "disk-size") ?: "", &disk_set->smallest_bytes);
	disk_set->total_bytes = disks * MIN(disk_set->smallest_bytes, LARGEST_DISK);
	if (call->operands.count)
		TRY(measure_disks(&call->operands, disk_set, slicing, err));
	while (slicing->disks.count < disks)
		*list_add(&slicing->disks) = sliced_disk(disk_set->smallest_bytes, 0);
	disk_set->disks = (uint32_t)disks;
	disk_set->bytes_per_second = option_number(call, "speed", disk_set->bytes_per_second);
	disk_set->iops = option_number(call, "iops", disk_set->iops);
	disk_set->error_exponent = (uint32_t)option_number(call, "error-rate", disk_set->error_exponent);
	if (disk_set->smallest_bytes < MIB || disk_set->smallest_bytes > LARGEST_DISK)
		return error_usage(err, "a disk must hold from 1 MiB to %s", size_text(LARGEST_DISK).text);
	if (!disk_set->bytes_per_second || disk_set->bytes_per_second > FASTEST_DISK)
		return error_usage(err, "--speed must be more than 0, and at most %s",
				   size_text(FASTEST_DISK).text);
	if (disk_set->error_exponent < 10 || disk_set->error_exponent > 20)
		return error_usage(
			err, "--error-rate takes an exponent from 10 to 20, such as 14 for 1 in 10^14 bits");
	return 0;
}

/* Each level that the disks suit; a nested one in the fewest groups that divide them. */
static void compare_all(const struct disk_set *disk_set, uint32_t groups, layout_estimate_list *estimates)
{
	static const enum level levels[] = { LEVEL_RAID0, LEVEL_RAID1, LEVEL_RAID5, LEVEL_RAID6,
					     LEVEL_RAID10 };
	struct layout_estimate estimate;

	array_each (level, levels)
		if (layout_estimate_of(disk_set, *level, 0, &estimate, IGNORED) == 0)
			*list_add(estimates) = estimate;
	array_each (level, levels) {
		for (uint32_t count = groups ?: 2;
		     level_has_parity(*level) && count <= MIN(groups ?: disk_set->disks, disk_set->disks);
		     count++) {
			if (layout_estimate_of(disk_set, *level, count, &estimate, IGNORED) == 0) {
				*list_add(estimates) = estimate;
				break;
			}
		}
	}
}

static void add_json(json_object *document, const struct disk_set *disk_set,
		     const layout_estimate_list *estimates)
{
	json_object *assumptions = json_set_object(document, "assumptions");

	json_set_u64(assumptions, "disks", disk_set->disks);
	json_set_u64(assumptions, "disk_bytes", disk_set->smallest_bytes);
	json_set_u64(assumptions, "bytes_per_second", disk_set->bytes_per_second);
	json_set_u64(assumptions, "iops", disk_set->iops);
	json_set_u64(assumptions, "error_exponent", disk_set->error_exponent);
	list_each (estimate, estimates) {
		json_object *object = json_add_item(document, "layouts");
		const double chance = estimate->read_error_chance;

		json_set_text(object, "level", estimate->level.text);
		json_set_u64_if(object, "groups", estimate->groups, estimate->groups);
		json_set_u64(object, "capacity_bytes", estimate->capacity_bytes);
		json_set_u64(object, "unused_bytes", estimate->unused_bytes);
		json_set_u64(object, "redundancy", estimate->survives);
		json_set_u64(object, "redundancy_at_best", estimate->survives_at_best);
		json_set_u64(object, "bytes_per_second", estimate->bytes_per_second);
		json_set_u64(object, "read_iops", estimate->read_iops);
		json_set_u64(object, "write_iops", estimate->write_iops);
		json_set_u64_if(object, "rebuild_seconds", estimate->survives, estimate->rebuild_seconds);
		json_set_u64_if(object, "rebuild_read_bytes", estimate->survives,
				estimate->rebuild_read_bytes);
		json_set(object, "read_error_chance",
			 estimate->survives ? json_object_new_double_s(chance, strbuf("%.4g", chance).text)
					    : NULL);
		json_set_bool(object, "read_error_loses_data", estimate->read_error_loses_data);
	}
}

static struct strbuf read_error_text(const struct layout_estimate *estimate)
{
	const double percent = 100 * estimate->read_error_chance;
	const char *outcome = estimate->read_error_loses_data ? "lost" : "fixed";

	if (percent < 0.1)
		return strbuf("<0.1%%, %s", outcome);
	if (percent > 99)
		return strbuf(">99%%, %s", outcome);
	return strbuf("%.*f%%, %s", percent < 10, percent, outcome);
}

static void add_row(struct table *table, const struct layout_estimate *estimate)
{
	const uint32_t survives = estimate->survives;

	table_row(table);
	table_cell(table, TONE_STRONG, "%s%s", estimate->level.text,
		   estimate->groups ? strbuf(" (%" PRIu32 ")", estimate->groups).text : "");
	table_cell(table, TONE_PLAIN, "%s", size_text(estimate->capacity_bytes).text);
	table_cell(table, TONE_PLAIN, "%s",
		   estimate->unused_bytes ? size_text(estimate->unused_bytes).text : "");
	table_cell(table, survives ? TONE_PLAIN : TONE_BAD, "%" PRIu32 "%s", survives,
		   estimate->survives_at_best > survives
			   ? strbuf("-%" PRIu32, estimate->survives_at_best).text
			   : "");
	table_cell(table, TONE_PLAIN, "%s/s", size_text(estimate->bytes_per_second).text);
	table_cell(table, TONE_PLAIN, "%" PRIu64 "/%" PRIu64, estimate->read_iops, estimate->write_iops);
	table_cell(table, TONE_PLAIN, "%s", survives ? duration_text(estimate->rebuild_seconds).text : "-");
	table_cell(table,
		   estimate->read_error_loses_data && estimate->read_error_chance > 0.01 ? TONE_WARNING
											 : TONE_PLAIN,
		   "%s", survives ? read_error_text(estimate).text : "-");
}

static void show_estimates(struct call *call, const struct disk_set *disk_set,
			   const layout_estimate_list *estimates, const struct slicing *pool)
{
	AUTO(table_free)
	struct table table = table_new(
		&call->style, "LEVEL|>CAPACITY|>UNUSED|>SURVIVES|>STREAM|>IOPS R/W|>REBUILD|READ ERROR");
	AUTO(text_free) struct text notes = { 0 };

	show(&call->out, &call->style, TONE_STRONG, "%" PRIu32 " disks of %s%s", disk_set->disks,
	     size_text(disk_set->smallest_bytes).text,
	     disk_set->total_bytes > disk_set->disks * disk_set->smallest_bytes ? " or more" : "");
	text_add(&call->out, "\n\n");
	list_each (estimate, estimates)
		add_row(&table, estimate);
	table_show(&call->out, &table, 0);
	if (pool->redundancy)
		show_slices(&call->out, &call->style, pool);
	text_addf(&notes,
		  "\nSURVIVES: failed disks, in the worst and the best case. A number after a level is its "
		  "groups.\n"
		  "READ ERROR: the chance of one while one disk is rebuilt, and what becomes of that block.\n"
		  "Assumed: each disk streams %s/s and does %" PRIu64 " IOPS, and no bus or CPU limits them. "
		  "A rebuild has the array to itself, within the kernel's default limit. "
		  "One bit in 10^%" PRIu32
		  " is unreadable: makers state that as a limit, and most disks do far better. "
		  "Metadata takes up to 130 MiB more of each disk.\n"
		  "No level notices corrupt data as it is read, and with one disk of redundancy a scrub "
		  "cannot tell "
		  "which copy is right. create --checksums does both, for 0.8%% of the space, some write "
		  "speed and TRIM; "
		  "it does not suit /boot.",
		  size_text(disk_set->bytes_per_second).text, disk_set->iops, disk_set->error_exponent);
	show_prose(&call->out, &call->style, text_string(&notes));
}

/* Gives the slices for the first redundancy that the disks allow. */
static void add_pools(const struct call *call, const struct disk_set *disk_set, const struct slicing *blank,
		      struct slicing *shown, layout_estimate_list *estimates)
{
	for (uint32_t redundancy = 1; redundancy <= 2 && blank->disks.count <= MOST_POOL_DISKS;
	     redundancy++) {
		AUTO(slicing_free) struct slicing slicing = *blank;

		list_detach(&slicing.disks);
		slicing.redundancy = redundancy;
		slicing_extend(&slicing);
		if (option_number(call, "redundancy", redundancy) != redundancy ||
		    !slicing_capacity(&slicing))
			continue;
		*list_add(estimates) = pool_estimate(disk_set, &slicing);
		if (!shown->redundancy)
			*shown = TAKE(slicing);
	}
}

static int run_layout(struct call *call, struct error *err)
{
	AUTO(layout_estimates_free) layout_estimate_list estimates = { 0 };
	uint32_t groups = (uint32_t)option_number(call, "groups", 0);
	AUTO(slicing_free) struct slicing blank = { 0 }, pool = { 0 };
	struct disk_set disk_set;

	TRY(read_disk_set(call, &disk_set, &blank, err));
	if (option_is(call, "level", POOL_LEVEL)) {
		add_pools(call, &disk_set, &blank, &pool, &estimates);
		if (!estimates.count)
			return error_usage(
				err,
				"a pool has a redundancy of 1 or 2, more disks than that, and at most %d",
				MOST_POOL_DISKS);
	} else if (option_given(call, "level")) {
		TRY(option_groups(call, &groups, err));
		TRY(layout_estimate_of(&disk_set, option_base_level(call), groups, list_add(&estimates),
				       err));
	} else {
		compare_all(&disk_set, groups < 2 ? 0 : groups, &estimates);
		if (disk_set.total_bytes > disk_set.disks * disk_set.smallest_bytes ||
		    option_given(call, "redundancy"))
			add_pools(call, &disk_set, &blank, &pool, &estimates);
	}
	if (call->json) {
		add_json(call->json, &disk_set, &estimates);
		json_add_slices(call->json, &pool);
	} else {
		show_estimates(call, &disk_set, &estimates, &pool);
	}
	return 0;
}

VERB(layout) = {
	.name = "layout",
	.summary = "compare the levels for some disks, before creating anything",
	.group = GROUP_LOOK,
	.operands = OPERANDS({ "DEV", VALUE_DEVICE, .repeats = true }),
	.options = OPTIONS({ "disks", .kind = VALUE_COUNT, .help = "how many disks, in place of naming them",
			     .replaces_operands = true },
			   { "disk-size", .kind = VALUE_SIZE,
			     .help = "the size of each of those; TB is decimal, and T or TiB binary" },
			   { "level", 'l', VALUE_LEVEL, .value = "LEVEL", .choices = NESTED_LEVELS,
			     .help = "only this level" },
			   GROUPS_OPTION, REDUNDANCY_OPTION,
			   { "speed", .kind = VALUE_SIZE, .help = "what one disk streams in a second" },
			   { "iops", .kind = VALUE_COUNT,
			     .help = "how many small requests one disk does in a second" },
			   { "error-rate", .kind = VALUE_COUNT, .help = "one bit in 10^N is unreadable" }),
	.examples = "mdkeep layout /dev/sd[b-g]\nmdkeep layout 4TB 4TB 12TB 12TB\n"
		    "mdkeep layout --disks 8 --disk-size 16T --error-rate 15\n"
		    "mdkeep layout --level 60 --groups 3 --disks 18 --disk-size 4T",
	.run = run_layout,
};
