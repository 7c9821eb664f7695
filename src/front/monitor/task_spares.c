/* Gives spares to the arrays that have lost a member, or are about to. */
#include "alert/monitor_config.h"
#include "engine/foreign.h"
#include "engine/gather.h"
#include "member/op.h"
#include "member/op_container.h"
#include "member/plan_spares.h"
#include "model/checksums.h"
#include "model/nested.h"
#include "model/replacement.h"
#include "monitor/task.h"
#include "os/clock.h"
#include "plan/metadata.h"
#include "predict/state_growth.h"

#define RETRY_MS 2000
/* For the loop to look at what a wake-up was about. */
#define WOKEN_MS 1000

/* Moves that failed. Each try takes the spare out and puts it back, so none is repeated before a reload. */
static string_list failed_moves;
/* Members whose copy has been started. If a person cancels it, it is not started again before a reload. */
static string_list copied;
static error_trend_list trends;
static bool has_trends;

static struct strbuf move_name(const struct spare_move *move)
{
	return strbuf("%s %s %s", uuid_text(&move->to->uuid).text, move->spare->disk.name,
		      move->spare->disk.serial);
}

static struct strbuf failing_name(const struct spare_move *move)
{
	return strbuf("%s %s", uuid_text(&move->to->uuid).text, move->failing->disk.name);
}

static bool was_cancelled(const struct spare_move *move)
{
	return move->failing && member_replacement(move->to, move->failing) != REPLACEMENT_FAILED &&
	       strings_contain(&copied, failing_name(move).text);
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

	return (move->from == move->to || arrays_are_siblings(arrays, move->to, move->from) ||
		arrays_share_spares(&config->expected, move->to, move->from) ||
		containers_share_spares(&config->conf, move) ||
		array_is_in_domains(&config->conf, move->to, &domains)) &&
	       !strings_contain(&failed_moves, move_name(move).text) && !was_cancelled(move);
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

/* Only with reads_disks is any disk read. An empty slot goes before a member that still works. */
static bool choose(const struct monitor_config *config, array_list *arrays, bool reads_disks,
		   struct spare_move *chosen)
{
	spare_move_list moves =
		config->policy.moves_spares ? spare_moves_rank(arrays) : (spare_move_list){ 0 };
	bool found = false;

	list_each (array, arrays)
		trends_mark(&trends, array, clock_seconds());

	spare_move_list copies = has_trends ? spare_copies_rank(arrays) : (spare_move_list){ 0 };

	list_each (copy, &copies)
		if (copy->from == copy->to || config->policy.moves_spares)
			*list_add(&moves) = *copy;
	list_clear(&copies);
	list_each (move, &moves)
		/* A disk that other hosts do not see is of no use to them, nor is theirs ours to take. */
		if (!found && !array_is_tended_elsewhere(move->to) &&
		    !array_is_tended_elsewhere(move->from) &&
		    array_is_shared(move->to) == array_is_shared(move->from) &&
		    is_allowed(config, arrays, move) && (!reads_disks || fits(move))) {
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

	if (move->from != move->to)
		TRY(op_remove(context, move->from->device, path, err));

	const int result = op_replace(context, move->to->device,
				      move->failing ? move->failing->disk.name : NULL, path, &options, err);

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

static void tell_of_copy(struct daemon *daemon, const struct spare_move *move, const struct error *failure)
{
	AUTO_FREE char *old = disk_description(&move->failing->disk);
	AUTO_FREE char *spare = disk_description(&move->spare->disk);
	const char *why = move->failing->smart.failing ? "expects to fail" : "keeps getting more errors";
	const struct strbuf name = printable(move->to->name), word = array_word(move->to);
	struct event event =
		failure ? event_make("PredictiveReplaceFailed", SEVERITY_WARNING, move->to, move->failing,
				     "Array %s: %s %s, but cannot be copied to the spare %s: %s.", name.text,
				     old, why, spare, printable(failure->message).text)
			: event_make("PredictiveReplace", SEVERITY_WARNING, move->to, move->failing,
				     "Array %s: %s %s, so it is being copied to the spare %s. Leave it "
				     "connected "
				     "until that is done, and then add a new spare.",
				     name.text, old, why, spare);

	event.advice = strbuf("mdkeep %s %s", failure ? "status" : "wait", word.text);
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
	else if (move.failing)
		strings_add(&copied, failing_name(&move).text);
	(move.failing ? tell_of_copy : tell_of)(daemon, &move, failed ? &err : NULL);
	return true;
}

static void note_trends(struct daemon *daemon)
{
	bool has_changed = false;

	if (!daemon_config(daemon)->policy.replaces_failing || daemon_serves_mdadm(daemon)) {
		list_clear(&trends);
		has_trends = false;
		return;
	}
	if (!has_trends)
		trends = trends_load();
	has_trends = true;
	list_each (array, daemon_arrays(daemon))
		has_changed |= trends_note(&trends, array, clock_seconds());
	if (has_changed)
		trends_store(&trends);
}

/* Whether the last look gives any reason for a fresh one. */
static bool may_have_work(struct daemon *daemon)
{
	AUTO(arrays_free) array_list arrays = { 0 };
	struct spare_move move;

	if (!list_any(array, daemon_arrays(daemon), array_count(array, MEMBER_SPARE)))
		return false;
	list_each (array, daemon_arrays(daemon))
		*list_add(&arrays) = array_copy(array);
	return choose(daemon_config(daemon), &arrays, false, &move);
}

static void move_spares(struct daemon *daemon)
{
	const struct monitor_config *config = daemon_config(daemon);
	/* Only a fresh look reads the metadata, which tells a container's spares from its failed disks. */
	const bool is_unsure = list_any(array, daemon_arrays(daemon),
					array_is_volume(array) && array_missing_slots(array)) &&
			       list_any(array, daemon_arrays(daemon),
					array_is_container(array) && !array->external.has_metadata);

	note_trends(daemon);
	if (!(is_unsure && config->policy.moves_spares) && !may_have_work(daemon))
		return;
	while (move_one(daemon))
		continue;
}

static void start_afresh(struct daemon *daemon)
{
	strings_free(&failed_moves);
	strings_free(&copied);
	move_spares(daemon);
}

/* SMART and checksum errors come with a wake-up, and change no member's state. */
static void look_soon(struct daemon *daemon)
{
	daemon_set_timer(daemon, WOKEN_MS);
}

static const struct task spares_task = {
	.name = "spares",
	.serves_mdadm = true,
	.start = move_spares,
	.changed = move_spares,
	.tick = move_spares,
	.timer = move_spares,
	.woken = look_soon,
	.reload = start_afresh,
};
DAEMON_TASK(spares_task);
