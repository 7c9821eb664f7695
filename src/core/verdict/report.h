/* The verdicts on several arrays: everything that status and the metrics show. */
#pragma once

#include "base/index.h"
#include "verdict/health.h"

/* The array itself, or a device that lies on it. */
struct upper {
	struct strbuf path;
	struct strbuf parent; /* empty for the first */
	const char *kind;     /* "array", "partition", "lvm", "luks" or "mapping" */
	char contents[32];    /* blkid's word, such as "ext4"; or empty */
	uint64_t sectors;
	unsigned depth;
	string_list mount_points;
};

typedef LIST(struct upper) upper_list;

struct array_report {
	struct array array;
	struct verdict verdict;
	upper_list stack; /* filled only for people who ask */
};

/* What is wrong with one disk under several arrays. */
struct drive_fault {
	struct finding finding;
	string_list arrays; /* their names; any bytes */
};

struct report {
	LIST(struct array_report) arrays;
	struct index by_top; /* the UUID that the groups of a nested array share with it */
	LIST(struct drive_fault) drives;
	finding_list notices; /* about the machine as a whole */
};

/* Takes the arrays over. One that lies on others of them is judged with those. */
struct report report_build(array_list *arrays);
void report_add(struct report *report, struct array_report entry);
uint64_t report_top_hash(const struct array *array);
/* Visits the entries that may be the array's groups or its top. */
#define report_each_related(entry, report, array)                                                            \
	index_each (entry, &(report)->arrays, &(report)->by_top, report_top_hash(array))
/* Whether the array is a group or a tier of one of the report's. */
bool report_has_top_of(const struct report *report, const struct array *array);
/* The last step of report_build(): fills in the drives, and gives the arrays on each the same command. */
void report_merge_drives(struct report *report);
/* Turns advice about a tier into advice about its pool, where the verb serves every tier. */
void finding_name_pool(struct finding *finding, const struct array *tier, const struct array *pool);
/* Adds an entry for each pool, after its tiers. */
void report_add_pools(struct report *report, bool (*is_held)(const struct array *tier),
		      bool (*is_growing)(const struct uuid *pool));
enum health report_worst(const struct report *report);
void report_free(struct report *report);
