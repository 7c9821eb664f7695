#include "ops/status.h"

#include "config/mdadm_conf.h"
#include "ops/gather.h"
#include "ops/grow.h"
#include "ops/monitor_notices.h"
#include "ops/scrub_report.h"
#include "ops/tune.h"

/* The report takes the array over. */
static void add_array(struct report *report, struct array array)
{
	struct array_report *entry = list_add(&report->arrays);

	entry->array = array;
	entry->verdict = array_verdict(&entry->array);
	tune_add_notice(&entry->array, &entry->verdict.notices);
}

static bool is_expected(const struct conf_array *line)
{
	return !line->ignore && line->path && !conf_array_is_firmware(line);
}

static bool is_present(const struct report *report, const struct conf_array *line)
{
	list_each (entry, &report->arrays)
		if (line->has_uuid ? uuid_equal(&line->uuid, &entry->array.uuid)
				   : conf_names_equal(line->path, array_path(&entry->array)))
			return true;
	return false;
}

static void add_absent(struct report *report, const struct conf_array *line)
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
	add_array(report, array);
	finding_add(&report->arrays.items[report->arrays.count - 1].verdict.notices, "expected", NULL,
		    "%s lists it, but the kernel does not have it.", printable(line->origin.file).text);
}

static int report_one(struct context *context, const char *word, struct report *report, struct error *err)
{
	struct array array;
	const int result = gather_array(word, &array, err);
	struct error ignored;

	if (result == 0) {
		add_array(report, array);
		return 0;
	}

	const struct conf_array *line =
		result == -ENOENT ? mdadm_conf_find(context_conf(context), word) : NULL;

	if (!line || !is_expected(line))
		return result;
	if (line->has_uuid && gather_array(uuid_text(&line->uuid).text, &array, &ignored) == 0)
		add_array(report, array);
	else
		add_absent(report, line);
	return 0;
}

static int report_all(struct context *context, struct report *report, struct error *err)
{
	AUTO(arrays_free) array_list arrays = { 0 };

	TRY(gather_arrays(&arrays, err));
	list_each (array, &arrays)
		add_array(report, TAKE(*array));
	list_each (line, &context_conf(context)->arrays)
		if (is_expected(line) && !is_present(report, line))
			add_absent(report, line);
	return 0;
}

int op_status(struct context *context, const char *word, struct report *report, struct error *err)
{
	TRY(word ? report_one(context, word, report, err) : report_all(context, report, err));
	report_add_monitor_notices(report);
	scrub_add_to_report(report);
	grow_add_to_report(report);
	return 0;
}

enum health report_worst(const struct report *report)
{
	enum health worst = HEALTH_OK;

	list_each (entry, &report->arrays)
		worst = MAX(worst, entry->verdict.health);
	return worst;
}

void report_free(struct report *report)
{
	list_each (entry, &report->arrays) {
		array_free(&entry->array);
		verdict_free(&entry->verdict);
	}
	list_clear(&report->arrays);
	findings_free(&report->notices);
}
