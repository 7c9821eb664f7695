/* Moves spares to the arrays that need them. */
#include "alert/monitor_config.h"
#include "engine/foreign.h"
#include "engine/gather.h"
#include "member/op.h"
#include "member/op_container.h"
#include "member/plan_spares.h"
#include "model/checksums.h"
#include "model/nested.h"
#include "monitor/task.h"
#include "plan/metadata.h"

#define RETRY_MS 2000

/* Moves that failed. Each try takes the spare out and puts it back, so none is repeated before a reload. */
static string_list failed_moves;

static struct strbuf move_name(const struct spare_move *move)
{
	return strbuf("%s %s %s", uuid_text(&move->to->uuid).text, move->spare->disk.name,
		      move->spare->disk.serial);
}

static const char *group_of(const struct mdadm_conf *conf, const struct uuid *uuid)
{
	const struct conf_array *line = uuid_is_null(uuid) ? NULL : mdadm_conf_find_uuid(conf, uuid);

	return line ? line->spare_group : NULL;
}

/* The spare-group may be on the line of a container, or on that of a volume in it. */
static bool containers_share_spares(const struct mdadm_conf *conf, const struct spare_move *move)
{
	const char *group =
		group_of(conf, &move->to->uuid) ?: group_of(conf, &move->to->external.container_uuid);

	return group && array_is_container(move->from) &&
	       (streq(group, group_of(conf, &move->from->uuid) ?: "") ||
		list_any(volume, &move->from->volumes, streq(group, group_of(conf, &volume->uuid) ?: "")));
}

static bool is_allowed(const struct monitor_config *config, const array_list *arrays,
		       const struct spare_move *move)
{
	AUTO(strings_free)
	string_list domains = config->conf.policies.count
				      ? disk_domains(&config->conf, move->to, &move->spare->disk)
				      : (string_list){ 0 };

	return (arrays_are_siblings(arrays, move->to, move->from) ||
		arrays_share_spares(&config->expected, move->to, move->from) ||
		containers_share_spares(&config->conf, move) ||
		array_is_in_domains(&config->conf, move->to, &domains)) &&
	       !strings_contain(&failed_moves, move_name(move).text);
}

static bool fits(const struct spare_move *move)
{
	struct bitmap_header bitmap;
	struct device spare = { .disk = move->spare->disk };
	struct super peer, joined;

	if (array_is_volume(move->to))
		return container_takes_spare(move->to, &spare.disk);
	return gather_peer(move->to, &peer, &bitmap, IGNORED) == 0 &&
	       device_expect_checksums(&spare, array_checksums(move->to), 0, IGNORED) == 0 &&
	       geometry_join(&peer, spare.disk.sectors, &joined, IGNORED) == 0;
}

/* Only with in_earnest is any disk read. */
static bool choose(const struct monitor_config *config, const array_list *arrays, bool in_earnest,
		   struct spare_move *chosen)
{
	spare_move_list moves = spare_moves_rank(arrays);
	bool found = false;

	list_each (move, &moves)
		/* A disk that other hosts do not see is of no use to them, nor is theirs ours to take. */
		if (!found && !array_is_tended_elsewhere(move->to) &&
		    !array_is_tended_elsewhere(move->from) &&
		    array_is_shared(move->to) == array_is_shared(move->from) &&
		    is_allowed(config, arrays, move) && (!in_earnest || fits(move))) {
			*chosen = *move;
			found = true;
		}
	list_clear(&moves);
	return found;
}

static int move_spare(struct context *context, const struct spare_move *move, struct error *err)
{
	/* Whatever a spare holds was given up when it became one. */
	const struct add_options options = { .mode = ADD_SPARE, .overwrite.allow_overwrite = true };
	const char *path = move->spare->disk.path;
	struct error back = { 0 };

	TRY(op_remove(context, move->from->device, path, err));

	const int result = op_add(context, move->to->device, path, &options, err);

	if (result < 0 && op_add(context, move->from->device, path, &options, &back) < 0)
		error_add_line(err, "and it is now in no array: %s", back.message);
	return result;
}

static void tell_of(struct daemon *daemon, const struct spare_move *move, const struct error *failure)
{
	AUTO_FREE char *disk = disk_description(&move->spare->disk);
	const struct strbuf to = printable(move->to->name), from = printable(move->from->name);
	struct event event =
		failure ? event_make("SpareMoveFailed", SEVERITY_WARNING, move->to, move->spare,
				     "Array %s: the spare %s could not be moved to it from array %s: %s.",
				     to.text, disk, from.text, printable(failure->message).text)
			: event_make("MoveSpare", SEVERITY_WARNING, move->to, move->spare,
				     "Array %s: the spare %s was moved to it from array %s, which has one "
				     "fewer.",
				     to.text, disk, from.text);

	event.subject = strbuf("%s", array_path(move->from));
	if (!failure)
		event.advice = strbuf("mdkeep add %s NEW-DISK", array_word(move->from).text);
	daemon_raise(daemon, event);
}

/* It decides under the lock, from a fresh look, so that it cannot cross a command or another monitor. */
static bool move_one(struct daemon *daemon)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(arrays_free) array_list arrays = { 0 };
	struct error err = { 0 };
	struct spare_move move;

	if (lock_scope_begin(daemon_context(daemon), &scope, &err) < 0 || gather_arrays(&arrays, &err) < 0) {
		daemon_set_timer(daemon, err.kind == ERROR_BUSY ? RETRY_MS : NO_TIMER);
		return false;
	}
	arrays_drop_foreign(daemon_context(daemon), &arrays, NULL);
	if (!choose(daemon_config(daemon), &arrays, true, &move))
		return false;

	const bool failed = move_spare(daemon_context(daemon), &move, &err) < 0;

	if (failed)
		strings_add(&failed_moves, move_name(&move).text);
	tell_of(daemon, &move, failed ? &err : NULL);
	return true;
}

static void move_spares(struct daemon *daemon)
{
	const struct monitor_config *config = daemon_config(daemon);
	struct spare_move move;
	/* Only a fresh look reads the metadata, which tells a container's spares from its failed disks. */
	const bool is_unsure = list_any(array, daemon_arrays(daemon),
					array_is_volume(array) && array_missing_slots(array)) &&
			       list_any(array, daemon_arrays(daemon),
					array_is_container(array) && !array->external.has_metadata);

	if (!config->policy.moves_spares ||
	    (!is_unsure && !choose(config, daemon_arrays(daemon), false, &move)))
		return;
	while (move_one(daemon))
		continue;
}

static void start_afresh(struct daemon *daemon)
{
	strings_free(&failed_moves);
	move_spares(daemon);
}

static const struct task spares_task = {
	.name = "spares",
	.serves_mdadm = true,
	.start = move_spares,
	.changed = move_spares,
	.timer = move_spares,
	.reload = start_afresh,
};
DAEMON_TASK(spares_task);
