#include "lifecycle/op_firmware.h"

#include "assemble/op_containers.h"
#include "engine/gather.h"
#include "lifecycle/op_family.h"
#include "lifecycle/op_lines.h"
#include "lifecycle/plan_firmware.h"

/* A container or a volume, as it was found. */
struct firmware_subject {
	array_list arrays;
	device_list devices;
	struct container_job job;
	struct firmware_facts facts;
	const char *name; /* the new one, of a rename */
	struct uuid renamed;
};

static void subject_free(struct firmware_subject *subject)
{
	container_job_free(&subject->job);
	devices_free(&subject->devices);
	arrays_free(&subject->arrays);
}

/* A native array of that name comes first, unless a volume runs under it. */
static bool names_native_array(struct context *context, const char *word)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(family_free) struct family family = { 0 };

	if (gather_array(word, &array, IGNORED) == 0)
		return array.metadata != METADATA_EXTERNAL;
	return family_gather(context, word, &family, IGNORED) < 0 || family.devices.count;
}

static int find(struct context *context, const char *word, struct firmware_subject *subject,
		struct error *err)
{
	struct firmware_facts *facts = &subject->facts;
	struct container_job *job = &subject->job;

	*job = (struct container_job){ .context = context, .arrays = &subject->arrays };
	if (names_native_array(context, word))
		return 0;
	TRY(gather_arrays(&subject->arrays, err));
	TRY(gather_scan(context, &subject->devices, err));

	const int found = containers_find(job, word, &subject->devices, &facts->volume, err);

	if (found <= 0)
		return found;
	facts->set = &job->set;
	facts->arrays = &subject->arrays;
	facts->node = job->ref.node;
	facts->is_listed = takes_container(facts) && !subject->name ? container_job_is_listed(job)
			   : facts->volume ? container_job_volume_line(job, facts->volume) != NULL
					   : false;
	list_each (volume, &job->set.container.volumes) {
		const struct array *array = container_job_array(job, volume);

		if (array && !facts->user.text[0] && (!facts->volume || volume == facts->volume))
			facts->user = array_user(array);
	}
	return 1;
}

/* A volume's line follows it to its new name, index and UUID. */
static void follow_lines(const struct container_job *before, const struct container *after,
			 const struct container_change *change, struct line_changes *changes)
{
	list_each (volume, &before->set.container.volumes) {
		const struct conf_array *line = container_job_volume_line(before, volume);
		const struct volume *now = volume_after(&before->set.container, after, change, volume);
		const bool is_renamed = change->kind == CHANGE_RENAME && volume->index == change->volume;

		if (!line || line->ignore || (now && !is_renamed && uuid_equal(&now->uuid, &volume->uuid)))
			continue;
		if (!now || !uuid_equal(&now->uuid, &volume->uuid))
			line_changes_delete(changes, line);
		if (!now)
			continue;
		*list_add(&changes->wanted) = (struct conf_wanted){
			.path = strings_add(&changes->strings,
					    line->path && !is_renamed ? line->path
								      : strbuf("/dev/md/%s", now->name).text),
			.uuid = now->uuid,
			.format = container_format_name(after->format),
			.container = after->uuid,
			.member = now->index,
			.spare_group = line->spare_group,
			.moves = true,
		};
	}
}

/* Reads the same disks anew, as the stop has written to them. */
static int find_again(const struct firmware_subject *old, struct firmware_subject *subject, struct error *err)
{
	AUTO(strings_free) string_list paths = { 0 };
	const struct container *was = &old->job.set.container;
	const struct container *now = &subject->job.set.container;

	subject->job = (struct container_job){ .context = old->job.context,
					       .arrays = &subject->arrays,
					       .changes = true };
	list_each (member, &old->job.set.members)
		strings_add(&paths, member->device->disk.path);
	TRY(gather_arrays(&subject->arrays, err));
	TRY(gather_devices(&paths, PROBE_SUPERS, &subject->devices, err));

	const struct device *leader = list_find(
		device, &subject->devices,
		device_container(device) && uuid_equal(&device_container(device)->uuid, &was->uuid));

	if (leader)
		TRY(container_job_begin(&subject->job, &subject->devices, leader, SPARES_ALL, err));
	if (!leader || now->volumes.count != was->volumes.count ||
	    list_any(volume, &was->volumes,
		     !uuid_equal(&volume->uuid, &now->volumes.items[volume - was->volumes.items].uuid)))
		return error_busy(err, "the container has changed since the plan was made");
	return 0;
}

/* The metadata and the lines go in one record, so that one undo brings all back. */
static int change_volume(struct firmware_subject *old, const struct container_change *change,
			 struct error *err)
{
	struct context *context = old->job.context;
	AUTO(subject_free) struct firmware_subject subject = { 0 };
	AUTO(line_changes_free) struct line_changes lines = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	TRY(find_again(old, &subject, err));
	TRY(container_job_plan_change(&subject.job, change, &plan, err));
	follow_lines(&old->job, &subject.job.set.container, change, &lines);
	TRY(line_changes_plan(context, &lines, &plan, err));
	TRY(context_run(context, &plan, err));
	context_forget_conf(context);
	if (change->kind == CHANGE_RENAME)
		old->renamed = container_volume(&subject.job.set.container, change->volume)->uuid;
	return 0;
}

static int rename_volume(struct context *context, UNUSED const struct step *first, void *argument,
			 struct error *err)
{
	struct firmware_subject *subject = argument;
	const struct volume *volume = subject->facts.volume;
	const struct array *array = container_job_array(&subject->job, volume);
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	if (array)
		TRY(op_stop(context, array->device, err));

	const int result =
		change_volume(subject,
			      &(struct container_change){
				      .kind = CHANGE_RENAME, .volume = volume->index, .name = subject->name },
			      err);

	if (!array || array->state == ARRAY_INACTIVE)
		return result;

	/* It ran a moment ago, so it needs no permission to run again. */
	const struct assemble_request request = {
		.target = result < 0 ? array_path(array) : subject->name,
		.uuid = result < 0 ? volume->uuid : subject->renamed,
		.options = { .degraded = true,
			     .mode = array->state == ARRAY_READ_ONLY ? START_READ_ONLY : START_WRITABLE },
	};
	const int started = op_assemble(context, &request, result < 0 ? IGNORED : err);

	return result < 0 ? result : started;
}

static int check_name_free(struct context *context, const struct firmware_subject *subject, const char *name,
			   struct error *err)
{
	const struct volume *volume = subject->facts.volume;
	const struct conf_array *line = mdadm_conf_find(context_conf(context), name);
	struct name_request wanted_name;

	TRY(name_check_new(name, err));
	TRY(name_request_parse(name, &wanted_name, err));
	if (!volume ||
	    ((!line || line == container_job_volume_line(&subject->job, volume)) &&
	     !list_any(array, &subject->arrays,
		       array != container_job_array(&subject->job, volume) &&
			       (array_is_called(array, name) || streq(array->node, wanted_name.node)))))
		return 0;
	return with_hint(error_refuse(err, "name-taken", "another array is called %s", shell_word(name).text),
			 err, "Choose another name.");
}

int firmware_rename(struct context *context, const char *word, const char *name, struct uuid *running,
		    struct error *err)
{
	AUTO(subject_free) struct firmware_subject subject = { .name = name };
	AUTO(plan_free) struct plan plan = { 0 };
	const int found = find(context, word, &subject, err);

	if (found <= 0)
		return found;

	const struct volume *volume = subject.facts.volume;
	const struct array *array = volume ? container_job_array(&subject.job, volume) : NULL;
	const struct conf_array *line = volume ? container_job_volume_line(&subject.job, volume) : NULL;

	TRY(check_name_free(context, &subject, name, err));
	subject.facts.is_listed_otherwise =
		line && line->path && line != mdadm_conf_find(context_conf(context), name);
	subject.facts.is_in_fstab = volume && name_is_in_fstab(array ? array->name : volume->name);
	TRY(plan_rename_volume(&subject.facts, name, &plan, err));
	TRY(context_run_with(context, &plan, rename_volume, &subject, err));
	if (array && array->state != ARRAY_INACTIVE)
		*running = uuid_is_null(&subject.renamed) ? volume->uuid : subject.renamed;
	return 1;
}

static int erase_container(const struct firmware_subject *old, struct error *err)
{
	struct context *context = old->job.context;
	const struct volume *named = old->facts.volume;
	AUTO(subject_free) struct firmware_subject subject = { 0 };
	AUTO(line_changes_free) struct line_changes lines = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };

	list_each (volume, &old->job.set.container.volumes)
		if (container_job_array(&old->job, volume))
			TRY(op_stop(context, container_job_array(&old->job, volume)->device, err));
	if (old->job.is_held)
		TRY(op_stop(context, old->job.ref.node, err));
	TRY(find_again(old, &subject, err));
	plan_erase_set(&subject.job.set, named ? named->name : uuid_text(&old->job.ref.uuid).text, &plan);
	/* mdadm's line for spares stands for those of every container. */
	if (!uuid_is_null(&old->job.ref.uuid))
		line_changes_delete(&lines, container_job_line(&old->job));
	list_each (volume, &old->job.set.container.volumes)
		line_changes_delete(&lines, container_job_volume_line(&old->job, volume));
	TRY(line_changes_plan(context, &lines, &plan, err));
	return context_run(context, &plan, err);
}

static int destroy(struct context *context, UNUSED const struct step *first, void *argument,
		   struct error *err)
{
	struct firmware_subject *subject = argument;
	const struct volume *volume = subject->facts.volume;
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	if (takes_container(&subject->facts))
		return erase_container(subject, err);
	if (container_job_array(&subject->job, volume))
		TRY(op_stop(context, container_job_array(&subject->job, volume)->device, err));
	return change_volume(
		subject, &(struct container_change){ .kind = CHANGE_DELETE, .volume = volume->index }, err);
}

int firmware_destroy(struct context *context, const char *word, struct error *err)
{
	AUTO(subject_free) struct firmware_subject subject = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	const int found = find(context, word, &subject, err);

	if (found <= 0)
		return found;
	TRY(plan_destroy_firmware(&subject.facts, &plan, err));
	TRY(context_run_with(context, &plan, destroy, &subject, err));
	return 1;
}

bool firmware_is_known(struct context *context, const char *word)
{
	AUTO(subject_free) struct firmware_subject subject = { 0 };

	return find(context, word, &subject, IGNORED) != 0;
}
