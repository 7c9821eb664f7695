/*
 * One dead disk under several arrays is one fault to those who are told. The fault that is told first leads.
 * The others follow it in silence, and one of them takes over if the leader ends before they do.
 */
#include "alert/router.h"

#include "model/drive.h"
#include "view/event.h"

/* An array that loses the disk much later than the first is news. */
#define SAME_LOSS_MS UINT64_C(600000)

const char *fault_label(const struct fault *fault)
{
	return fault->leader ?: fault->key;
}

static bool tells_of_loss(json_object *event)
{
	const char *name = json_text_at(event, "event");

	return json_at(event, "member") && !streq(json_text_at(event, "array.health"), "failed") &&
	       strstr(" Fail FailSpare MemberUnplugged DegradedArray ", strbuf(" %s ", name).text);
}

static struct disk disk_of(json_object *event)
{
	struct disk disk = { .gone = true };

	STRING_SET(disk.path, json_text_at(event, "member.device"));
	STRING_SET(disk.name, after_prefix(disk.path, "/dev/") ?: "");
	STRING_SET(disk.serial, json_text_at(event, "member.serial"));
	return disk;
}

static bool same_drive(json_object *a, json_object *b)
{
	const struct disk first = disk_of(a), second = disk_of(b);

	/* Some USB bridges give all disks one serial number, so two disks must agree in name too. */
	if (*disk_own_serial(&first) && *disk_own_serial(&second) &&
	    !streq(drive_path(&first).text, drive_path(&second).text))
		return false;
	return disks_share_drive(&first, &second);
}

static bool follows(const struct fault *fault, const struct fault *leader)
{
	return fault != leader && !fault->told && fault->leader && streq(fault->leader, fault_label(leader));
}

/* Whether what has been sent about the leader says all that the event would. */
static bool covers(const struct fault *leader, const struct fault *fault, json_object *event)
{
	const bool is_with_leader = fault == leader || follows(fault, leader);
	bool is_as_severe = false, has_other_array = false;

	json_each (cause, json_at(leader->causes, "list")) {
		if (!same_drive(cause, event))
			continue;
		/* The array has had the disk back since, and has lost it again. */
		if (events_share_array(cause, event) &&
		    (!is_with_leader || streq(json_text_at(cause, "event"), json_text_at(event, "event"))))
			return false;
		has_other_array |= !events_share_array(cause, event);
		is_as_severe |= json_event_severity(cause) >= json_event_severity(event);
	}
	return is_as_severe && has_other_array;
}

struct fault *router_find_leader(const struct router *router, const struct fault *fault, json_object *event)
{
	if (router->is_stateless || !tells_of_loss(event))
		return NULL;
	return list_find(leader, &router->faults,
			 leader->told && leader->news_ms && router->now_ms - leader->news_ms < SAME_LOSS_MS &&
				 (leader == fault || !fault->told) && covers(leader, fault, event));
}

struct fault *router_find_follower(const struct router *router, const struct fault *leader)
{
	return list_find(fault, &router->faults, leader->told && fault->is_current && follows(fault, leader));
}
