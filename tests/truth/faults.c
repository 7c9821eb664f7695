/* Draws a state from its seed, and stages it. Faults come from the disks and the kernel, as real ones do. */
#include "truth.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_LIMIT_SECONDS 5
#define DATA_START (256 * KIB)
#define DATA_BYTES MIB
#define IMAGE_BYTES (DATA_START + DATA_BYTES)
/*
 * Where damage lies in a member's data. A held sync reaches none of it. Bad sectors have two rows, so that
 * they often meet. A scrub cannot compare a row with bad sectors, so mismatches keep away from them.
 */
#define BAD_ROWS (576 * KIB)
/* A volume may lose a disk at the bad rows, and then nothing can find a mismatch that lies after them. */
#define MISMATCH_ROWS ((state->format ? 256 : 768) * KIB)
#define TORN_ROWS (896 * KIB)
#define CHUNK_BYTES (16 * KIB)

/* Faults are staged in this order, and within a phase as they were drawn. */
enum phase {
	AT_CREATION,
	WHILE_WRITING,
	BEFORE_SCRUB,
	AFTER_SCRUB,
	AT_RESTART,
	AT_LAST,
	PHASES
};

struct fault {
	const char *name;
	enum phase phase;
	unsigned weight;
	bool repeats;
	unsigned stacks; /* a bit for each that it can be staged on; 0 for all */
	/* Gets a member that is in sync, and says what became of it. */
	const char *(*stage)(const struct member *member);
};

static _Alignas(BLOCK_BYTES) char block[BLOCK_BYTES];
static unsigned mismatches;

static struct range data_range(const struct member *member, uint64_t offset, uint64_t length)
{
	const uint64_t lvm_header = state->pool_redundancy ? MIB : 0;

	return (struct range){ member->start + member->data_start + lvm_header + offset, length };
}

static uint64_t draw_bad_row(void)
{
	return BAD_ROWS + (draw(4) ? 0 : 2 * CHUNK_BYTES);
}

static void scribble(unsigned disk, struct range range)
{
	for (uint64_t at = range.start; at < range.start + range.length; at += BLOCK_BYTES) {
		memset(block, (int)(1 + (at / BLOCK_BYTES + disk) % 255), sizeof(block));
		device_write(disk_name(disk), block, (struct range){ at, BLOCK_BYTES });
	}
}

/* A parity array without a log does not list every write that fails. */
static void note_failed_writes(void)
{
	state->has_silent_damage |=
		state->level != 1 && state->level != 10 && strcmp(state->consistency, "ppl") != 0;
}

static const char *stage_bad_blocks(const struct member *member)
{
	const struct range range = data_range(member, draw_bad_row(), (uint64_t)2 * BLOCK_BYTES);

	disk_set_bad(member->disk, range, true);
	data_write(0, state->blocks, 1);
	disk_set_bad(member->disk, range, false);
	/* The same data was written again, but a write that fails leaves other data than it brought. */
	scribble(member->disk, range);
	note_failed_writes();
	/* Only a pool is larger than its stripe cache, and so has batched writes. A restart would erase the
	 * kernel's only sign of those that failed, so the monitor must see it first. */
	if (state->pool_redundancy)
		run("mdkeep monitor --once");
	return text("list: %s", file_get(member_attribute(member, "bad_blocks")));
}

static const char *stage_unreadable(const struct member *member)
{
	const struct range range = data_range(member, draw_bad_row(), BLOCK_BYTES);
	struct disk *disk = &state->disks[member->disk];
	/* A mirror's check rewrites such a sector and leaves no trace, so only parity gets this kind. */
	const bool takes_writes = draw(3) && state->stack == ON_MAPPINGS && !state->has_checksums &&
				  state->level != 1 && state->level != 10 && !disk->bad_count &&
				  mapping_fail_reads(member, range);

	if (!takes_writes) {
		disk_set_bad(member->disk, range, true);
		note_failed_writes();
	}
	disk->bad[disk->bad_count++] = range;
	return text("sector %u, where writes %s", (unsigned)((range.start - member->start) / SECTOR_BYTES),
		    takes_writes ? "pass" : "fail too");
}

/* It lies in the rows of the bad sectors, so that they often meet. */
static const char *stage_corrupt(const struct member *member)
{
	const struct range range = data_range(member, draw_bad_row(), BLOCK_BYTES);
	struct disk *disk = &state->disks[member->disk];

	for (unsigned i = 0; i < disk->bad_count; i++)
		if (disk->bad[i].start == range.start)
			return "it is unreadable already";
	memset(block, CORRUPT_BYTE, sizeof(block));
	device_write(disk_name(member->disk), block, range);
	disk->corrupt[disk->corrupt_count++] = range.start;
	return text("sector %u", (unsigned)((range.start - member->start) / SECTOR_BYTES));
}

static const char *stage_mismatch(const struct member *member)
{
	const struct range range =
		data_range(member, MISMATCH_ROWS + 2 * CHUNK_BYTES * mismatches++, BLOCK_BYTES);

	disk_read(member->disk, block, range);

	const int hit = block_identify(block);

	memset(block, (int)mismatches, sizeof(block));
	device_write(disk_name(member->disk), block, range);
	state->has_silent_damage = true;
	return hit < 0 ? "parity" : text("block %d", hit);
}

static void scrub(void)
{
	unsigned unreadable = 0;

	for (unsigned i = 0; i < state->fault_count; i++)
		unreadable += state->faults[i]->stage == stage_unreadable ||
			      state->faults[i]->stage == stage_bad_blocks ||
			      state->faults[i]->stage == stage_corrupt;
	/* Two in one stripe show only in lines of the kernel's log that are limited to ten in five seconds.
	 */
	if (unreadable > 1)
		sleep(LOG_LIMIT_SECONDS);
	stripes_forget();

	const struct result result = run("mdkeep scrub start " ARRAY_NAME " --wait");

	/* A volume without a bad-block log loses the disk at a write that fails, and its scrub steps aside.
	 */
	if (result.status != 0 && result.status != 4 && !strstr(result.err, "stepped aside: it is degraded"))
		give_up("the scrub ended with %d: %s", result.status, result.err);
	/* A mirror's check counts a sector that it cannot read as a mismatch. Once the disk is gone, nothing
	 * tells that count from a real one. */
	state->has_silent_damage |= result.status == 1 && state->level == 1;
	tell("mdkeep scrub start --wait: exit %d", result.status);
}

static const char *stage_failed(const struct member *member)
{
	const char *state_file = text("%s/array_state", group_directory(member->group));

	const bool has_failed = file_try(member_attribute(member, "state"), "faulty");

	mdmon_settle();
	if (has_failed)
		return "";
	/* The kernel shows that it has given the array up only once that is clean. */
	for (const uint64_t end = now_ms() + 2000;
	     now_ms() < end && strcmp(file_get(state_file), "broken") != 0;)
		usleep(20000);
	return "the kernel keeps it";
}

static const char *stage_unplugged(const struct member *member)
{
	disk_unplug(member->disk);
	if (draw(2))
		return "md has not noticed";
	data_write(0, (unsigned)(DATA_START / BLOCK_BYTES), 1);
	return "then a write";
}

static const char *stage_smart(const struct member *member)
{
	file_set(text(WORK "/smart/%s", disk_name(member->disk)), "{\"smart_status\":{\"passed\":false}}\n");
	state->disks[member->disk].expects_to_fail = true;
	/* mdkeep answers only for what the monitor has asked the disk. */
	run("mdkeep monitor --once");
	return "";
}

/*
 * Debian's mdadm adds it, so that no guard of mdkeep's keeps a state from being staged. But mdadm's PPL does
 * not fit below this data offset, it gives no checksums or slices, and our metadata monitor takes no change
 * from it.
 */
static const char *add_spare(const struct member *peer)
{
	const char *directory = group_directory(peer->group);
	const char *node =
		strndup(directory + strlen("/sys/block/"), strcspn(directory + strlen("/sys/block/"), "/"));
	const struct member spare = member_make(disk_take(), 0);
	const bool needs_mdkeep =
		strcmp(state->consistency, "ppl") == 0 || state->has_checksums || state->format;
	const struct result result = state->pool_redundancy
					     ? run("mdkeep add " ARRAY_NAME " /dev/%s --yes", spare.name)
					     : run("%smdadm /dev/%s --add-spare /dev/%s",
						   needs_mdkeep ? "mdkeep " : "", node, spare.name);

	return result.status ? result.err : text("onto %s", spare.name);
}

static const char *stage_rebuilding(const struct member *member)
{
	sync_hold(true);
	stage_failed(member);
	return add_spare(member);
}

static const char *stage_replacing(const struct member *member)
{
	sync_hold(true);

	const char *outcome = add_spare(member);

	file_try(member_attribute(member, "state"), "want_replacement");
	return outcome;
}

static const char *stage_rebuilt(const struct member *member)
{
	const char *outcome = stage_rebuilding(member);

	if (!sync_finish())
		give_up("the rebuild does not end");
	return outcome;
}

/* As a boot does it: /run is empty, and members that cannot start an array are left in an inactive one. */
static const char *boot(const struct members *members)
{
	remove_tree("/run/mdkeep");
	remove_tree("/run/mdadm");
	for (unsigned disk = 0; disk < DISK_COUNT; disk++)
		if (state->disks[disk].gone)
			mappings_remove(disk);
	if (run("mdkeep assemble " ARRAY_NAME " --degraded --yes").status == 0 || array_runs())
		return "it runs";
	for (const struct member *member = members->items; member < members->items + members->count; member++)
		if (!state->disks[member->disk].gone)
			run("mdkeep incremental add /dev/%s", member->device);
	return array_runs() ? "it runs" : "it does not start";
}

static const char *stage_restart(const struct member *member)
{
	const struct members members = *members_list();

	(void)member;
	mdmon_settle();
	if (!arrays_stop())
		give_up("cannot stop the array");
	return boot(&members);
}

typedef char image[IMAGE_BYTES];

static void read_images(const struct members *members, image *images)
{
	for (unsigned i = 0; i < members->count; i++)
		if (!state->disks[members->items[i].disk].gone)
			disk_read(members->items[i].disk, images[i],
				  (struct range){ members->items[i].start, IMAGE_BYTES });
}

/* Puts back the dirty metadata, and the old contents of all that the write changed but one copy of its data.
 */
static void tear(const struct members *members, image *before, image *during)
{
	bool has_landed = false;

	for (unsigned i = 0; i < members->count; i++) {
		const struct member *member = &members->items[i];

		if (state->disks[member->disk].gone)
			continue;
		if (!state->format)
			device_write(disk_name(member->disk), during[i],
				     (struct range){ member->start, DATA_START });
		for (uint64_t at = member->data_start; at < IMAGE_BYTES; at += BLOCK_BYTES) {
			if (memcmp(before[i] + at, during[i] + at, BLOCK_BYTES) == 0)
				continue;
			if (!has_landed && block_identify(during[i] + at) == state->torn_block)
				has_landed = true;
			else
				device_write(disk_name(member->disk), before[i] + at,
					     (struct range){ member->start + at, BLOCK_BYTES });
		}
	}
}

static const char *stage_unclean(const struct member *member)
{
	const struct members members = *members_list();
	image *before = aligned_alloc(BLOCK_BYTES, (size_t)2 * MOST_MEMBERS * sizeof(image));
	image *during = before + MOST_MEMBERS;

	/* One of three chunks in a row is no parity. */
	for (uint64_t at = TORN_ROWS; state->torn_block < 0 && at < DATA_BYTES; at += CHUNK_BYTES) {
		disk_read(member->disk, block, data_range(member, at, BLOCK_BYTES));
		state->torn_block = block_identify(block);
	}
	if (state->torn_block < 0)
		return "no block to tear";
	sync_hold(true);
	file_set(text("%s/safe_mode_delay", group_directory(member->group)), "0");
	read_images(&members, before);
	data_write((unsigned)state->torn_block, 1, 2);
	read_images(&members, during);
	members_list();
	/* A volume's metadata then stays dirty by itself. */
	mdmon_kill();
	if (!arrays_stop())
		give_up("cannot stop the array");
	tear(&members, before, during);
	state->has_silent_damage = true;
	return text("block %d is torn; %s", state->torn_block, boot(&members));
}

static bool write_waits(unsigned group)
{
	const char *directory = group_directory(group);
	const char *in_flight = file_get(text("%s/../inflight", directory));

	return strpbrk(in_flight, "123456789") ||
	       strcmp(file_get(text("%s/array_state", directory)), "write-pending") == 0;
}

/* A write is left waiting for the disk. */
static const char *stage_hung(const struct member *member)
{
	/* The default would make each look at the disk take 20 seconds. */
	setenv("MDKEEP_PROBE_TIMEOUT", "2", 1);
	mapping_hang(member);

	const pid_t writer = fork();

	if (writer == 0) {
		data_write(0, (unsigned)(DATA_START / BLOCK_BYTES), 1);
		_exit(0);
	}
	for (const uint64_t begun = now_ms(); !write_waits(member->group); keep_waiting(begun))
		if (waitpid(writer, NULL, WNOHANG) == writer)
			return "the array takes no writes";
	return "";
}

static const char *stage_mdmon_dead(const struct member *member)
{
	mdmon_settle();
	mdmon_kill();
	if (draw(2))
		return "";

	const pid_t writer = fork();

	if (writer == 0) {
		data_write(0, 1, 1);
		_exit(0);
	}
	for (const uint64_t begun = now_ms(); !write_waits(member->group); keep_waiting(begun))
		if (waitpid(writer, NULL, WNOHANG) == writer)
			return "a write has not waited for it";
	return "a write waits for it";
}

static const struct fault faults[] = {
	{ "two members on one disk", AT_CREATION, 3, .stacks = 1 << ON_PARTITIONS | 1 << ON_MAPPINGS },
	{ "bad blocks", WHILE_WRITING, 5, .repeats = true, .stage = stage_bad_blocks },
	{ "unreadable sectors", BEFORE_SCRUB, 3, .repeats = true, .stage = stage_unreadable },
	{ "mismatch", BEFORE_SCRUB, 4, .repeats = true, .stage = stage_mismatch },
	{ "failed", AFTER_SCRUB, 3, .repeats = true, .stage = stage_failed },
	{ "unplugged", AFTER_SCRUB, 3, .repeats = true, .stage = stage_unplugged },
	{ "SMART failing", AFTER_SCRUB, 2, .repeats = true, .stage = stage_smart },
	{ "unclean stop", AFTER_SCRUB, 3, .stage = stage_unclean },
	{ "rebuild under way", AFTER_SCRUB, 2, .stage = stage_rebuilding },
	{ "replace under way", AFTER_SCRUB, 2, .stage = stage_replacing },
	{ "rebuilt", AFTER_SCRUB, 1, .stage = stage_rebuilt },
	{ "restart", AT_RESTART, 3, .stage = stage_restart },
	{ "hung", AT_LAST, 4, .stacks = 1 << ON_MAPPINGS, .stage = stage_hung },
};

/* Beneath checksums, bytes that are changed by hand are corruption, and not a mismatch or a torn write. */
static const struct fault corruption = { "corruption", BEFORE_SCRUB, 4, .repeats = true,
					 .stage = stage_corrupt };

/* In a container, it takes the place of a copy of a working member, which firmware RAID does not have. */
static const struct fault dead_mdmon = { "metadata monitor killed", AT_LAST, 4, .stage = stage_mdmon_dead };

static bool has_phase(enum phase phase)
{
	for (unsigned i = 0; i < state->fault_count; i++)
		if (state->faults[i]->phase == phase)
			return true;
	return false;
}

static bool has_fault(typeof(faults->stage) stage)
{
	for (unsigned i = 0; i < state->fault_count; i++)
		if (state->faults[i]->stage == stage)
			return true;
	return false;
}

static void draw_faults(unsigned count)
{
	while (state->fault_count < count) {
		const struct fault *fault = &faults[draw(COUNT_OF(faults))];

		if (state->has_checksums && (fault->stage == stage_mismatch || fault->stage == stage_unclean))
			fault = &corruption;
		/* Tiers have a PPL, in which a write that is torn by hand would be missing. */
		if (state->pool_redundancy && fault->stage == stage_unclean)
			continue;
		/* DDF lists no bad blocks: the disk fails instead. */
		if (state->format && strcmp(state->format, "ddf") == 0 && fault->stage == stage_bad_blocks)
			continue;
		if (state->format && fault->stage == stage_replacing)
			fault = &dead_mdmon;
		if (draw(5) < fault->weight && (!fault->stacks || fault->stacks >> state->stack & 1) &&
		    (fault->repeats || !has_fault(fault->stage)))
			state->faults[state->fault_count++] = fault;
	}
}

/* Any 7 seeds in a row have each level of each format. */
static void draw_volume(unsigned seed)
{
	static const struct {
		const char *format;
		unsigned level, least, most;
	} shapes[] = { { "imsm", 1, 2, 2 }, { "imsm", 5, 3, 4 }, { "imsm", 10, 4, 4 }, { "ddf", 1, 2, 3 },
		       { "ddf", 5, 3, 4 },  { "ddf", 6, 4, 5 },  { "ddf", 10, 4, 4 } };
	const typeof(*shapes) *shape = &shapes[seed % COUNT_OF(shapes)];

	*state = (struct state){
		.seed = seed, .format = shape->format, .level = shape->level, .torn_block = -1
	};
	state->width = shape->least + draw(shape->most - shape->least + 1);
	draw_faults(2 + draw(2));
	state->consistency = strcmp(shape->format, "imsm") == 0 && shape->level == 5 && seed / 7 % 2 &&
					     !has_fault(stage_unclean)
				     ? "ppl"
				     : "resync";
	tell("%s raid%u on %u whole disks, %s", state->format, state->level, state->width,
	     state->consistency);
}

/* Its tiers are a RAID5 and a mirror, two RAID5, or a RAID6 and a mirror of three. */
static void draw_pool(unsigned seed)
{
	*state = (struct state){ .seed = seed,
				 .width = 4,
				 .pool_redundancy = seed % 3 ? 1 : 2,
				 .small_disks = seed % 3 == 1 ? 2 : 1,
				 .consistency = "",
				 .torn_block = -1 };
	draw_faults(2 + draw(2));
	tell("pool of redundancy %u on %u small disks and %u large", state->pool_redundancy,
	     state->small_disks, state->width - state->small_disks);
}

/* Any 15 seeds in a row have each level on each stack. */
void state_draw(unsigned seed)
{
	static const struct {
		unsigned level, least, most;
	} shapes[] = { { 1, 2, 3 }, { 5, 3, 4 }, { 6, 4, 5 }, { 10, 3, 4 }, { 60, 8, 8 } };
	static const char *const layouts[] = { "n2", "n2", "f2", "o2" };
	static const char *const stacks[] = { "whole disks", "partitions", "mappings" };
	const typeof(*shapes) *shape = &shapes[seed % COUNT_OF(shapes)];

	draw_from(seed);
	if (seed >= FIRST_POOL_SEED) {
		draw_pool(seed);
		return;
	}
	if (seed >= FIRST_CONTAINER_SEED) {
		draw_volume(seed);
		return;
	}
	*state = (struct state){
		.seed = seed, .level = shape->level, .stack = seed % STACKS, .torn_block = -1
	};
	state->width = shape->least + draw(shape->most - shape->least + 1);
	state->layout = shape->level == 10 ? layouts[draw(COUNT_OF(layouts))] : NULL;
	state->consistency = draw(2) ? "bitmap" : "resync";
	state->has_checksums = seed >= FIRST_CHECKSUM_SEED && seed % 4;
	draw_faults(2 + draw(2));
	/* A torn write that is staged by hand is in no log; tests/guest/full/write-hole.bats has real ones.
	 */
	if (shape->level == 5 && seed / 15 % 2 && !has_fault(stage_unclean))
		state->consistency = "ppl";
	tell("raid%u%s%s on %u %s, %s%s", state->level, state->layout ? " " : "", state->layout ?: "",
	     state->width, stacks[state->stack], state->consistency,
	     state->has_checksums ? ", checksums" : "");
}

static void create(void)
{
	const unsigned sharer = has_phase(AT_CREATION) ? 1 + draw(state->width - 1) : 0;
	const char *devices = state->has_checksums ? " --checksums --wait" : "";

	if (state->seed >= FIRST_SHARED_SEED && state->seed < FIRST_LIFECYCLE_SEED)
		devices = text("%s --shared", devices);
	for (unsigned slot = 0; slot < state->width; slot++) {
		const bool shares = sharer && slot == sharer;
		const struct member member = member_make(shares ? 0 : disk_take(), shares);

		devices = text("%s /dev/%s", devices, member.name);
	}
	tell("members:%s%s", devices, sharer ? text("; slots 0 and %u share a disk", sharer) : "");
	if (state->format) {
		container_create(devices);
		data_fill();
		return;
	}

	const char *command =
		state->pool_redundancy
			? text("mdkeep create " ARRAY_NAME
			       " --level mixed --redundancy %u --chunk 16K --assume-clean --wait --yes%s",
			       state->pool_redundancy, devices)
			: text("mdkeep create " ARRAY_NAME
			       " --level %u --assume-clean --yes --size %uK --data-offset %uK "
			       "--consistency %s%s%s%s",
			       state->level, (unsigned)(DATA_BYTES / KIB), (unsigned)(DATA_START / KIB),
			       state->consistency, state->level == 1 ? "" : " --chunk 16K",
			       state->layout ? text(" --layout %s", state->layout) : "", devices);
	struct result result = run("%s", command);

	if (result.status == 3 && sharer)
		result = run("%s --same-disk", command);
	if (result.status != 0)
		give_up("create ended with %d: %s", result.status, result.err);
	data_fill();
}

static void stage_fault(const struct fault *fault)
{
	const struct members *members = members_list();
	struct member sound[MOST_MEMBERS];
	unsigned count = 0;

	/* The faults of a RAID60 mostly meet in one group. */
	const bool any_group = !draw(4) || state->pool_redundancy;

	for (const struct member *member = members->items; member < members->items + members->count; member++)
		if (member->in_sync && !member->faulty && !state->disks[member->disk].gone &&
		    (any_group || member->group == 0))
			sound[count++] = *member;
	if (!array_runs() || !count) {
		tell("%s: not staged, as the array is beyond it", fault->name);
		return;
	}

	const struct member *member = &sound[draw(count)];

	trace("staging: %s", fault->name);

	const char *outcome = fault->stage(member);

	mdmon_settle();
	tell("%s, at %s%s%s", fault->name, member->device, outcome[0] ? ": " : "", outcome);
}

static void write_settings(void)
{
	mkdir(WORK "/smart", 0755);
	mkdir("/etc/mdkeep", 0755);
	file_set("/etc/mdkeep/mdkeep.conf",
		 text("[scrub]\nevery = never\n[tune]\nmode = off\n[monitor]\nreplace_failing = no\n"
		      "metrics_file = " WORK "/metrics.prom\n%s",
		      has_fault(stage_smart) ? "" : "smart_every = never\n"));
	chmod("/etc/mdkeep/mdkeep.conf", 0600);
}

void state_stage(void)
{
	write_settings();
	create();
	for (enum phase phase = WHILE_WRITING; phase < PHASES; phase++) {
		for (unsigned i = 0; i < state->fault_count; i++)
			if (state->faults[i]->phase == phase)
				stage_fault(state->faults[i]);
		if (phase == BEFORE_SCRUB && has_phase(phase))
			scrub();
	}
}
