#include "plan/plan.h"

#include "base/units.h"
#include "model/placement.h"

void plan_begin(struct plan *plan, const char *operation, const char *title, ...)
{
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	va_start(arguments, title);
	text_addv(&text, title, arguments);
	va_end(arguments);
	plan->operation = operation;
	plan->title = strbuf("%s", text_string(&text));
}

void plan_about(struct plan *plan, const struct array *array)
{
	plan->ref = (struct array_ref){
		.uuid = array->uuid,
		.version = array->version,
		.level = array->shape.level,
		.fingerprint = array_fingerprint(array),
		.exists = true,
		.is_running = array->state != ARRAY_INACTIVE,
		.has_owner = array_has_owner(array),
		.is_clustered = array->sharing.kind == SHARING_CLUSTERED,
	};
	STRING_SET(plan->ref.node, array->node);
	STRING_SET(plan->ref.link, array->link);
}

void plan_raise_risk(struct plan *plan, enum risk risk)
{
	plan->risk = MAX(plan->risk, risk);
}

size_t plan_target(struct plan *plan, const struct device *device)
{
	const struct disk *disk = &device->disk;
	struct target *target = list_find(known, &plan->targets, disk_same(&known->disk, disk));

	if (!target)
		*(target = list_add(&plan->targets)) =
			(struct target){ .disk = *disk, .fingerprint = device->fingerprint };
	target->has_partitions |=
		list_any(content, &device->contents, content->kind == CONTENT_PARTITION_TABLE);
	list_each (found, &device->supers)
		if (found->super.is_shared)
			target->shared_array = found->super.uuid;
	if (disk->checksums.is_new) {
		target->disk = disk_bare(disk);
		target->format = disk->checksums.integrity;
	}
	return (size_t)(target - plan->targets.items);
}

struct step *plan_add(struct plan *plan, enum step_kind kind)
{
	struct step *step = list_add(&plan->steps);

	step->kind = kind;
	step->slot = NO_SLOT;
	return step;
}

struct step *plan_write(struct plan *plan, const struct device *device, uint64_t offset_bytes,
			const void *data, size_t length)
{
	const struct checksums *checksums = &device->disk.checksums;
	const size_t first = plan->steps.count;
	size_t done = 0;

	do {
		struct step *step = plan_add(plan, STEP_WRITE);
		const uint64_t at = offset_bytes + done;

		step->target = plan_target(plan, device);
		step->offset_bytes = checksums->is_new ? integrity_place(&checksums->integrity, at) : at;
		step->length =
			checksums->is_new ? (size_t)MIN(length - done, integrity_run_bytes(at)) : length;
		step->data = data ? xmemdup((const uint8_t *)data + done, step->length) : NULL;
		done += step->length;
	} while (done < length);
	return &plan->steps.items[first];
}

struct step *plan_write_super(struct plan *plan, const struct device *device, const struct super *super)
{
	uint8_t block[SUPER_BYTES];

	super_encode(super, block);
	return plan_write(plan, device, BYTES(super->super_offset), block, sizeof(block));
}

static struct step *add_with_text(struct plan *plan, enum step_kind kind, const char *name, const char *text)
{
	struct step *step = plan_add(plan, kind);

	step->name = xstrdup(name);
	step->data = text ? (uint8_t *)xstrdup(text) : NULL;
	step->length = text ? strlen(text) : 0;
	return step;
}

struct step *plan_file(struct plan *plan, const char *path, const char *content)
{
	return add_with_text(plan, STEP_FILE, path, content);
}

struct step *plan_attach(struct plan *plan, const struct device *device, unsigned flags)
{
	struct step *step = plan_add(plan, STEP_ATTACH);

	step->target = plan_target(plan, device);
	step->flags = flags;
	return step;
}

struct step *plan_place(struct plan *plan, const struct device *device, const struct placement *placement)
{
	struct step *step = plan_attach(plan, device, 0);

	step->placement = xmemdup(placement, sizeof(*placement));
	return step;
}

struct step *plan_start(struct plan *plan, enum start_mode mode)
{
	static const char *const manners[] = {
		[START_WRITABLE] = "",
		[START_READ_AUTO] = ", read-only until the first write",
		[START_READ_ONLY] = ", read-only",
	};
	struct step *step = plan_add(plan, STEP_START);

	step->flags = mode;
	if (plan->ref.link[0])
		step_describe(step, "Start %s (%s)%s", printable(plan->ref.link).text, plan->ref.node,
			      manners[mode]);
	else
		step_describe(step, "Start /dev/%s%s", plan->ref.node, manners[mode]);
	return step;
}

struct step *plan_stop_node(struct plan *plan, const char *node)
{
	return add_with_text(plan, STEP_STOP, node, NULL);
}

struct step *plan_attribute(struct plan *plan, const char *name, const char *value, ...)
{
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	va_start(arguments, value);
	text_addv(&text, value, arguments);
	va_end(arguments);
	return add_with_text(plan, STEP_ATTRIBUTE, name, text_string(&text));
}

struct step *plan_action(struct plan *plan, const char *name)
{
	return add_with_text(plan, STEP_ACTION, name, NULL);
}

struct step *plan_nest(struct plan *plan, enum step_kind kind, struct plan *child)
{
	struct step *step = plan_add(plan, kind);

	if (child) {
		step->child = NEW(struct plan);
		*step->child = TAKE(*child);
	}
	return step;
}

void plan_member_number(struct plan *plan, const struct disk *disk, const char *name, uint64_t value)
{
	plan_attribute(plan, strbuf("dev-%s/%s", disk_md_name(disk), name).text, "%" PRIu64, value);
}

struct step *plan_member_state(struct plan *plan, const struct disk *disk, const char *word)
{
	return plan_attribute(plan, strbuf("dev-%s/state", disk_md_name(disk)).text, "%s", word);
}

void step_describe(struct step *step, const char *format, ...)
{
	struct text text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_addv(&text, format, arguments);
	va_end(arguments);
	free(step->text);
	step->text = text_take(&text);
}

void plan_move_steps(struct plan *plan, size_t first, size_t place)
{
	struct step *steps = plan->steps.items;

	for (; first < plan->steps.count; first++, place++) {
		const struct step step = steps[first];

		memmove(steps + place + 1, steps + place, (first - place) * sizeof(step));
		steps[place] = step;
	}
}

void plan_walk(const struct plan *plan, step_visitor *visit, void *argument)
{
	list_each (step, &plan->steps) {
		visit(plan, step, argument);
		if (step->child)
			plan_walk(step->child, visit, argument);
	}
}

bool step_attaches(const struct step *step)
{
	return step->kind == STEP_ATTACH;
}

bool step_is_action(const struct step *step, const char *name)
{
	return step->kind == STEP_ACTION && streq(step->name, name);
}

bool step_sets_member_state(const struct step *step, const char *word)
{
	return step->kind == STEP_ATTRIBUTE && after_prefix(step->name, "dev-") &&
	       has_suffix(step->name, "/state") && (!word || streq((const char *)step->data, word));
}

bool step_is_saved(const struct step *step)
{
	return (step->kind == STEP_WRITE && !(step->flags & WRITE_ZEROS_UNSAVED)) ||
	       step->kind == STEP_FILE || step->kind == STEP_LIVE_WRITE;
}

bool plan_has_step(const struct plan *plan, bool (*is_wanted)(const struct step *step))
{
	return list_any(step, &plan->steps, is_wanted(step));
}

void plan_free(struct plan *plan)
{
	list_each (step, &plan->steps) {
		if (step->child)
			plan_free(step->child);
		if (step->placement)
			placement_free(step->placement);
		free(step->placement);
		free(step->child);
		free(step->text);
		free(step->name);
		free(step->data);
	}
	list_clear(&plan->steps);
	list_clear(&plan->targets);
	free(plan->detail);
	findings_free(&plan->notes);
	findings_free(&plan->warnings);
	*plan = (struct plan){ 0 };
}

struct step *plan_stage_named(struct plan *plan, const char *name)
{
	struct step *step = plan_nest(plan, STEP_STAGE, NULL);

	step->name = xstrdup(name);
	return step;
}

void plan_take_warnings(struct plan *plan, const struct plan *child)
{
	list_each (warning, &child->warnings)
		if (!list_any(known, &plan->warnings, streq(known->message, warning->message)))
			finding_add_copy(&plan->warnings, warning);
	plan_raise_risk(plan, child->risk);
}
