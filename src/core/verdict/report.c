#include "verdict/report.h"

#include "model/nested.h"

struct report report_build(array_list *arrays)
{
	struct report report = { 0 };

	list_each (array, arrays) {
		array_adopt_lowers(array, arrays);
		array_take_cause_of_groups(array, arrays);
	}
	list_each (array, arrays)
		*list_add(&report.arrays) =
			(struct array_report){ .array = *array, .verdict = array_verdict(array) };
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
	list_each (drive, &report->drives) {
		finding_free(&drive->finding);
		strings_free(&drive->arrays);
	}
	list_clear(&report->drives);
	findings_free(&report->notices);
}
