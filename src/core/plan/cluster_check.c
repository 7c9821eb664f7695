#include "plan/cluster_check.h"

static int refuse(const char *name, const char *action, struct error *err)
{
	return with_hint(error_refuse(err, code_name(CODE_CLUSTERED),
				      "cannot %s %s: it is clustered, and other nodes may write meanwhile",
				      action, printable(name).text),
			 err,
			 "Stop it on every node, and make it an ordinary array for the time being: see "
			 "\"Changing a clustered array\" in cluster.md.");
}

int refuse_if_clustered(const struct array *array, const char *action, struct error *err)
{
	return array->sharing.kind == SHARING_CLUSTERED ? refuse(array->name, action, err) : 0;
}

int check_can_cluster(const struct super *super, uint32_t nodes, struct error *err)
{
	const struct shape *shape = &super->shape;

	if (nodes < 2 || nodes > MOST_NODES)
		return error_usage(err, "a clustered array is for 2 to %d nodes", MOST_NODES);
	if (shape->level != LEVEL_RAID1 &&
	    (shape->level != LEVEL_RAID10 || raid10_layout_decode(shape->layout).far > 1))
		return error_usage(err, "only a raid1, or a raid10 with near copies, can be clustered");
	if (super->version != SUPER_1_2)
		return error_usage(err, "a clustered array needs metadata 1.2");
	if (super->write_mostly)
		return error_usage(err, "a clustered array cannot have a write-mostly member");
	if (super->is_shared)
		return error_usage(err, "an array is either shared, for one host at a time, or clustered");
	if (super->bad_log_offset)
		return with_hint(error_refuse(err, "has-log",
					      "the nodes of a cluster would not see each other's bad blocks"),
				 err,
				 "Take the bad-block log away first: mdkeep mdadm --assemble --update=no-bbl "
				 "ARRAY DEVICE...");
	return 0;
}

static bool is_unsafe(const struct step *step)
{
	if (step->kind == STEP_ATTACH)
		return step->flags & (ATTACH_WRITE_MOSTLY | ATTACH_JOURNAL);
	if (step->kind != STEP_ATTRIBUTE)
		return step->kind == STEP_LIVE_WRITE || step->kind == STEP_RESHAPE;
	return step_sets_member_state(step, "writemostly") || after_prefix(step->name, "bitmap/") ||
	       streq(step->name, "level") || has_suffix(step->name, "_size");
}

int cluster_check_plan(const struct plan *plan, struct error *err)
{
	return plan->ref.is_clustered && plan->ref.is_running && plan_has_step(plan, is_unsafe)
		       ? refuse(plan->ref.link[0] ? plan->ref.link : plan->ref.node, "do this to", err)
		       : 0;
}
