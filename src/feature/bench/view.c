#include "bench/view.h"

#include "base/units.h"
#include "view/array_json.h"
#include "view/table.h"

#define FIGURES ">MEASURED|>IOPS|>LATENCY|>99%|>99.9%"
#define CHART_CELLS 40

static void add_measure(struct table *table, const struct measure *measure, enum tone tone)
{
	table_cell(table, tone, "%s/s", size_text(measure->bytes_per_second).text);
	table_cell(table, TONE_PLAIN, "%" PRIu64, measure->iops);
	table_cell(table, TONE_PLAIN, "%s", latency_text(measure->latency_us).text);
	table_cell(table, TONE_PLAIN, "%s", latency_text(measure->p99_us).text);
	table_cell(table, TONE_PLAIN, "%s", latency_text(measure->p999_us).text);
}

static void add_figures(struct table *table, const struct bench_run *run)
{
	table_cell(table, TONE_PLAIN, "%s", run->profile.name);
	add_measure(table, &run->measured, run->is_slow ? TONE_BAD : TONE_PLAIN);
}

static uint64_t percent_of(const struct bench_run *run, uint64_t expected)
{
	return run->measured.bytes_per_second * 100 / expected;
}

static void show_members(struct text *out, const struct style *style, const bench_run_list *runs)
{
	AUTO(table_free)
	struct table table = table_new(style, "DISK|PROFILE|" FIGURES "|SERIAL|NOTE");

	list_each (run, runs) {
		if (!run->member && !run->is_together)
			continue;
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", run->member ? run->member->disk.path : "all at once");
		add_figures(&table, run);
		table_cell(&table, TONE_PLAIN, "%s", run->member ? run->member->disk.serial : "");
		if (run->calculated)
			table_cell(&table, TONE_PLAIN, "%" PRIu64 "%% of their sum",
				   percent_of(run, run->calculated));
		else
			table_cell(&table, TONE_BAD, "%s", run->is_slow ? "slow" : "");
	}
	table_show(out, &table, 2);
}

static void show_array(struct text *out, const struct style *style, const struct array *array,
		       const bench_run_list *runs)
{
	AUTO(table_free)
	struct table table = table_new(style, "ARRAY|PROFILE|" FIGURES "|>CALCULATED|>REACHED");

	list_each (run, runs) {
		if (run->member || run->is_together)
			continue;
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", array->name);
		add_figures(&table, run);
		if (run->calculated) {
			table_cell(&table, TONE_PLAIN, "%s/s", size_text(run->calculated).text);
			table_cell(&table, TONE_PLAIN, "%" PRIu64 "%%", percent_of(run, run->calculated));
		}
		for (uint32_t pass = 0; pass < run->profile.passes; pass++) {
			table_row(&table);
			table_cell(&table, TONE_PLAIN, "%s", "");
			table_cell(&table, TONE_PLAIN, "  pass %" PRIu32, pass + 1);
			add_measure(&table, &run->passes[pass], TONE_PLAIN);
		}
	}
	table_show(out, &table, 2);
}

static void show_chart(struct text *out, const struct style *style, const bench_run_list *runs,
		       const struct bench_run *first)
{
	const unsigned cells = style->width ? MIN(CHART_CELLS, MAX(style->width, 52) - 44) : CHART_CELLS;
	uint64_t best = 0;

	list_each (run, runs)
		if (run->id == first->id)
			best = MAX(best, run->measured.bytes_per_second);
	text_add(out, "\n");
	show(out, style, TONE_STRONG, "%s", first->profile.name);
	text_add(out, "\n");
	list_each (run, runs) {
		if (run->id != first->id)
			continue;
		text_addf(out, "%9s ", size_text(run->chunk_bytes).text);
		show_bar(out, style, cells, run->measured.bytes_per_second, best);
		text_addf(out, " %10s/s, 99%% in %s\n", size_text(run->measured.bytes_per_second).text,
			  latency_text(run->measured.p99_us).text);
	}
}

void show_bench(struct text *out, const struct style *style, const struct array *array,
		const bench_run_list *runs)
{
	if (runs->items[0].chunk_bytes) {
		list_each (run, runs)
			if (run->chunk_bytes == runs->items[0].chunk_bytes)
				show_chart(out, style, runs, run);
		return;
	}
	text_add(out, "\n");
	show_members(out, style, runs);
	text_add(out, runs->items[0].member && array->node[0] ? "\n" : "");
	show_array(out, style, array, runs);
	list_each (run, runs) {
		if (!run->is_slow)
			continue;
		text_add(out, "\n");
		show_labelled(out, style, 0, TONE_BAD, "Slow disk:",
			      strbuf("%s reaches %" PRIu64 "%% of the others in %s, and holds an array back.",
				     disk_label(&run->member->disk).text, percent_of(run, run->usual),
				     run->profile.name)
				      .text);
		if (array->node[0])
			show_command(out, style, 2, "Check its cable and its health; to swap it:",
				     strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text,
					    shell_word(run->member->disk.path).text)
					     .text);
	}
}

static void json_add_measure(json_object *object, const struct measure *measure)
{
	const bool has_run = measure->bytes_per_second;

	json_set_u64_if(object, "bytes_per_second", has_run, measure->bytes_per_second);
	json_set_u64_if(object, "iops", has_run, measure->iops);
	json_set_u64_if(object, "latency_microseconds", has_run, measure->latency_us);
	json_set_u64_if(object, "latency_p99_microseconds", has_run, measure->p99_us);
	json_set_u64_if(object, "latency_p999_microseconds", has_run, measure->p999_us);
}

static json_object *run_json(const struct array *array, const struct bench_run *run)
{
	const struct profile *profile = &run->profile;
	json_object *object = json_new();

	json_set_text(object, "profile", profile->name);
	json_set_text(object, "device",
		      run->member        ? run->member->disk.path
		      : run->is_together ? NULL
					 : array->device);
	json_set(object, "member", run->member ? json_member(run->member) : NULL);
	json_set_text(object, "pattern", profile->pattern);
	json_set_u64(object, "block_bytes", profile->block_bytes);
	json_set_u64(object, "depth", profile->depth);
	json_set_u64(object, "jobs", profile->jobs);
	json_set_u64_if(object, "loops", profile->passes, profile->passes);
	json_set_u64_if(object, "seconds", run->seconds, run->seconds);
	json_set_u64(object, "size_bytes", run->size_bytes);
	json_set_u64_if(object, "chunk_bytes", run->chunk_bytes, run->chunk_bytes);
	json_add_measure(object, &run->measured);
	for (uint32_t pass = 0; pass < profile->passes; pass++)
		json_add_measure(json_add_item(object, "passes"), &run->passes[pass]);
	json_set_u64_if(object, "calculated_bytes_per_second", run->calculated, run->calculated);
	json_set_bool(object, "slow", run->is_slow);
	return object;
}

static bool is_slow(const bench_run_list *runs, const struct member *member)
{
	return list_any(run, runs, run->member == member && run->is_slow);
}

void bench_json(json_object *document, const struct array *array, const bench_run_list *runs)
{
	json_object *ref = array->node[0] ? json_array_identity(array) : NULL;

	if (ref)
		json_add_shape(ref, &array->shape);
	json_set(document, "array", ref);
	json_set(document, "together", NULL);

	json_object *list = json_list(document, "runs");
	json_object *slow = json_list(document, "slow_members");

	list_each (run, runs)
		if (run->is_together)
			json_set(document, "together", run_json(array, run));
		else
			json_append(list, run_json(array, run));
	list_each (member, &array->members)
		if (is_slow(runs, member))
			json_append(slow, json_member(member));
}
