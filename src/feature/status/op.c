#include "status/op.h"

#include "config/mdadm_conf.h"
#include "engine/gather.h"
#include "grow/op.h"
#include "heal/op.h"
#include "md/md.h"
#include "model/nested.h"
#include "pool/op.h"
#include "scrub/op.h"
#include "sharing/op.h"
#include "state/paths.h"
#include "state/stopped.h"
#include "tune/op.h"

static bool is_expected(const struct conf_array *line)
{
	return line->path && conf_array_is_expected(line);
}

/* Only root can learn the UUID of a container or a volume that mdadm has started. */
static bool is_present(const array_list *arrays, const struct conf_array *line)
{
	return list_any(array, arrays,
			line->has_uuid &&
					!(array->metadata == METADATA_EXTERNAL && uuid_is_null(&array->uuid))
				? uuid_equal(&line->uuid, &array->uuid)
				: conf_names_equal(line->path, array_path(array)));
}

static struct array absent_array(const struct conf_array *line)
{
	const char *link = after_prefix(line->path, "/dev/md/");
	struct array array = {
		.uuid = line->uuid,
		.state = ARRAY_INACTIVE,
		.shape = { .level = line->level, .disks = line->num_devices },
	};

	array.new_shape = array.shape;
	STRING_SET(array.name, link ?: after_prefix(line->path, "/dev/") ?: line->path);
	STRING_SET(array.link, link ? line->path : "");
	return array;
}

/* Each absent array is added last, with the file that lists it. */
static void add_absent(const struct conf_array *line, array_list *arrays, string_list *files)
{
	*list_add(arrays) = absent_array(line);
	strings_add(files, line->origin.file);
}

/* Its tiers that the kernel has, and those that mdadm.conf expects beside them. */
static bool find_pool(struct context *context, const char *word, array_list *arrays, string_list *files)
{
	*arrays = gather_tiers(word);

	const struct strbuf pool = arrays->count ? pool_word(&arrays->items[0].uuid) : strbuf("%s", word);

	list_each (line, &context_conf(context)->arrays)
		if (is_expected(line) && tier_is_of(conf_short_name(line->path), &line->uuid, pool.text) &&
		    !is_present(arrays, line))
			add_absent(line, arrays, files);
	return arrays->count;
}

static int find_one(struct context *context, const char *word, array_list *arrays, string_list *files,
		    struct error *err)
{
	struct array array;
	const int result = gather_array(word, &array, err);
	const struct conf_array *line =
		result == -ENOENT ? mdadm_conf_find(context_conf(context), word) : NULL;

	if (result == -ENOENT && !line && find_pool(context, word, arrays, files))
		return 0;
	if (result < 0 && (!line || !is_expected(line)))
		return result;
	if (result < 0 &&
	    (!line->has_uuid || gather_array(uuid_text(&line->uuid).text, &array, IGNORED) < 0)) {
		add_absent(line, arrays, files);
		return 0;
	}
	*list_add(arrays) = array;
	list_each (volume, &array.volumes)
		*list_add(arrays) = array_copy(volume);
	list_each (lower, &array.lowers)
		if (array_is_group_of(lower, &array))
			*list_add(arrays) = array_copy(lower);
	return 0;
}

/* One that a person has stopped is no fault, so it gets only a note. */
static int find_all(struct context *context, array_list *arrays, string_list *files, finding_list *notes,
		    struct error *err)
{
	AUTO(arrays_free) array_list stopped = stopped_list();

	TRY(gather_arrays(arrays, err));

	const size_t in_kernel = arrays->count;

	list_each (line, &context_conf(context)->arrays) {
		if (!is_expected(line) || is_present(&(array_list){ arrays->items, in_kernel, 0 }, line))
			continue;

		const struct array own = absent_array(line),
				   array = pool_tier(&own.uuid) ? pool_of_tier(&own) : own;

		if (!is_present(&stopped, line))
			add_absent(line, arrays, files);
		else if (pool_tier(&own.uuid) <= 1 &&
			 !list_any(each, &stopped, each->sharing.kind && uuid_equal(&each->uuid, &own.uuid)))
			finding_add(notes, "stopped",
				    strbuf("mdkeep assemble %s", array_word(&array).text).text,
				    "Array %s has been stopped by a command.", printable(array.name).text);
	}
	return 0;
}

/* Only its container knows why a volume that the kernel lacks does not run. */
static void explain_absent_volumes(array_list *arrays)
{
	AUTO(arrays_free) array_list all = { 0 };

	gather_arrays(&all, IGNORED);
	list_each (container, &all)
		list_each (volume, &container->external.stopped)
			list_each (array, arrays)
				if (!array->node[0] && uuid_equal(&array->uuid, &volume->uuid) &&
				    volume->has_enough && volume->missing_slots)
					array->inactivity.cause =
						volume->is_dirty ? CAUSE_DIRTY_DEGRADED : CAUSE_LACKS_MEMBER;
}

static int report_arrays(struct context *context, const char *word, struct report *report, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	AUTO(strings_free) string_list files = { 0 };
	AUTO(findings_free) finding_list notes = { 0 };

	if (!word)
		standby_discover(context);

	const int result = word ? find_one(context, word, &arrays, &files, err)
				: find_all(context, &arrays, &files, &notes, err);

	if (word && (result == -ENOENT || (files.count && files.count == arrays.count))) {
		standby_report(context, word, &report->notices);
		if (report->notices.count)
			return 0;
	}
	TRY(result);
	if (files.count)
		explain_absent_volumes(&arrays);
	if (word && array_may_await_groups(arrays.items)) {
		AUTO(arrays_free) array_list all = { 0 };

		gather_arrays(&all, IGNORED);
		array_take_cause_of_groups(arrays.items, &all);
	}
	/* A checksum error is counted whether or not the block was repaired. */
	list_each (array, &arrays)
		if (list_any(member, &array->members, member->checksum_errors.is_recent) &&
		    !list_any(member, &array->members, member->hung))
			scrub_note_failed_reads(context, array);
	*report = report_build(&arrays);
	report->notices = TAKE(notes);
	for (size_t i = 0; i < files.count; i++)
		finding_add(&report->arrays.items[report->arrays.count - files.count + i].verdict.notices,
			    "expected", NULL, "%s lists it, but the kernel does not have it.",
			    printable(files.items[i]).text);
	list_each (entry, &report->arrays) {
		/* Only root can read in the kernel's log how a resync ended. */
		if (entry->array.damage.awaits_resync && !context->dry_run)
			scrub_track_resync(&entry->array, false);
		tune_add_notice(&entry->array, &entry->verdict.notices);
	}
	report_add_monitor_notices(report);
	scrub_add_to_report(report);
	grow_add_to_report(report);
	return 0;
}

int op_status(struct context *context, const char *word, struct report *report, struct error *err)
{
	TRY(report_arrays(context, word, report, err));
	if (!word)
		standby_report(context, NULL, &report->notices);
	/* A tier that is asked for by its own name is shown alone. */
	if (!word || !report->arrays.count || !array_is_called(&report->arrays.items[0].array, word))
		pool_add_to_report(report);
	return 0;
}

int op_status_once(struct context *context, const char *word, struct report *report, struct error *err)
{
	state_prefer_speed();
	return op_status(context, word, report, err);
}

void op_status_await(int milliseconds)
{
	md_await_event(milliseconds);
}

int op_metrics(struct context *context, struct metrics *metrics, struct error *err)
{
	metrics->monitor = monitor_report_read();
	metrics->monitor_runs = monitor_is_running();
	TRY(report_arrays(context, NULL, &metrics->report, err));
	report_add_measures(&metrics->report);
	return 0;
}

void metrics_free(struct metrics *metrics)
{
	report_free(&metrics->report);
	monitor_report_free(&metrics->monitor);
}
