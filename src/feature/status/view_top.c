#include "status/view_top.h"

#include "base/units.h"
#include "view/array_json.h"
#include "view/progress.h"

#include <limits.h>

/* A live view needs columns that keep their places, which a table's would not. */
#define NAME_COLUMNS 12
#define WIDE_NAME_COLUMNS 20
#define NOTE_COLUMNS 9
#define FEWEST_GRAPH_CELLS 8

/* What fits into a line. */
struct columns {
	int name;
	bool has_sides; /* reads and writes apart */
	bool has_iops, has_busy;
	unsigned graph;
};

static struct columns columns_for(unsigned width)
{
	struct columns columns = { .name = width && width < 100 ? NAME_COLUMNS : WIDE_NAME_COLUMNS };
	const unsigned all = width ?: UINT_MAX;

	columns.has_busy = all >= 44;
	columns.has_iops = all >= 52;
	columns.has_sides = all >= 59;

	const unsigned used = (unsigned)columns.name + 7 + 9 + 5 + 7 + 7 + NOTE_COLUMNS + 2;

	columns.graph = all >= used + FEWEST_GRAPH_CELLS ? MIN(all - used, TOP_HISTORY) : 0;
	return columns;
}

static uint64_t per_second(uint64_t amount, const struct activity *activity)
{
	return 1000 * amount / (activity->window_ms ?: 1);
}

static uint64_t busy_percent(const struct activity *activity)
{
	return MIN(100 * activity->window.busy_ms / (activity->window_ms ?: 1), 100);
}

/* In at most five columns. */
static struct strbuf brief_size(uint64_t bytes)
{
	const char *unit = "KMGT";
	double value = (double)bytes / KIB;

	for (; value >= 999.5 && unit[1]; unit++)
		value /= KIB;
	return bytes ? strbuf("%.*f%c", value < 9.95, value, *unit) : strbuf("0");
}

static void show_graph(struct text *out, const struct style *style, const struct activity *activity,
		       unsigned cells, uint64_t most)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[] = { " ", ".", ".", ":", ":", "|", "|", "#", "#" };
	AUTO(text_free) struct text graph = { 0 };

	for (size_t i = TOP_HISTORY - cells; i < TOP_HISTORY; i++)
		text_add(&graph,
			 (style->unicode ? blocks : marks)[divide_up(8 * activity->history[i], most ?: 1)]);
	show(out, style, TONE_FAINT, "%s", text_string(&graph));
}

static uint64_t peak(const struct activity *activity)
{
	uint64_t most = 0;

	array_each (rate, activity->history)
		most = MAX(most, *rate);
	return most;
}

/* Padded or cut to so many characters. */
static struct strbuf fitted(const char *name, int columns)
{
	struct strbuf text = printable(name);
	char *end = text.text;

	for (; *end && (columns > 0 || ((uint8_t)*end & 0xc0) == 0x80); end++)
		columns -= ((uint8_t)*end & 0xc0) != 0x80;
	*end = '\0';
	return strbuf("%s%*s", text.text, columns, "");
}

struct row {
	const char *name;
	const struct activity *activity;
	uint64_t most; /* the top of its graph */
	enum tone name_tone, note_tone;
	const char *note;
};

static void show_row(struct text *out, const struct style *style, const struct columns *columns,
		     struct row row)
{
	const struct activity *activity = row.activity;
	const struct io_window *window = &activity->window;
	const uint64_t reads = BYTES(window->sectors[READS]), writes = BYTES(window->sectors[WRITES]);

	show(out, style, row.name_tone, "%s", fitted(row.name, columns->name).text);
	text_addf(out, "%7s",
		  brief_size(per_second(columns->has_sides ? reads : reads + writes, activity)).text);
	if (columns->has_sides)
		text_addf(out, "%7s", brief_size(per_second(writes, activity)).text);
	if (columns->has_iops)
		text_addf(out, "%7" PRIu64, per_second(window_requests(window), activity));
	show(out, style, activity->is_outlier ? TONE_BAD : TONE_PLAIN, "%9s",
	     window_latency_us(window) ? latency_text(window_latency_us(window)).text : "-");
	if (columns->has_busy)
		text_addf(out, "%4" PRIu64 "%%", busy_percent(activity));
	text_add(out, " ");
	show_graph(out, style, activity, columns->graph, row.most);
	text_add(out, columns->graph ? " " : "");
	show(out, style, row.note_tone, "%s", row.note);
	text_add(out, "\n");
}

static const char *member_note(const struct member *member, const struct activity *activity)
{
	if (member->hung)
		return "hangs";
	if (activity->is_outlier)
		return "< slow";
	if (member->state == MEMBER_REBUILDING)
		return "rebuild";
	return member_carries_data(member) ? "" : member_state_name(member);
}

static void show_array(struct text *out, const struct style *style, const struct columns *columns,
		       const struct top_array *each, bool all_members)
{
	const struct array *array = &each->entry->array;
	const enum health health = each->entry->verdict.health;
	uint64_t most = 0;

	show_row(out, style, columns,
		 (struct row){ array->name, &each->activity, peak(&each->activity), TONE_STRONG,
			       health == HEALTH_OK ? TONE_GOOD : TONE_BAD, health_name(health) });
	if (array->sync.action != SYNC_IDLE) {
		const struct progress progress = sync_progress(&array->sync, array_sync_noun(array));

		show_progress(out, style, 2, &progress);
		text_add(out, "\n");
	}
	if (each->stripes && all_members)
		text_addf(out, "  stripe cache %" PRIu64 " of %" PRIu64 "\n", each->stripes_active,
			  each->stripes);
	/* One scale for all members, so that they can be compared. */
	list_each (activity, &each->members)
		most = MAX(most, peak(activity));
	list_each (activity, &each->members) {
		const struct member *member = &array->members.items[activity - each->members.items];
		const char *note = member_note(member, activity);
		const bool is_calm = !*note || (member->state == MEMBER_SPARE && !member->disk.gone);

		if (all_members || !is_calm)
			show_row(out, style, columns,
				 (struct row){ strbuf("  %s", member->disk.name).text, activity, most,
					       TONE_PLAIN, is_calm ? TONE_FAINT : TONE_BAD, note });
	}
}

void show_top(struct text *out, const struct style *style, const struct top *top, bool all_members)
{
	const struct columns columns = columns_for(style->width);

	show(out, style, TONE_FAINT, "%-*s%s%s  LATENCY%s", columns.name, "NAME",
	     columns.has_sides ? " READ/s WRIT/s" : "  BYTES", columns.has_iops ? "   IOPS" : "",
	     columns.has_busy ? " BUSY" : "");
	text_add(out, top->arrays.count ? "\n" : "\nNo arrays.\n");
	list_each (each, &top->arrays)
		show_array(out, style, &columns, each, all_members);
}

static void add_activity(json_object *object, const struct activity *activity)
{
	const struct io_window *window = &activity->window;
	const bool is_known = activity->window_ms;

	json_set_u64_if(object, "read_bytes_per_second", is_known,
			per_second(BYTES(window->sectors[READS]), activity));
	json_set_u64_if(object, "write_bytes_per_second", is_known,
			per_second(BYTES(window->sectors[WRITES]), activity));
	json_set_u64_if(object, "read_iops", is_known, per_second(window->requests[READS], activity));
	json_set_u64_if(object, "write_iops", is_known, per_second(window->requests[WRITES], activity));
	json_set_u64_if(object, "latency_microseconds", window_latency_us(window), window_latency_us(window));
	json_set_u64_if(object, "utilisation_percent", is_known, busy_percent(activity));
}

void json_add_top(json_object *document, const struct top *top)
{
	json_object *arrays = json_list(document, "arrays");

	json_set_time(document, "time", top->time);
	list_each (each, &top->arrays) {
		const struct array *array = &each->entry->array;
		json_object *object = json_append(arrays, json_array_identity(array));

		json_set_text(object, "health", health_name(each->entry->verdict.health));
		add_activity(object, &each->activity);
		json_set_u64_if(object, "stripe_cache_size", each->stripes, each->stripes);
		json_set_u64_if(object, "stripe_cache_active", each->stripes, each->stripes_active);
		json_set(object, "sync", json_sync(&array->sync));

		json_object *members = json_list(object, "members");

		list_each (activity, &each->members) {
			json_object *member = json_append(
				members, json_member(&array->members.items[activity - each->members.items]));

			add_activity(member, activity);
			json_set_bool(member, "outlier", activity->is_outlier);
		}
	}
}
