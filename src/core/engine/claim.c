#include "engine/claim.h"

#include "base/hash.h"
#include "base/units.h"
#include "engine/ownership_io.h"
#include "os/clock.h"
#include "state/lease.h"

#include <fcntl.h>

/* The most time from a read to the claim that it allows, and the least from that claim to its read-back. */
#define SETTLE_MS 200
/* A claim that was slower, or met another, may have overwritten the winner's. Its beats then show. */
#define CONTESTED_MS (5 * HEARTBEAT_MS)
/* An owner that is alive beats within this time. */
#define LIVENESS_MS (3 * HEARTBEAT_MS)
#define WATCH_EVERY_MS 100

struct survey {
	LIST(struct ownership_site) sites; /* the marked ones, in the same order on every host */
	struct strbuf subject;
	uint64_t token;
};

struct first_seen {
	uint64_t mark;
	uint64_t ms;
};

static _Thread_local LIST(struct first_seen) seen_records;

static void survey_free(struct survey *survey)
{
	list_free(&survey->sites, ownership_close);
}

static int compare_sites(const void *left, const void *right)
{
	return uuid_compare(&((const struct ownership_site *)left)->device,
			    &((const struct ownership_site *)right)->device);
}

static void survey_open(struct survey *survey, const disk_list *disks, int flags)
{
	list_each (disk, disks) {
		struct ownership_site site;

		if (ownership_open(&site, disk, flags) < 0 || ownership_read(&site) < 0 || !site.is_marked) {
			ownership_close(&site);
			continue;
		}
		*list_add(&survey->sites) = site;
		if (!survey->subject.text[0])
			survey->subject = disk_label(disk);
	}
	list_sort(&survey->sites, compare_sites);
}

static const struct ownership *latest_of(const struct survey *survey)
{
	const struct ownership *latest = &survey->sites.items[0].record;

	list_each (site, &survey->sites)
		if (ownership_is_later(&site->record, latest))
			latest = &site->record;
	return latest;
}

/* A member that cannot be read any more keeps its last record. */
static bool has_changed(struct ownership_site *site)
{
	const struct ownership before = site->record;

	return ownership_read(site) == 0 && !ownership_is_same(&before, &site->record);
}

static bool is_own(const struct ownership *record, uint64_t own_token)
{
	return record->state == OWNERSHIP_HELD && record->token == own_token;
}

/* Gives a record that was written meanwhile, or NULL. This host's own heartbeat does not count. */
static const struct ownership *watch(struct survey *survey, uint64_t milliseconds)
{
	const uint64_t end_ms = clock_ms() + milliseconds;

	for (bool is_last = false; !is_last;) {
		sleep_ms(MIN(WATCH_EVERY_MS, milliseconds));
		is_last = clock_ms() >= end_ms;
		list_each (site, &survey->sites)
			if (has_changed(site) && !is_own(&site->record, survey->token))
				return &site->record;
	}
	return NULL;
}

static int refuse_owned(const struct survey *survey, const struct ownership *rival, struct error *err)
{
	return with_hint(
		error_refuse(err, code_name(CODE_OWNED_ELSEWHERE),
			     "%s belongs to a shared array that the host %s is %s", survey->subject.text,
			     printable(rival->host).text,
			     rival->state == OWNERSHIP_CLAIMED ? "starting" : "running"),
		err,
		"Stop it there first, or have the cluster move it. No option overrides this: two hosts "
		"would destroy it.");
}

/* For how long this thread has seen every member unchanged, but for those that this host holds. */
static uint64_t silence_ms(const struct survey *survey)
{
	uint64_t since_ms = 0;

	list_each (site, &survey->sites) {
		const struct ownership *record = &site->record;

		if (is_own(record, survey->token))
			continue;

		const uint64_t mark =
			hash_add(hash_of(&site->device, sizeof(site->device)),
				 (uint64_t[]){ record->epoch, record->token, record->beat, record->state },
				 4 * sizeof(uint64_t));
		const struct first_seen *first = list_find(known, &seen_records, known->mark == mark);

		if (!first)
			*list_add(&seen_records) = (struct first_seen){ mark, clock_ms() };
		since_ms = MAX(since_ms, first ? first->ms : clock_ms());
	}
	return clock_ms() - since_ms;
}

void claim_observe(const disk_list *disks)
{
	AUTO(survey_free) struct survey survey = { 0 };

	survey_open(&survey, disks, O_RDONLY);
	silence_ms(&survey);
}

static bool is_free(const struct ownership *record, uint64_t own_token)
{
	return record->state == OWNERSHIP_FREE || is_own(record, own_token);
}

/* The latest record may be of a member that was run alone, while the owner beats on the others. */
static uint64_t takeover_wait_ms(const struct survey *survey)
{
	const struct ownership *latest = latest_of(survey);

	if (!is_free(latest, survey->token))
		return latest->state == OWNERSHIP_HELD ? TAKEOVER_MS : CONTESTED_MS;
	return list_any(site, &survey->sites,
			!is_free(&site->record, survey->token) && site->record.token != latest->token)
		       ? LIVENESS_MS
		       : 0;
}

static int await_release(struct context *context, struct survey *survey, struct error *err)
{
	const struct ownership *latest = latest_of(survey), *rival;
	const uint64_t wait_ms = takeover_wait_ms(survey);
	const uint64_t left_ms = wait_ms - MIN(wait_ms, silence_ms(survey));

	if (!left_ms)
		return 0;
	rival = watch(survey, MIN(left_ms, LIVENESS_MS));
	if (!rival && left_ms > LIVENESS_MS) {
		context_notice(context, "owner-silent", NULL,
			       "The host %s has not released the array. Waiting %s for a sign of life.",
			       printable(latest->host).text,
			       duration_text(divide_up(left_ms - LIVENESS_MS, 1000)).text);
		rival = watch(survey, left_ms - LIVENESS_MS);
	}
	if (rival && rival->state != OWNERSHIP_FREE)
		return refuse_owned(survey, rival, err);
	/* An owner that lets go does so on each member in turn. */
	while (rival && (rival = watch(survey, SETTLE_MS)))
		if (rival->state != OWNERSHIP_FREE)
			return refuse_owned(survey, rival, err);
	return 0;
}

bool claim_peek(const disk_list *disks, struct ownership *latest, bool *is_silent)
{
	AUTO(survey_free) struct survey survey = { 0 };

	survey_open(&survey, disks, O_RDONLY);
	if (!survey.sites.count)
		return false;
	*is_silent = latest_of(&survey)->state != OWNERSHIP_FREE && !watch(&survey, LIVENESS_MS);
	*latest = *latest_of(&survey);
	return true;
}

int claim_check(struct context *context, const disk_list *disks, struct error *err)
{
	AUTO(survey_free) struct survey survey = { 0 };

	survey_open(&survey, disks, O_RDONLY);
	if (!survey.sites.count)
		return 0;
	/* Without a token, as for a user who cannot write to /run, no record is our own. */
	(void)host_token(&survey.token, IGNORED);
	return await_release(context, &survey, err);
}

/* Gives on how many members it is. */
static size_t write_everywhere(struct survey *survey, const struct ownership *own)
{
	size_t written = 0;

	list_each (site, &survey->sites)
		if (ownership_write(site, own) == 0) {
			site->record = *own;
			written++;
		}
	return written;
}

/* Of two hosts that claim at once, the one that has the first member goes on. */
static int contend(struct survey *survey, const struct ownership *own, struct error *err)
{
	bool is_contested = false;
	int result = -EIO;

	list_each (site, &survey->sites) {
		const uint64_t start_ms = clock_ms();

		if (has_changed(site)) {
			if (result < 0 || site->record.state != OWNERSHIP_CLAIMED)
				return refuse_owned(survey, &site->record, err);
			is_contested = true;
		}
		if (ownership_write(site, own) == 0) {
			site->record = *own;
			result = 0;
		}
		is_contested |= clock_ms() - start_ms >= SETTLE_MS;
	}
	if (result < 0)
		return with_hint(error_fail(err, "no-claim", "no member of the shared array can be written"),
				 err,
				 "Check the paths to the disks, and that they are not read-only or fenced.");
	sleep_ms(SETTLE_MS);
	list_each (site, &survey->sites)
		if (has_changed(site)) {
			if (site == survey->sites.items || site->record.state != OWNERSHIP_CLAIMED)
				return refuse_owned(survey, &site->record, err);
			is_contested = true;
		}
	if (!is_contested)
		return 0;
	write_everywhere(survey, own);

	const struct ownership *rival = watch(survey, CONTESTED_MS);

	return rival ? refuse_owned(survey, rival, err) : 0;
}

int claim_make(struct context *context, const disk_list *disks, struct ownership *own,
	       struct ownership *former, struct error *err)
{
	AUTO(survey_free) struct survey survey = { 0 };

	survey_open(&survey, disks, O_RDWR);
	if (!survey.sites.count)
		return with_hint(error_fail(err, "no-claim",
					    "no member of the shared array can be opened for writing"),
				 err,
				 "Even a read-only start has to claim it. To look without a write: mdkeep "
				 "rescue --try");
	TRY(host_token(&survey.token, err));
	TRY(await_release(context, &survey, err));
	*own = *former = *latest_of(&survey);
	own->state = OWNERSHIP_CLAIMED;
	/* The time keeps it rising even where the members have been marked anew. */
	own->epoch = MAX(own->epoch + 1, (uint64_t)clock_seconds());
	own->token = survey.token;
	own->beat = 0;
	own->time = clock_seconds();
	STRING_SET(own->host, host_name().text);
	/* A power loss may have torn the notes on the member that was written last. */
	list_each (site, &survey.sites)
		if (!own->notes[0])
			STRING_SET(own->notes, site->record.notes);
	TRY(contend(&survey, own, err));
	own->state = OWNERSHIP_HELD;
	write_everywhere(&survey, own);
	return 0;
}
