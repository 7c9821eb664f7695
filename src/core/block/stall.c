#include "block/stall.h"

#include "base/index.h"
#include "base/units.h"
#include "block/iostat.h"
#include "block/stack.h"
#include "os/clock.h"

#include <pthread.h>

#define DEFAULT_LIMIT_SECONDS 20
/* A disk that is merely busy finishes a request much sooner. */
#define SUSPECT_MS 1000

struct record {
	struct disk disk;
	struct stall stall;
};

/* The oldest stall that a device's I/O depends on. */
struct culprit {
	struct record record;
	char array[DISK_NAME_BYTES]; /* that has it as a member; or empty */
};

struct answer {
	dev_t number;
	uint64_t at_ms;
};

static LIST(struct record) records;
static LIST(struct answer) answers;
static struct index answer_index;
static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_records(void)
{
	pthread_mutex_lock(&records_lock);
}

static void unlock_records(void)
{
	pthread_mutex_unlock(&records_lock);
}

/* A child must not inherit the lock from another thread. */
__attribute__((constructor)) static void survive_forks(void)
{
	pthread_atfork(lock_records, unlock_records, unlock_records);
}

uint64_t stall_limit_ms(void)
{
	const char *setting = getenv("MDKEEP_PROBE_TIMEOUT");
	uint64_t seconds = 0;

	return 1000 * (setting && duration_parse(setting, &seconds) && seconds ? MIN(seconds, DAY)
									       : DEFAULT_LIMIT_SECONDS);
}

/* A partition that waits behind its neighbours' requests is slow, not hung: the whole disk's count tells. */
static struct stall sample(const struct disk *disk)
{
	const struct io_counts own = io_counts(disk->number);
	const bool is_suspended = after_prefix(disk->name, "dm-") &&
				  streq(stack_attribute(disk->name, "dm/suspended").text, "1");

	if (own.column[IO_IN_FLIGHT] <= 0 && !is_suspended)
		return (struct stall){ 0 };

	const struct io_counts whole = disk->whole == disk->number ? own : io_counts(disk->whole);

	return (struct stall){
		.is_stalled = true,
		.is_suspended = is_suspended,
		.finished = (uint64_t)(whole.column[IO_READS] + whole.column[IO_WRITES] +
				       whole.column[IO_DISCARDS] + whole.column[IO_FLUSHES]),
	};
}

static struct record *find_record(const char *name)
{
	return list_find(record, &records, streq(record->disk.name, name));
}

/* Ends the record of a stall that is over. Only with may_begin does it start that of a new one. */
static struct stall update(const struct disk *disk, uint64_t since_ms, bool may_begin)
{
	struct stall stall = sample(disk);

	lock_records();

	struct record *record = find_record(disk->name);
	const bool lasts = record && record->stall.finished == stall.finished;

	stall.is_stalled &= lasts || may_begin;
	stall.since_ms = lasts ? MIN(record->stall.since_ms, since_ms) : since_ms;
	if (stall.is_stalled)
		*(record ?: list_add(&records)) = (struct record){ *disk, stall };
	else if (record)
		list_remove(&records, (size_t)(record - records.items));
	unlock_records();
	return stall;
}

struct stall stall_note(const struct disk *disk, uint64_t since_ms)
{
	return disk->number ? update(disk, since_ms, true) : (struct stall){ 0 };
}

void stall_give_up(const struct disk *disk)
{
	stall_note(disk, 0);
}

/* The machine may have been up for less than the limit, so 0 stands for long ago. */
bool stall_is_over_limit(const struct stall *stall)
{
	return stall->is_stalled && (!stall->since_ms || clock_ms() >= stall->since_ms + stall_limit_ms());
}

uint64_t stall_next_limit_ms(void)
{
	uint64_t next_ms = UINT64_MAX;

	lock_records();
	list_each (record, &records)
		if (!stall_is_over_limit(&record->stall))
			next_ms = MIN(next_ms, record->stall.since_ms + stall_limit_ms());
	unlock_records();
	return next_ms;
}

static uint64_t answer_key(const struct disk *disk)
{
	return hash_of(&disk->number, sizeof(disk->number));
}

static struct answer *find_answer(const struct disk *disk)
{
	return index_find(answer, &answers, &answer_index, answer_key(disk), answer->number == disk->number);
}

void stall_note_answer(const struct disk *disk)
{
	lock_records();

	struct answer *answer = find_answer(disk);

	if (!answer) {
		index_add(&answer_index, answers.count, answer_key(disk));
		answer = list_add(&answers);
	}
	*answer = (struct answer){ disk->number, clock_ms() };
	unlock_records();
}

bool stall_has_answered(const struct disk *disk)
{
	lock_records();

	const struct answer *last = find_answer(disk);
	const bool is_recent = last && clock_ms() < last->at_ms + stall_limit_ms();

	unlock_records();
	return is_recent;
}

/* md keeps a failed member in its slot until its last request has ended, and sends it none after that. */
static bool is_released(const char *array, const char *member)
{
	return streq(stack_attribute(array, strbuf("md/dev-%s/slot", member).text).text, "none") &&
	       strstr(stack_attribute(array, strbuf("md/dev-%s/state", member).text).text, "faulty");
}

static void find_culprit(const char *name, const char *array, struct culprit *culprit)
{
	struct record known = { 0 };

	lock_records();

	const struct record *record = find_record(name);
	const bool has_records = records.count > 0;

	if (record)
		known = *record;
	unlock_records();
	if (!has_records)
		return;
	if (known.stall.is_stalled)
		known.stall = update(&known.disk, UINT64_MAX, false);
	if (known.stall.is_stalled &&
	    (!culprit->record.stall.is_stalled || known.stall.since_ms <= culprit->record.stall.since_ms)) {
		culprit->record = known;
		STRING_SET(culprit->array, array);
	}

	AUTO(layers_free) layer_list below = stack_below(name, STACK_NEXT);
	const bool is_array = stack_kind(name) == LAYER_ARRAY;

	list_each (layer, &below)
		if (!layer->gone && !(is_array && is_released(name, layer->name)))
			find_culprit(layer->name, is_array ? name : "", culprit);
}

static struct culprit culprit_of(const char *name)
{
	struct culprit culprit = { 0 };

	find_culprit(name, "", &culprit);
	return culprit;
}

bool stall_is_suspected(const char *name)
{
	const struct stall stall = culprit_of(name).record.stall;

	return stall.is_stalled && (stall.is_suspended || clock_ms() >= stall.since_ms + SUSPECT_MS);
}

bool stall_is_hang(const char *name)
{
	const struct culprit culprit = culprit_of(name);

	return stall_is_over_limit(&culprit.record.stall);
}

int stall_await(const char *name, struct error *err)
{
	struct backoff backoff = backoff_for(stall_limit_ms());
	struct culprit culprit;

	while ((culprit = culprit_of(name)).record.stall.is_stalled)
		if (stall_is_over_limit(&culprit.record.stall) || !backoff_wait(&backoff))
			return stall_error(&culprit.record.disk, culprit.array[0] ? culprit.array : NULL,
					   err);
	return 0;
}

int stall_error(const struct disk *disk, const char *array, struct error *err)
{
	const struct stall stall = sample(disk);

	error_set(err, ERROR_FAILED, "no-answer", "%s does not answer%s", disk_label(disk).text,
		  stall.is_suspended ? ": device-mapper has it suspended" : "");
	if (stall.is_suspended)
		error_set_hint(err, "Resume it: dmsetup resume %s",
			       shell_word(stack_attribute(disk->name, "dm/name").text).text);
	else if (array)
		error_set_hint(err,
			       "Requests to it wait until it answers or is unplugged. See: mdkeep status %s",
			       array);
	else
		error_set_hint(err, "See what the kernel says of it: dmesg");
	return -ETIMEDOUT;
}
