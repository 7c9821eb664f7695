#include "heal/view.h"

#include "base/units.h"
#include "heal/plan.h"
#include "heal/plan_bad_blocks.h"
#include "model/bad_blocks.h"
#include "verdict/damage.h"
#include "view/array_json.h"
#include "view/plan.h"
#include "view/table.h"

static const char *const use_words[] = {
	[SPOT_UNUSED] = "", [SPOT_DATA] = "data", [SPOT_P] = "P", [SPOT_Q] = "Q"
};

static const struct member *suspect_of(const struct location *location, const struct mismatch *mismatch)
{
	return mismatch->suspect < 0 ? NULL : array_slot_holder(&location->array, mismatch->suspect);
}

/* Takes the owners of a mismatch off the front of a list that is a shallow copy. */
static owner_list take_owners(owner_list *rest, size_t mismatch)
{
	owner_list own = { .items = rest->items };

	for (; rest->count && rest->items->mismatch == mismatch; rest->items++, rest->count--)
		own.count++;
	return own;
}

static void add_rows(struct table *table, const struct location *location, const struct mismatch *mismatch,
		     const owner_list *owners)
{
	const struct member *suspect = suspect_of(location, mismatch);
	AUTO(strings_free) string_list words = { 0 };

	list_each (owner, owners)
		owner_describe(owner, &words);
	if (!words.count)
		strings_add(&words, "no data");
	list_each (word, &words) {
		const bool is_first = word == words.items;

		table_row(table);
		table_cell(table, TONE_PLAIN, "%s",
			   is_first ? strbuf("%" PRIu64, BYTES(mismatch->range.start)).text : "");
		table_cell(table, TONE_PLAIN, "%s",
			   is_first ? size_text(BYTES(mismatch->range.length)).text : "");
		table_cell(table, suspect ? TONE_BAD : TONE_WARNING, "%s",
			   !is_first ? ""
			   : suspect ? disk_label(&suspect->disk).text
				     : "cannot tell");
		table_cell(table, TONE_PLAIN, "%s", is_first ? use_words[mismatch->use] : "");
		table_cell(table, TONE_PLAIN, "%s", *word);
	}
}

static struct strbuf smart_text(const struct member_signs *signs)
{
	const struct strbuf trouble = smart_worsening(NULL, &signs->smart);

	return trouble.text[0] ? trouble : strbuf(signs->has_smart ? "healthy" : "not available");
}

static void show_signs(struct text *out, const struct style *style, const struct location *location)
{
	AUTO(table_free)
	struct table table = table_new(style, ">SLOT|MEMBER|>READ ERRORS|>MARKED BAD|WRITE ERROR|SMART");
	int said = BLAME_NONE;

	list_each (mismatch, &location->mismatches)
		said = mismatch->is_harmless ? said : MIN(said, mismatch->suspect);
	if (said == BLAME_NONE)
		return;
	text_add(out, "\n");
	show_prose(out, style,
		   strbuf("%s This is what else is known of each:", blame_text(&location->array, said)).text);
	list_each (signs, &location->signs) {
		const struct member *member = signs->member;

		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%d", member->slot);
		table_cell(&table, TONE_PLAIN, "%s", disk_label(&member->disk).text);
		table_cell(&table, member->read_errors ? TONE_BAD : TONE_PLAIN, "%" PRIu32,
			   member->read_errors);
		table_cell(&table, member->bad_blocks.count ? TONE_BAD : TONE_PLAIN, "%s",
			   size_text(BYTES(member_bad_sectors(member))).text);
		table_cell(&table, TONE_BAD, "%s", member->write_error ? "yes" : "");
		table_cell(&table, TONE_PLAIN, "%s", smart_text(signs).text);
	}
	table_show(out, &table, 2);
}

static void show_hits(struct text *out, const struct style *style, const struct hits *hits)
{
	AUTO(table_free) struct table table = table_new(style, ">OFFSET|>LENGTH|HITS");
	owner_list rest = hits->owners;

	for (size_t i = 0; i < hits->extents.count; i++) {
		const struct extent *extent = &hits->extents.items[i];
		const owner_list owners = take_owners(&rest, i);
		AUTO(strings_free) string_list words = { 0 };

		list_each (owner, &owners)
			owner_describe(owner, &words);
		for (size_t line = 0; line < MAX(words.count, 1); line++) {
			table_row(&table);
			table_cell(&table, TONE_PLAIN, "%s",
				   line ? "" : strbuf("%" PRIu64, BYTES(extent->start)).text);
			table_cell(&table, TONE_PLAIN, "%s",
				   line ? "" : size_text(BYTES(extent->length)).text);
			table_cell(&table, TONE_PLAIN, "%s", words.count ? words.items[line] : "");
		}
	}
	table_show(out, &table, 2);
	list_each (notice, &hits->notices)
		show_notice(out, style, 0, TONE_STRONG, "Note:", notice);
}

static void show_doubts(struct text *out, const struct style *style, const struct hits *doubtful)
{
	if (!doubtful->extents.count)
		return;
	text_add(out, "\n");
	show_prose(out, style,
		   strbuf("%s of data may be wrong, and no scrub can tell: the members were made to agree "
			  "over a mismatch. Check what lies there, or restore it from a backup.",
			  size_text(BYTES(extents_sectors(&doubtful->extents))).text)
			   .text);
	show_hits(out, style, doubtful);
}

static void show_next(struct text *out, const struct style *style, const struct location *location)
{
	const struct strbuf word = array_word(&location->array);
	const struct damage *damage = &location->damage;
	AUTO(strings_free) string_list commands = { 0 };
	struct array array = location->array;

	array.damage = *damage;
	if (location->signs.count) {
		heal_add_distrust_commands(&array, &commands);
		show_prose(out, style, "If you know the bad disk, name it:");
		list_each (command, &commands)
			show_command(out, style, 1, "", *command);
		show_prose(out, style, "If not, the members can be made to agree, right or wrong.");
	}
	if (damage->mismatch_sectors)
		show_command(out, style, 0, "Next:", damage_next_command(&array).text);
	else if (location->doubtful.extents.count)
		show_command(out, style, 0, "Next:", strbuf("mdkeep scrub accept %s", word.text).text);
	else if (location->mismatches.count)
		show_prose(out, style, "They lie in free space or swap, and do no harm.");
}

void show_location(struct text *out, const struct style *style, const struct location *location)
{
	AUTO(table_free) struct table table = table_new(style, ">OFFSET|>LENGTH|SUSPECT|HOLDS|HITS");
	const size_t count = location->mismatches.count;
	owner_list rest = location->owners;

	show(out, style, TONE_STRONG, "%s", location->array.name);
	if (location->read_sectors)
		text_addf(out, ": %s mismatch%s in the %s that were read.\n",
			  count ? strbuf("%zu", count).text : "no", count > 1 ? "es" : "",
			  size_text(BYTES(location->read_sectors)).text);
	else
		text_add(out, ": the members were not read.\n");
	for (size_t i = 0; i < count; i++) {
		const owner_list owners = take_owners(&rest, i);

		add_rows(&table, location, &location->mismatches.items[i], &owners);
	}
	table_show(out, &table, 2);
	show_signs(out, style, location);
	list_each (notice, &location->notices)
		show_notice(out, style, 0, TONE_STRONG, "Note:", notice);
	show_doubts(out, style, &location->doubtful);
	show_next(out, style, location);
}

static json_object *json_owner(const struct owner *owner)
{
	static const char *const kinds[] = { "array", "partition", "volume" };
	json_object *object = json_new();

	json_set_text(object, "kind", kinds[owner->kind]);
	json_set_text(object, "device", strbuf("/dev/%s", owner->node).text);
	json_set_text(object, "path", owner->path);
	json_set_text(object, "partition", owner->partition);
	json_set_u64(object, "offset_bytes", BYTES(owner->extent.start));
	json_set_u64(object, "length_bytes", BYTES(owner->extent.length));
	json_set_text(object, "filesystem", owner->filesystem);
	json_set_bool(object, "searched", owner->searched);
	json_set_bool(object, "free_space", owner->has_free_space);
	json_set_bool(object, "swap", owner->has_swap);
	json_set_bool(object, "metadata", owner->has_metadata);
	json_set_strings(object, "files", &owner->files);
	return object;
}

static json_object *json_mismatch(const struct location *location, const struct mismatch *mismatch,
				  const owner_list *owners)
{
	const struct member *suspect = suspect_of(location, mismatch);
	json_object *object = json_new();

	json_set_u64(object, "offset_bytes", BYTES(mismatch->range.start));
	json_set_u64(object, "length_bytes", BYTES(mismatch->range.length));
	json_set(object, "suspect", suspect ? json_member(suspect) : NULL);
	json_set_text(object, "holds", use_words[mismatch->use]);
	json_set_u64_if(object, "member_offset_bytes", suspect != NULL,
			suspect ? BYTES(suspect->data_offset + mismatch->member_sector) : 0);
	json_set_bool(object, "harmless", mismatch->is_harmless);
	json_set_text(object, "reason", suspect ? NULL : blame_text(&location->array, mismatch->suspect));

	json_object *hits = json_list(object, "hits");

	list_each (owner, owners)
		json_append(hits, json_owner(owner));
	return object;
}

static void json_add_hits(json_object *document, const char *key, const struct hits *hits)
{
	json_object *list = json_list(document, key);
	owner_list rest = hits->owners;

	for (size_t i = 0; i < hits->extents.count; i++) {
		const owner_list owners = take_owners(&rest, i);
		json_object *object = json_append(list, json_new());

		json_set_u64(object, "offset_bytes", BYTES(hits->extents.items[i].start));
		json_set_u64(object, "length_bytes", BYTES(hits->extents.items[i].length));

		json_object *found = json_list(object, "hits");

		list_each (owner, &owners)
			json_append(found, json_owner(owner));
	}
}

void json_add_location(json_object *document, const struct location *location)
{
	owner_list rest = location->owners;

	json_set(document, "array", json_array_identity(&location->array));
	json_set_u64(document, "read_bytes", BYTES(location->read_sectors));
	json_set_bool(document, "truncated", location->truncated);

	json_object *mismatches = json_list(document, "mismatches"),
		    *fs_probes = json_list(document, "evidence");

	for (size_t i = 0; i < location->mismatches.count; i++) {
		const owner_list owners = take_owners(&rest, i);

		json_append(mismatches, json_mismatch(location, &location->mismatches.items[i], &owners));
	}
	list_each (signs, &location->signs) {
		json_object *object = json_append(fs_probes, json_member(signs->member));

		json_set_u64(object, "read_errors", signs->member->read_errors);
		json_set_u64(object, "bad_bytes", BYTES(member_bad_sectors(signs->member)));
		json_set_bool(object, "write_error", signs->member->write_error);
		json_set_text(object, "smart", signs->has_smart ? smart_text(signs).text : NULL);
	}
	json_add_hits(document, "doubtful", &location->doubtful);
	json_add_notices(document, "notices", &location->notices);
}

static void show_way_on(struct text *out, const struct style *style, const struct array *array,
			const struct hits *lost)
{
	AUTO_FREE char *clear = clearing_command(array, lost->extents.count > 0);

	text_add(out, "\n");
	if (lost->extents.count) {
		show_prose(out, style,
			   strbuf("%s of data is lost: it cannot be read, and has to come from a backup.",
				  size_text(BYTES(extents_sectors(&lost->extents))).text)
				   .text);
		show_hits(out, style, lost);
	}
	if (array_is_volume(array)) {
		show_prose(
			out, style,
			"The lists of a firmware RAID volume cannot be cleared. An entry goes when a write "
			"to that place succeeds, or with its disk.");
		show_command(out, style, 0, "To see what it needs:",
			     strbuf("mdkeep status %s", array_word(array).text).text);
		return;
	}
	if (array_empty_slots(array)) {
		/* Some kernels do not rebuild a RAID10 past what is lost. */
		const bool clears_now = array->shape.level == LEVEL_RAID10 && lost->extents.count;

		if (!clears_now)
			show_prose(out, style, "The lists can be cleared once every slot is filled.");
		show_prose(out, style,
			   "If the member that is missing can be brought back, do that first: it may hold "
			   "the only good copy.");
		show_command(out, style, 0, "To see what it needs:",
			     strbuf("mdkeep status %s", array_word(array).text).text);
		if (!clears_now)
			return;
	}
	show_prose(
		out, style,
		lost->extents.count
			? "Clearing the lists makes it readable again, with whatever the disks hold. The "
			  "array must not be in use for that."
			: "No data is lost. Clearing the lists tests the sectors and gives them their data "
			  "back. The array must not be in use for that; if it has to be, replace the "
			  "member.");
	show_command(out, style, 0, "Next:", clear);
}

void show_bad_blocks(struct text *out, const struct style *style, const struct array *array,
		     const struct hits *lost)
{
	AUTO(table_free)
	struct table table = table_new(style, "MEMBER|>SECTOR|>LENGTH|HOLDS|>ARRAY OFFSET|STATE");
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);

	show(out, style, TONE_STRONG, "%s", array->name);
	text_add(out, ranges.count ? ": md does not read these sectors.\n"
				   : ": no member has an entry in its bad-block list.\n");
	list_each (range, &ranges) {
		const bool is_data = range->use == SPOT_DATA;

		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", disk_label(&range->member->disk).text);
		table_cell(&table, TONE_PLAIN, "%" PRIu64, range->member_sector);
		table_cell(&table, TONE_PLAIN, "%s", size_text(BYTES(range->length)).text);
		table_cell(&table, TONE_PLAIN, "%s", use_words[range->use]);
		table_cell(&table, TONE_PLAIN, "%s",
			   is_data ? strbuf("%" PRIu64, BYTES(range->array_sector)).text : "");
		table_cell(&table, range->has_good_copy ? TONE_PLAIN : TONE_BAD, "%s",
			   !range->has_good_copy ? "NO GOOD COPY"
			   : is_data             ? "has a good copy"
						 : "");
	}
	table_show(out, &table, 2);
	if (ranges.count)
		show_way_on(out, style, array, lost);
}

void json_add_bad_blocks(json_object *document, const struct array *array, const struct hits *lost)
{
	AUTO(bad_ranges_free) bad_range_list ranges = bad_ranges_of(array);

	json_set(document, "array", json_array_identity(array));
	json_add_hits(document, "lost", lost);

	json_object *list = json_list(document, "bad_blocks");

	list_each (range, &ranges) {
		json_object *object = json_append(list, json_new());

		json_set(object, "member", json_member(range->member));
		json_set_u64(object, "member_offset_bytes", BYTES(range->member_sector));
		json_set_u64(object, "length_bytes", BYTES(range->length));
		json_set_text(object, "holds", use_words[range->use]);
		json_set_u64_if(object, "offset_bytes", range->use == SPOT_DATA, BYTES(range->array_sector));
		json_set_bool(object, "good_copy", range->has_good_copy);
	}
}
