#include "bench/view.h"

#include "base/units.h"
#include "view/array_json.h"
#include "view/table.h"

static void add_figures(struct table *table, const struct bench_run *run)
{
	table_cell(table, TONE_PLAIN, "%s", run->profile.name);
	table_cell(table, run->is_slow ? TONE_BAD : TONE_PLAIN, "%s/s",
		   size_text(run->measured.bytes_per_second).text);
	table_cell(table, TONE_PLAIN, "%" PRIu64, run->measured.iops);
	table_cell(table, TONE_PLAIN, "%.1f ms", (double)run->measured.latency_us / 1000);
}

static uint64_t percent_of(const struct bench_run *run, uint64_t expected)
{
	return run->measured.bytes_per_second * 100 / expected;
}

static void show_members(struct text *out, const struct style *style, const bench_run_list *runs)
{
	AUTO(table_free)
	struct table table = table_new(style, "MEMBER|PROFILE|>MEASURED|>IOPS|>LATENCY|SERIAL|NOTE");

	list_each (run, runs) {
		if (!run->member)
			continue;
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", run->member->disk.path);
		add_figures(&table, run);
		table_cell(&table, TONE_PLAIN, "%s", run->member->disk.serial);
		table_cell(&table, TONE_BAD, "%s", run->is_slow ? "slow" : "");
	}
	table_show(out, &table, 2);
}

static void show_array(struct text *out, const struct style *style, const struct array *array,
		       const bench_run_list *runs)
{
	AUTO(table_free)
	struct table table = table_new(style, "ARRAY|PROFILE|>MEASURED|>IOPS|>LATENCY|>CALCULATED|>REACHED");

	list_each (run, runs) {
		if (run->member)
			continue;
		table_row(&table);
		table_cell(&table, TONE_PLAIN, "%s", array->name);
		add_figures(&table, run);
		if (!run->calculated)
			continue;
		table_cell(&table, TONE_PLAIN, "%s/s", size_text(run->calculated).text);
		table_cell(&table, TONE_PLAIN, "%" PRIu64 "%%", percent_of(run, run->calculated));
	}
	table_show(out, &table, 2);
}

void show_bench(struct text *out, const struct style *style, const struct array *array,
		const bench_run_list *runs)
{
	text_add(out, "\n");
	show_members(out, style, runs);
	text_add(out, runs->items[0].member ? "\n" : "");
	show_array(out, style, array, runs);
	list_each (run, runs) {
		if (!run->is_slow)
			continue;
		text_add(out, "\n");
		show_labelled(out, style, 0, TONE_BAD, "Slow disk:",
			      strbuf("%s reaches %" PRIu64
				     "%% of the others in %s, and holds the array back.",
				     disk_label(&run->member->disk).text, percent_of(run, run->usual),
				     run->profile.name)
				      .text);
		show_command(out, style, 2, "Check its cable and its health; to swap it:",
			     strbuf("mdkeep replace %s %s NEW-DISK", array_word(array).text,
				    shell_word(run->member->disk.path).text)
				     .text);
	}
}

static json_object *run_json(const struct array *array, const struct bench_run *run)
{
	const struct profile *profile = &run->profile;
	const bool has_run = run->measured.bytes_per_second;
	json_object *object = json_new();

	json_set_text(object, "profile", profile->name);
	json_set_text(object, "device", run->member ? run->member->disk.path : array->device);
	json_set(object, "member", run->member ? json_member(run->member) : NULL);
	json_set_text(object, "pattern", profile->pattern);
	json_set_u64(object, "block_bytes", profile->block_bytes);
	json_set_u64(object, "depth", profile->depth);
	json_set_u64(object, "jobs", profile->jobs);
	json_set_u64_if(object, "loops", profile->loops, profile->loops);
	json_set_u64_if(object, "seconds", run->seconds, run->seconds);
	json_set_u64(object, "size_bytes", run->size_bytes);
	json_set_u64_if(object, "bytes_per_second", has_run, run->measured.bytes_per_second);
	json_set_u64_if(object, "iops", has_run, run->measured.iops);
	json_set_u64_if(object, "latency_microseconds", has_run, run->measured.latency_us);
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
	json_object *ref = json_array_identity(array);

	json_add_shape(ref, &array->shape);
	json_set(document, "array", ref);

	json_object *list = json_list(document, "runs");
	json_object *slow = json_list(document, "slow_members");

	list_each (run, runs)
		json_append(list, run_json(array, run));
	list_each (member, &array->members)
		if (is_slow(runs, member))
			json_append(slow, json_member(member));
}
