/* What mdkeep says, and the three clauses that only look: the data, the pulls, and agreement. */
#include "truth.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SETS 6

static const char *const data_names[] = { "intact", "damaged", "doubtful", "lost", "unavailable" };

json_object *json_at(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *json_word(json_object *object, const char *key)
{
	return json_object_get_string(json_at(object, key)) ?: "";
}

static size_t json_count(json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static bool same(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

/* Undoes the wrapping of lines. */
static const char *one_line(const char *prose)
{
	char *line = strdup(prose), *end = line;

	for (; *prose; prose++)
		if (*prose != ' ' && *prose != '\n')
			*end++ = *prose;
		else if (end > line && end[-1] != ' ')
			*end++ = ' ';
	*end = '\0';
	return line;
}

static bool says_intact(const char *prose)
{
	return strstr(prose, "The data is intact") || strstr(prose, "The data is whole") ||
	       strstr(prose, "Every disk is working");
}

/* How many disks the text says can fail. */
static unsigned says_redundancy(const char *prose)
{
	if (strstr(prose, "Any one disk can fail"))
		return 1;
	for (const char *at = prose; (at = strstr(at, "Any ")); at++)
		if (number_in(at + 4) && strncmp(at + 5, " disks can fail", 15) == 0)
			return (unsigned)number_in(at + 4);
	return 0;
}

/* A release that has no key "data" makes its claim in words. */
static enum data_claim data_claim(json_object *array)
{
	const char *health = json_word(array, "health");

	for (enum data_claim data = DATA_INTACT; data <= DATA_UNAVAILABLE; data++)
		if (same(json_word(array, "data"), data_names[data]))
			return data;
	if (json_at(array, "data"))
		report(CLAUSE_AGREE, "status gives the data as '%s'", json_word(array, "data"));
	if (same(health, "ok") || says_intact(json_word(array, "meaning")) ||
	    json_object_get_int(json_at(array, "redundancy")))
		return DATA_INTACT;
	return same(health, "failed")     ? DATA_LOST
	       : same(health, "inactive") ? DATA_UNAVAILABLE
					  : DATA_DAMAGED;
}

struct claim claim_get(void)
{
	const struct result result = run("mdkeep status --json");
	json_object *arrays = json_at(json_tokener_parse(result.out), "arrays"), *array = NULL;

	if (result.status != 0 || !arrays)
		give_up("status --json ended with %d: %s%s", result.status, result.out, result.err);
	/* Where the top of a RAID60 is absent, a group that is in trouble speaks for it. */
	for (size_t i = 0; i < json_count(arrays); i++) {
		json_object *each = json_object_array_get_idx(arrays, i);

		if (same(json_word(each, "name"), ARRAY_NAME)) {
			array = each;
			break;
		}
		if (!array || same(json_word(array, "health"), "ok") ||
		    same(json_word(each, "health"), "inactive"))
			array = each;
	}
	if (!array)
		return (struct claim){
			.name = "", .health = "absent", .command = "", .data = DATA_UNAVAILABLE
		};
	return (struct claim){
		.is_listed = true,
		.name = json_word(array, "name"),
		.health = json_word(array, "health"),
		.command = json_word(array, "command"),
		.data = data_claim(array),
		.redundancy = (unsigned)json_object_get_int(json_at(array, "redundancy")),
		.lost_bytes = json_at(array, "lost_bytes")
				      ? json_object_get_int64(json_at(array, "lost_bytes"))
				      : -1,
	};
}

static bool is_safe_to_read(void)
{
	const struct members *members = members_list();

	for (const struct member *member = members->items; member < members->items + members->count; member++)
		if (state->disks[member->disk].hung || (state->disks[member->disk].gone && !member->faulty))
			return false;
	/* md may rewrite what it reads. */
	return array_runs() && !mdmon_is_missing();
}

struct reading reading_now(void)
{
	if (is_safe_to_read())
		return data_read();
	snapshot_take();

	const struct reading reading = snapshot_read(0);

	snapshot_drop();
	return reading;
}

/* The array's I/O waits for such a disk, although the others may hold all data. */
static bool any_disk_hangs(void)
{
	for (unsigned disk = 0; disk < DISK_COUNT; disk++)
		if (state->disks[disk].hung)
			return true;
	return false;
}

void check_data(const struct claim *claim, const struct reading *reading)
{
	const unsigned missing = reading_missing(reading);
	const char *name = data_names[claim->data];
	const bool has_failed = same(claim->health, "failed");

	if (claim->data == DATA_INTACT && missing)
		report(CLAUSE_INTACT,
		       "status says that the data is intact, but %u blocks do not read back right", missing);
	else if (claim->data < DATA_LOST && reading->unreadable && claim->lost_bytes >= 0)
		report(CLAUSE_INTACT, "status says that the data is %s, but %u blocks cannot be read", name,
		       reading->unreadable);
	else if (claim->data == DATA_LOST && !missing && !has_failed)
		report(CLAUSE_INTACT, "status says that data is lost, but all of it reads back right");
	else if (claim->data == DATA_LOST && !has_failed && claim->lost_bytes >= 0 &&
		 claim->lost_bytes < (int64_t)reading->unreadable * BLOCK_BYTES)
		report(CLAUSE_INTACT,
		       "status says that %" PRId64 " bytes are lost, but %u blocks cannot be read",
		       claim->lost_bytes, reading->unreadable);
	else if (claim->data == DATA_DOUBTFUL && !missing && !state->has_silent_damage)
		report(CLAUSE_INTACT,
		       "status says that the data is doubtful, but the members never disagreed");
	else if (claim->data == DATA_UNAVAILABLE && array_runs() && !missing && !any_disk_hangs())
		report(CLAUSE_INTACT, "status says that the data is unavailable, but the array runs");
}

static bool survives(const struct claim *claim, disk_set pulled)
{
	const struct reading reading = snapshot_read(pulled);
	const char *names = "";

	if (!reading_missing(&reading))
		return true;
	for (unsigned disk = 0; disk < DISK_COUNT; disk++)
		if (pulled >> disk & 1)
			names = text("%s %s", names, disk_name(disk));
	report(CLAUSE_PULL,
	       "status says that any %u can fail, but without%s, %u blocks do not read back right",
	       claim->redundancy, names, reading_missing(&reading));
	return false;
}

/* Each disk alone, and then the sets of as many as status says: all, or a sample where there are many. */
static void pull_sets(const struct claim *claim)
{
	static disk_set sets[1 << DISK_COUNT];
	const disk_set disks = snapshot_disks();
	unsigned count = 0;

	if (claim->redundancy >= (unsigned)__builtin_popcount(disks)) {
		survives(claim, disks);
		return;
	}
	for (disk_set set = disks; set; set = (set - 1) & disks) {
		if (__builtin_popcount(set) == 1 && !survives(claim, set))
			return;
		if (claim->redundancy > 1 && (unsigned)__builtin_popcount(set) == claim->redundancy)
			sets[count++] = set;
	}
	for (unsigned tried = 0; tried < MOST_SETS && count; tried++) {
		const unsigned chosen = draw(count);

		if (!survives(claim, sets[chosen]))
			return;
		sets[chosen] = sets[--count];
	}
}

void check_pulls(const struct claim *claim)
{
	if (!claim->redundancy || !same(claim->name, ARRAY_NAME))
		return;
	snapshot_take();
	pull_sets(claim);
	snapshot_drop();
}

static void check_prose(const struct claim *claim, const char *source, const char *prose)
{
	if (says_intact(prose) && claim->data != DATA_INTACT)
		report(CLAUSE_AGREE, "the data is %s, but %s says: %s", data_names[claim->data], source,
		       prose);
	if (says_redundancy(prose) > claim->redundancy)
		report(CLAUSE_AGREE, "the redundancy is %u, but %s says: %s", claim->redundancy, source,
		       prose);
}

static void check_exit(const struct claim *claim, const char *command, int status)
{
	if (status != (same(claim->health, "ok") ? 0 : 4))
		report(CLAUSE_AGREE, "the health is %s, but %s exits %d", claim->health, command, status);
}

static void check_text(const struct claim *claim)
{
	const struct result result = run("mdkeep status --check");
	const char *headline = strstr(result.out, text("%s: %s", claim->name, claim->health));

	check_exit(claim, "status --check", result.status);
	if (!headline) {
		report(CLAUSE_AGREE, "the text of status does not give the health as %s", claim->health);
		return;
	}
	/* Groups follow the first paragraph, and speak for themselves. */
	const char *end = has_groups() ? strstr(headline, "\n\n") : NULL;

	check_prose(claim, "the text of status",
		    one_line(end ? strndup(headline, (size_t)(end - headline)) : headline));
}

/* The value of the array's sample that has the label, or -1. */
static int64_t metric(const char *metrics, const char *name, const char *array, const char *label)
{
	const char *start = text("\nmdkeep_array_%s{array=\"%s\"", name, array);

	for (const char *at = metrics; (at = strstr(at, start)); at++) {
		const char *line = strndup(at + 1, strcspn(at + 1, "\n"));

		if (strstr(line, label))
			return (int64_t)number_in(strrchr(line, ' '));
	}
	return -1;
}

/* A pool has no samples of its own, and is no better than any of its tiers. */
static void check_tier_metrics(const struct claim *claim, const char *source, const char *metrics)
{
	bool has_health = false;

	for (unsigned group = 0; group < MOST_GROUPS; group++) {
		has_health |= metric(metrics, "health", group_name(group),
				     text("health=\"%s\"", claim->health)) == 1;
		if (claim->redundancy &&
		    metric(metrics, "redundancy", group_name(group), "") < claim->redundancy)
			report(CLAUSE_AGREE, "the redundancy is %u, but less for %s in %s", claim->redundancy,
			       group_name(group), source);
	}
	if (!has_health)
		report(CLAUSE_AGREE, "the health is %s, but that of no tier in %s", claim->health, source);
}

static void check_metrics(const struct claim *claim, const char *source, const char *metrics)
{
	if (state->pool_redundancy) {
		check_tier_metrics(claim, source, metrics);
		return;
	}

	const int64_t redundancy = metric(metrics, "redundancy", claim->name, "");
	const int64_t lost_bytes = metric(metrics, "lost_bytes", claim->name, "");

	if (metric(metrics, "health", claim->name, text("health=\"%s\"", claim->health)) != 1)
		report(CLAUSE_AGREE, "the health is %s, but not in %s", claim->health, source);
	else if (redundancy != claim->redundancy)
		report(CLAUSE_AGREE, "the redundancy is %u, but %" PRId64 " in %s", claim->redundancy,
		       redundancy, source);
	else if (lost_bytes != claim->lost_bytes)
		report(CLAUSE_AGREE, "%" PRId64 " bytes are lost, but %" PRId64 " in %s", claim->lost_bytes,
		       lost_bytes, source);
}

static void check_alerts(const struct claim *claim, const struct result *monitor)
{
	json_object *open =
		json_at(json_tokener_parse(run("mdkeep alert ack --dry-run --json").out), "acknowledged");

	if (monitor->status != 0 || !open)
		report(CLAUSE_AGREE, "monitor --once exits %d, or its faults cannot be listed: %s",
		       monitor->status, monitor->err);
	else if (same(claim->health, "ok") && json_count(open))
		report(CLAUSE_AGREE, "the health is ok, but the monitor has a fault: %s",
		       json_word(json_object_array_get_idx(open, 0), "message"));
	else if (!same(claim->health, "ok") && !json_count(open))
		report(CLAUSE_AGREE, "the health is %s, but the monitor has no fault", claim->health);
	for (char *rest = strdup(monitor->out), *line; (line = strsep(&rest, "\n"));) {
		json_object *event = json_tokener_parse(line);

		if (same(json_word(json_at(event, "array"), "name"), claim->name))
			check_prose(claim, text("the alert %s", json_word(event, "event")),
				    json_word(event, "message"));
	}
}

/* A disk that hangs or expects to fail loses no data yet, so no reading shows it. */
static void check_known_trouble(const struct claim *claim)
{
	const struct members *members = members_list();

	if (same(claim->health, "ok") && array_runs() && mdmon_is_missing())
		report(CLAUSE_AGREE, "the health is ok, but no metadata monitor runs");
	for (const struct member *member = members->items; member < members->items + members->count;
	     member++) {
		const struct disk *disk = &state->disks[member->disk];

		if (same(claim->health, "ok") && member->in_sync && (disk->hung || disk->expects_to_fail))
			report(CLAUSE_AGREE, "the health is ok, but %s %s", member->name,
			       disk->hung ? "hangs" : "expects to fail");
	}
}

/* wait answers for the members and the data. Other warnings, such as SMART's, are no failure of the work. */
static void check_wait(const struct claim *claim)
{
	const struct members *members = members_list();
	bool is_complete =
		claim->data == DATA_INTACT && (same(claim->health, "ok") || same(claim->health, "warning"));

	for (const struct member *member = members->items; member < members->items + members->count;
	     member++) {
		const struct disk *disk = &state->disks[member->disk];

		if (member->in_sync && !member->faulty)
			is_complete &= !disk->bad_count && !disk->hung &&
				       !file_get(member_attribute(member, "bad_blocks"))[0] &&
				       (state->format || !strstr(file_get(member_attribute(member, "state")),
								 "want_replacement"));
	}

	const int status = run("mdkeep wait " ARRAY_NAME).status;

	if (status != (is_complete ? 0 : 4))
		report(CLAUSE_AGREE, "the health is %s and the array is %scomplete, but wait exits %d",
		       claim->health, is_complete ? "" : "not ", status);
}

void check_agreement(const struct claim *claim, const struct result *monitor)
{
	if (!claim->is_listed)
		return;
	check_known_trouble(claim);
	check_text(claim);
	check_metrics(claim, "mdkeep metrics", run("mdkeep metrics").out);
	check_metrics(claim, "the monitor's metrics file", file_get(WORK "/metrics.prom"));
	check_alerts(claim, monitor);
	if (claim->data == DATA_LOST &&
	    run("mdkeep mdadm --detail --test /dev/md/%s",
		state->pool_redundancy ? text("%s /dev/md/%s", group_name(0), group_name(1)) : claim->name)
			    .status == 0)
		report(CLAUSE_AGREE, "data is lost, but mdadm --detail --test exits 0");
	if (!sync_under_way() && array_runs())
		check_wait(claim);
}
