#include "pool/view.h"

#include "view/table.h"

#define PICTURE_CELLS 48

static struct strbuf picture_of(const struct slicing *slicing, const struct sliced_disk *disk,
				uint64_t cell_bytes)
{
	static const char marks[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ#@";
	struct strbuf picture = { 0 };
	size_t length = 0;

	for (uint32_t number = 1; number <= MOST_TIERS; number++)
		for (uint64_t cells = MAX(slicing->slice_bytes[number] / cell_bytes, 1);
		     disk->has & TIER_BIT(number) && cells; cells--)
			picture.text[length++] = marks[number];
	memset(picture.text + length, '.', (size_t)(disk->free_bytes / cell_bytes));
	return picture;
}

void show_slices(struct text *out, const struct style *style, const struct slicing *slicing)
{
	AUTO(table_free)
	struct table disks = table_new(style, ">DISK|SLICES, BY TIER"),
		     tiers = table_new(style, ">TIER|LEVEL|>SLICES|>EACH|>CAPACITY");
	uint64_t largest = 0;

	list_each (disk, &slicing->disks)
		largest = MAX(largest, disk->bytes);
	list_each (disk, &slicing->disks) {
		table_row(&disks);
		table_cell(&disks, TONE_PLAIN, "%s", size_text(disk->bytes).text);
		table_cell(&disks, TONE_PLAIN, "%s",
			   picture_of(slicing, disk, largest / (PICTURE_CELLS + 1) + 1).text);
	}
	for (uint32_t number = 1; number <= MOST_TIERS && slicing_tier_bytes(slicing, number); number++) {
		table_row(&tiers);
		table_cell(&tiers, TONE_PLAIN, "%" PRIu32, number);
		table_cell(&tiers, TONE_PLAIN, "%s",
			   level_name(tier_level(slicing->redundancy, slicing_width(slicing, number))));
		table_cell(&tiers, TONE_PLAIN, "%" PRIu32, slicing_width(slicing, number));
		table_cell(&tiers, TONE_PLAIN, "%s", size_text(slicing->slice_bytes[number]).text);
		table_cell(&tiers, TONE_PLAIN, "%s", size_text(slicing_tier_bytes(slicing, number)).text);
	}
	text_add(out, "\n");
	show(out, style, TONE_STRONG,
	     "With --level mixed --redundancy %" PRIu32 "; dots are unused:", slicing->redundancy);
	text_add(out, "\n\n");
	table_show(out, &disks, 2);
	text_add(out, "\n");
	table_show(out, &tiers, 2);
}

void json_add_slices(json_object *document, const struct slicing *slicing)
{
	json_object *list = json_list(document, "tiers");

	for (uint32_t number = 1; number <= MOST_TIERS && slicing_tier_bytes(slicing, number); number++) {
		json_object *tier = json_append(list, json_new());

		json_set_text(tier, "level",
			      level_name(tier_level(slicing->redundancy, slicing_width(slicing, number))));
		json_set_u64(tier, "slots", slicing_width(slicing, number));
		json_set_u64(tier, "slice_bytes", slicing->slice_bytes[number]);
		json_set_u64(tier, "capacity_bytes", slicing_tier_bytes(slicing, number));
	}
}
