#include "member/op_container.h"

#include "block/platform.h"
#include "block/probe_container.h"
#include "container/op.h"
#include "engine/containers.h"
#include "engine/gather.h"
#include "engine/mdmon.h"
#include "md/md.h"
#include "member/plan_container.h"
#include "model/drive.h"
#include "os/clock.h"
#include "os/file.h"
#include "state/slot_history.h"

/* As long as the kernel gets to drain a native member's I/O. */
#define RELEASE_TIMEOUT_MS 15000
#define SETTLE_TIMEOUT_MS 3000

struct survey {
	struct array container;
	struct container_reading reading;
	struct container_view view;
	struct error unread; /* why the view has no set */
};

static void survey_free(struct survey *survey)
{
	container_reading_free(&survey->reading);
	array_free(&survey->container);
}

static int survey_begin(struct context *context, const struct array *named, struct survey *survey,
			struct error *err)
{
	TRY(gather_node(named->external.container, &survey->container, err));
	survey->view = (struct container_view){
		.container = &survey->container,
		.volume = list_find(volume, &survey->container.volumes, streq(volume->node, named->node)),
		.accepts_loss = context->accepts_loss,
	};
	if (container_read(&survey->container, &survey->reading, &survey->unread) == 0)
		survey->view.set = &survey->reading.set;
	return 0;
}

/* A slot is the named volume's. A disk may be any of the container's. */
static int find_leaver(struct survey *survey, const char *word, struct error *err)
{
	const struct member *member = NULL;

	if (!survey->view.volume || gather_member(survey->view.volume, word, &member, IGNORED) < 0)
		TRY(gather_member(&survey->container, word, &member, err));
	survey->view.leaver = member ? array_member_named(&survey->container, member->disk.name) : NULL;
	return 0;
}

static int fail_in_volume(struct context *context, const char *node, const char *name, struct error *err)
{
	AUTO(array_free) struct array volume = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(gather_node(node, &volume, err));
	/* The metadata monitor may have been quicker. */
	if (!volume_member_named(&volume, name))
		return 0;
	plan_fail_agreed(&volume, volume_member_named(&volume, name), &plan);

	const int result = context_run(context, &plan, err);

	return result == -ENODEV || result == -ENOENT ? 0 : result;
}

/* The container's fingerprint does not cover its volumes, and a person may have taken a while to agree. */
static int check_again(struct context *context, const struct array *container, const char *name,
		       struct error *err)
{
	AUTO(survey_free) struct survey now = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(survey_begin(context, container, &now, err));
	now.view.leaver = array_member_named(&now.container, name);
	/* The kernel forgets a failed member's slot. */
	list_each (volume, &now.container.volumes)
		slot_history_remember(volume);
	return now.view.leaver && !now.view.leaver->disk.gone ? plan_container_fail(&now.view, &plan, err)
							      : 0;
}

static bool is_in_volume(const struct array *container, const char *name)
{
	return list_any(volume, &container->volumes,
			level_is_redundant(volume->shape.level) && volume_holds_disk(volume->node, name));
}

static bool await_release(const struct array *container, const char *name, uint64_t limit_ms)
{
	struct backoff backoff = backoff_for(limit_ms);

	while (is_in_volume(container, name))
		if (!backoff_wait(&backoff))
			return false;
	return true;
}

/* Writers wait from the failure until it is on record, so a metadata monitor has to be there first. */
static int fail_disk(struct context *context, const struct array *container, const struct member *leaver,
		     struct error *err)
{
	const char *name = leaver->disk.name;

	TRY(check_again(context, container, name, err));
	if (!leaver->hung || mdmon_find(container->node, NULL) == MDMON_NONE)
		TRY(mdmon_start(container->node, err));
	list_each (volume, &container->volumes)
		if (level_is_redundant(volume->shape.level) && volume_member_named(volume, name))
			TRY(REPLANNING(fail_in_volume(context, volume->node, name, err)));
	if (!leaver->hung)
		(void)await_release(container, name, SETTLE_TIMEOUT_MS);
	return 0;
}

static int release_disk(const struct array *container, const struct member *leaver, struct error *err)
{
	TRY(mdmon_start(container->node, err));
	if (await_release(container, leaver->disk.name, RELEASE_TIMEOUT_MS))
		return 0;
	return with_hint(error_busy(err, "a volume of %s has not let go of %s yet",
				    printable(container->name).text, disk_label(&leaver->disk).text),
			 err, "See what it is doing: mdkeep status %s", array_word(container).text);
}

static int perform(struct context *context, const struct step *step, void *argument, struct error *err)
{
	const struct survey *survey = argument;

	if (step_is_action(step, ACTION_FAIL_DISK))
		return fail_disk(context, &survey->container, survey->view.leaver, err);
	return release_disk(&survey->container, survey->view.leaver, err);
}

/* Once the metadata monitor has answered, it has let go of what has left, and has begun any rebuild. */
static int run(struct context *context, struct survey *survey, const struct plan *plan, struct error *err)
{
	if (plan->steps.count && !context->dry_run)
		list_each (volume, &survey->container.volumes)
			slot_history_remember(volume);
	TRY(context_run_with(context, plan, perform, survey, err));
	if (!plan->steps.count || context->dry_run ||
	    list_any(member, &survey->container.members, member->hung))
		return 0;
	return mdmon_start(survey->container.node, err);
}

int container_fail(struct context *context, const struct array *named, const char *member, struct error *err)
{
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(survey_begin(context, named, &survey, err));
	TRY(find_leaver(&survey, member, err));
	TRY(plan_container_fail(&survey.view, &plan, err));
	return run(context, &survey, &plan, err);
}

int container_remove(struct context *context, const struct array *named, const char *member,
		     struct error *err)
{
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(survey_begin(context, named, &survey, err));
	/* A disk that has been removed is no member. */
	if (find_leaver(&survey, member, err) < 0 && (!code_is(err->code, CODE_NO_SUCH_MEMBER) ||
						      gather_disk(member, &(struct disk){ 0 }, IGNORED) < 0))
		return -EPERM;
	*err = (struct error){ 0 };
	TRY(plan_container_remove(&survey.view, &plan, err));
	return run(context, &survey, &plan, err);
}

/* The firmware sees only whole disks, and IMSM's only those of its own controllers. */
static int check_reachable(const struct survey *survey, const struct disk *disk, struct error *err)
{
	AUTO(platform_free) struct platform platform = { 0 };
	AUTO(strings_free) string_list names = { 0 };
	const struct imsm_table *table;

	if (disk->number && !disk_may_hold_container(disk))
		return with_hint(error_refuse(err, "not-a-disk",
					      "%s is not a whole disk, as firmware RAID needs",
					      disk_label(disk).text),
				 err, "To see the disks: mdkeep disks");
	if (survey->view.set->container.format != CONTAINER_IMSM || !disk->number)
		return 0;
	platform_read(&platform);
	list_each (device, &survey->reading.devices)
		strings_add(&names, device->disk.name);
	/* A person has started it here without the controller. */
	if (platform_check_disks(&platform, &names, &table, IGNORED) < 0)
		return 0;
	strings_add(&names, disk->name);
	return platform_check_disks(&platform, &names, &table, err);
}

bool container_takes_spare(const struct array *volume, const struct disk *disk)
{
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const struct device blank = { .disk = *disk };
	const struct new_disk newcomer = { .device = &blank, .site = probe_site(disk), .random = { 1 } };

	return survey_begin(&(struct context){ 0 }, volume, &survey, IGNORED) == 0 && survey.view.set &&
	       check_reachable(&survey, disk, IGNORED) == 0 &&
	       plan_container_add(&survey.view, &(struct add_options){ 0 }, &newcomer, &plan, IGNORED) == 0;
}

struct arrival {
	struct survey survey;
	struct device device;
	struct plan plan;
};

static void arrival_free(struct arrival *arrival)
{
	plan_free(&arrival->plan);
	device_free(&arrival->device);
	survey_free(&arrival->survey);
}

static int plan_arrival(struct context *context, const struct array *named, const char *old, const char *path,
			const struct add_options *options, struct arrival *arrival, struct error *err)
{
	struct survey *survey = &arrival->survey;
	struct new_disk newcomer = { .device = &arrival->device, .now = clock_seconds() };

	TRY(survey_begin(context, named, survey, err));
	if (!survey->view.set) {
		*err = survey->unread;
		return -EIO;
	}
	TRY(gather_device(path, PROBE_SAMPLES, &arrival->device, err));

	const struct member *successor = array_member_on(&survey->container, &arrival->device.disk);

	/* After a replacement the old disk is no member, and the same command has nothing left to do. */
	if (old && find_leaver(survey, old, err) < 0 &&
	    !(code_is(err->code, CODE_NO_SUCH_MEMBER) && successor && successor->state <= MEMBER_REBUILDING))
		return -EPERM;
	*err = (struct error){ 0 };
	if (old && after_prefix(old, "slot:") && successor == survey->view.leaver && successor &&
	    !member_is_out(successor))
		survey->view.leaver = NULL;
	TRY(check_reachable(survey, &arrival->device.disk, err));
	TRY(random_fill(newcomer.random, sizeof(newcomer.random), err));
	newcomer.site = probe_site(&arrival->device.disk);
	return (old ? plan_container_replace : plan_container_add)(&survey->view, options, &newcomer,
								   &arrival->plan, err);
}

static bool writes(const struct step *step)
{
	return step->kind == STEP_WRITE;
}

/*
 * A disk that was unplugged can still be attached under the name or the serial number that the new one has.
 * Gives 1 if it has taken such a one out, and then forgets an old word that named it.
 */
static int remove_former_self(struct context *context, const struct array *named, const char **old,
			      const char *path, struct error *err)
{
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct disk disk;

	TRY(gather_disk(path, &disk, err));
	TRY(survey_begin(context, named, &survey, err));

	const struct member *former = list_find(member, &survey.container.members,
						member->disk.gone && (disk_matches(&member->disk, &disk) ||
								      streq(member->disk.name, disk.name)));

	if (!former)
		return 0;
	if (*old && find_leaver(&survey, *old, IGNORED) == 0 && survey.view.leaver == former)
		*old = NULL;
	survey.view.leaver = former;
	TRY(plan_container_remove(&survey.view, &plan, err));
	return run(context, &survey, &plan, err) ?: 1;
}

int container_bring_in(struct context *context, const struct array *named, const char *old, const char *path,
		       const struct add_options *options, struct error *err)
{
	AUTO(arrival_free) struct arrival first = { 0 }, second = { 0 };
	AUTO(mdmon_resume) struct mdmon_pause pause = { 0 };

	if (!path)
		return with_hint(
			error_refuse(err, "unsupported", "firmware RAID cannot copy a member while it works"),
			err, "To fail it and rebuild on a new disk: mdkeep replace %s %s NEW-DISK",
			array_word(named).text, shell_word(old).text);

	const int has_removed = remove_former_self(context, named, &old, path, err);

	TRY(has_removed);
	if (has_removed && context->dry_run) {
		context_notice(context, "then-add", NULL, "%s would then be added.", printable(path).text);
		return 0;
	}
	/* A pause marks the volumes dirty, so whatever can be refused is refused before it. */
	TRY(plan_arrival(context, named, old, path, options, &first, err));
	if (context->dry_run || !plan_has_step(&first.plan, writes))
		return run(context, &first.survey, &first.plan, err);
	TRY(mdmon_pause(&pause, named->external.container, err));
	TRY(plan_arrival(context, named, old, path, options, &second, err));
	return run(context, &second.survey, &second.plan, err);
}
