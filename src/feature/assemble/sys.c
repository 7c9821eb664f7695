#include "assemble/sys.h"

#include "config/mdadm_conf.h"
#include "md/md.h"
#include "state/guard_sweep.h"

int allow_dirty_start(struct guard *guard, struct error *err)
{
	if (md_parameter_is_set("md_mod", "start_dirty_degraded"))
		return 0;
	TRY(guard_start(guard, err));
	return guard_set(guard, NO_NODE, "/sys/module/md_mod/parameters/start_dirty_degraded", "1", "0", err);
}

void apply_sysfs_lines(struct context *context, const struct array_ref *ref)
{
	list_each (line, &context_conf(context)->sysfs) {
		if (line->has_uuid ? !uuid_equal(&line->uuid, &ref->uuid)
				   : !line->name || !conf_names_equal(line->name,
								      ref->link[0] ? ref->link : ref->node))
			continue;
		list_each (attribute, &line->attributes) {
			const int result = md_set(ref->node, attribute->name, attribute->value);

			if (result < 0)
				context_notice(context, "sysfs", NULL, "%s:%" PRIu32 ": cannot set %s: %s.",
					       printable(line->origin.file).text, line->origin.line,
					       printable(attribute->name).text, errno_text(result));
		}
	}
}
