#include "engine/heartbeat.h"

#include "block/stack.h"
#include "engine/hooks.h"
#include "engine/job.h"
#include "engine/owner.h"
#include "engine/ownership_io.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/parallel.h"
#include "os/process.h"
#include "os/resident.h"
#include "state/lease.h"
#include "state/monitor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_TIMEOUT_MS 2000
#define RELEASE_TIMEOUT_MS 5000

/* Each member is written by a thread of its own, so that one that hangs holds up no other. */
struct member_beat {
	struct detached_work work;
	struct disk disk;
	struct uuid array;
	struct ownership_site site;
	struct ownership record; /* to be written */
	bool is_written;
	bool has_rival; /* the site's record is that of a host that has taken the array */
	bool is_wanted;
	bool was_marked;
	bool is_new;     /* added while the array runs, and not yet written: its record is history */
	bool has_lapsed; /* no beat for so long that another host may have overwritten it */
};

struct heartbeat {
	struct uuid array;
	struct lease lease;
	struct ownership record;
	struct strbuf node;
	bool has_beaten;
	LIST(struct member_beat *) members;
};

static void beat_member(void *argument)
{
	struct member_beat *member = argument;
	struct ownership_site *site = &member->site;
	const struct ownership *found = &site->record;

	member->is_written = false;
	if (site->fd < 0 && ownership_open(site, &member->disk, O_RDWR) < 0)
		return;

	const int result = ownership_read(site);

	const bool is_ours = result == 0 && uuid_equal(&site->array, &member->array);

	/* Its superblock moves when it gains or loses checksums. */
	if (result == -ENODATA)
		ownership_close(site);
	if (result < 0 && result != -ENODATA)
		return;
	if (is_ours && site->is_marked)
		member->has_rival = !member->is_new && found->token != member->record.token &&
				    found->state != OWNERSHIP_CLAIMED && found->epoch >= member->record.epoch;
	else
		member->has_rival = !member->is_new && member->has_lapsed && member->was_marked;
	if (!is_ours || !site->may_replace)
		return;
	if (site->is_marked && !member->record.notes[0])
		STRING_SET(member->record.notes, found->notes);
	member->is_written = !member->has_rival && ownership_write(site, &member->record) == 0;
	member->was_marked |= member->is_written;
	member->is_new &= !member->is_written;
}

static void want_member(struct heartbeat *heartbeat, const char *name)
{
	struct disk disk;

	if (!disk_by_name(name, &disk))
		return;

	struct member_beat **known = list_find(each, &heartbeat->members, disk_same(&(*each)->disk, &disk));

	if (!known) {
		*(known = list_add(&heartbeat->members)) = NEW(struct member_beat);
		**known = (struct member_beat){ .disk = disk,
						.array = heartbeat->array,
						.site.fd = -1,
						.is_new = heartbeat->has_beaten };
	}
	(*known)->is_wanted = true;
}

/* Until the array runs, its members are those that were claimed. */
static void follow_members(struct heartbeat *heartbeat)
{
	AUTO(layers_free) layer_list below = stack_below(heartbeat->node.text, STACK_NEXT);
	const struct strbuf state = stack_attribute(heartbeat->node.text, "md/array_state");
	const bool runs = below.count && !streq(state.text, "inactive") && !streq(state.text, "clear");

	list_each (member, &heartbeat->members)
		(*member)->is_wanted &= !runs;
	/* What another host does with a member that has failed here is no takeover. */
	list_each (layer, &below)
		if (!strstr(stack_attribute(heartbeat->node.text, strbuf("md/dev-%s/state", layer->name).text)
				    .text,
			    "faulty"))
			want_member(heartbeat, layer->name);
	for (size_t i = heartbeat->members.count; i-- > 0;) {
		struct member_beat *member = heartbeat->members.items[i];

		if (member->is_wanted || detached_work_is_running(&member->work))
			continue;
		ownership_close(&member->site);
		free(member);
		list_remove(&heartbeat->members, i);
	}
}

static void mark_displaced(struct heartbeat *heartbeat, const char *rival)
{
	heartbeat->lease.is_displaced = true;
	STRING_SET(heartbeat->lease.owner, rival);
	lease_store(&heartbeat->array, &heartbeat->lease, IGNORED);
	monitor_wake();
	job_ask_to_end(&heartbeat->array);
}

static void beat(struct heartbeat *heartbeat, uint64_t timeout_ms)
{
	struct backoff backoff = backoff_for(timeout_ms);
	const struct member_beat *rival = NULL;

	heartbeat->record.beat++;
	heartbeat->record.time = clock_seconds();
	CALL_ARRAY_HOOKS(give_notes, &heartbeat->array, heartbeat->record.notes,
			 sizeof(heartbeat->record.notes));
	list_each (each, &heartbeat->members)
		if (!detached_work_is_running(&(*each)->work) && !(*each)->has_rival) {
			(*each)->record = heartbeat->record;
			(*each)->has_lapsed = clock_ms() > heartbeat->lease.beat_ms + TAKEOVER_MS / 2;
			detached_work_start(&(*each)->work, beat_member, *each);
		}
	while (list_any(each, &heartbeat->members, detached_work_is_running(&(*each)->work)) &&
	       backoff_wait(&backoff))
		continue;
	list_each (each, &heartbeat->members) {
		if (detached_work_is_running(&(*each)->work))
			continue;
		if ((*each)->has_rival)
			rival = *each;
		if ((*each)->is_written)
			heartbeat->lease.beat_ms = clock_ms();
	}
	heartbeat->has_beaten = true;
	if (rival)
		mark_displaced(heartbeat, rival->site.is_marked ? rival->site.record.host : "(unknown)");
}

/* A mapping with checksums writes its journal as it closes, after the array has gone. */
static bool is_gone(const struct heartbeat *heartbeat)
{
	return !heartbeat->node.text[0] &&
	       !list_any(each, &heartbeat->members, disk_mapping((*each)->disk.name).text[0]);
}

static int begin(struct heartbeat *heartbeat, struct error *err)
{
	if (!lease_read(&heartbeat->array, &heartbeat->lease))
		return with_hint(error_refuse(err, "no-claim", "this host has not claimed the array %s",
					      uuid_text(&heartbeat->array).text),
				 err, "Its heartbeat starts with it: mdkeep assemble %s",
				 uuid_text(&heartbeat->array).text);
	heartbeat->lease.heartbeat = getpid();
	/* Its count must differ from that of a heartbeat before it. */
	heartbeat->record = (struct ownership){ .state = OWNERSHIP_HELD,
						.epoch = heartbeat->lease.epoch,
						.beat = clock_ms() };
	STRING_SET(heartbeat->record.host, host_name().text);
	list_each (name, &heartbeat->lease.disks)
		want_member(heartbeat, *name);
	return host_token(&heartbeat->record.token, err);
}

int heartbeat_run(const struct uuid *array, struct error *err)
{
	/* A thread may still wait for a hung member when this returns. */
	static struct heartbeat heartbeat;
	AUTO_CLOSE int lock = job_lock_take(JOB_HEARTBEAT, array, LOCK_TIMEOUT_MS, err);
	AUTO_CLOSE int end = -1;

	TRY(lock);
	signal_await(0);
	heartbeat.array = *array;
	TRY(begin(&heartbeat, err));
	resident_lock();
	for (int signal = 0;; signal = signal_await(HEARTBEAT_MS)) {
		heartbeat.node = owner_find_node(array);
		if (is_gone(&heartbeat) && (end = lease_lock(array, LOCK_EX | LOCK_NB)) >= 0) {
			/* A command may have started it, and ended, since the look. */
			if (!owner_find_node(array).text[0])
				break;
			close_fd(&end);
		}
		if (signal && signal != SIGUSR1)
			return 0;
		follow_members(&heartbeat);
		if (!heartbeat.lease.is_displaced)
			beat(&heartbeat, HEARTBEAT_MS / 2);
		/* Each time, as the helper of a reshape lets writes go on when it ends. */
		if (heartbeat.lease.is_displaced && heartbeat.node.text[0])
			owner_halt_writes(heartbeat.node.text);
		lease_store(array, &heartbeat.lease, IGNORED);
	}
	heartbeat.record.state = OWNERSHIP_FREE;
	if (!heartbeat.lease.is_displaced)
		beat(&heartbeat, RELEASE_TIMEOUT_MS);
	lease_remove(array);
	return 0;
}
