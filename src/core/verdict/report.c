#include "verdict/report.h"

#include "model/nested.h"

uint64_t report_top_hash(const struct array *array)
{
	const struct uuid top = nested_top_uuid(&array->uuid);

	return hash_of(&top, sizeof(top));
}

void report_add(struct report *report, struct array_report entry)
{
	if (!uuid_is_null(&entry.array.uuid))
		index_add(&report->by_top, report->arrays.count, report_top_hash(&entry.array));
	*list_add(&report->arrays) = entry;
}

bool report_has_top_of(const struct report *report, const struct array *array)
{
	report_each_related (top, report, array)
		if (array_is_group_of(array, &top->array))
			return true;
	return false;
}

struct report report_build(array_list *arrays)
{
	struct report report = { 0 };
	array_list causes = { 0 };

	/* Thousands of listed arrays may be absent, and those have neither members nor a cause. */
	list_each (array, arrays)
		if (array->inactivity.cause != CAUSE_UNKNOWN)
			*list_add(&causes) = *array;
	list_each (array, arrays) {
		if (array->members.count)
			array_adopt_lowers(array, arrays);
		array_take_cause_of_groups(array, &causes);
	}
	list_clear(&causes);
	list_each (array, arrays)
		report_add(&report,
			   (struct array_report){ .array = *array, .verdict = array_verdict(array) });
	list_clear(arrays);
	report_merge_drives(&report);
	return report;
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
		list_each (upper, &entry->stack)
			strings_free(&upper->mount_points);
		list_clear(&entry->stack);
	}
	list_clear(&report->arrays);
	index_free(&report->by_top);
	list_each (drive, &report->drives) {
		finding_free(&drive->finding);
		strings_free(&drive->arrays);
	}
	list_clear(&report->drives);
	findings_free(&report->notices);
}
