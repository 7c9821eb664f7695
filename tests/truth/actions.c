/* The two clauses that act: the next commands, and the writing verbs. */
#include "truth.h"

#include <stdlib.h>
#include <string.h>

#define MOST_STEPS 10
#define EXIT_USAGE 2
#define EXIT_REFUSED 3
#define EXIT_TROUBLE 4
#define EXIT_BUSY 5

/* A person would answer yes. The plan is wanted as JSON, a verb that only reads takes no --yes, and mdmon
 * takes neither. */
#define PASTE_PRELUDE                                                                                        \
	"mdkeep() { command mdkeep \"$@\" --json --yes >" WORK "/pasted; s=$?; "                             \
	"[ $s != 2 ] || { command mdkeep \"$@\" --json >" WORK "/pasted; s=$?; }; "                          \
	"[ $s != 2 ] || { command mdkeep \"$@\" >" WORK "/pasted; s=$?; }; "                                 \
	"while IFS= read -r l; do printf '%s\\n' \"$l\"; done <" WORK "/pasted; return $s; }; "

/* MEMBER is a drawn member, GROUP its array, NEW-DISK a blank disk, and WIDTH-1 one slot fewer. */
static const struct {
	const char *words;
	unsigned level; /* 0 for all */
} verbs[] = {
	{ "fail GROUP MEMBER", 0 },
	{ "fail GROUP MEMBER", 0 },
	{ "remove GROUP MEMBER", 0 },
	{ "replace GROUP MEMBER NEW-DISK --wait", 0 },
	{ "replace GROUP MEMBER NEW-DISK --wait", 0 },
	{ "add GROUP NEW-DISK --wait", 0 },
	{ "grow GROUP --add NEW-DISK --wait", 0 },
	{ "grow GROUP --size 2M --wait", 0 },
	{ "grow GROUP --bitmap none --wait", 0 },
	{ "grow GROUP --level 0 --wait", 1 },
	{ "grow GROUP --level 5 --wait", 1 },
	{ "grow GROUP --devices WIDTH-1 --wait", 1 },
	{ "grow GROUP --level 6 --add NEW-DISK --wait", 5 },
	{ "grow GROUP --level 0 --wait", 5 },
	{ "grow GROUP --chunk 32K --wait", 5 },
	{ "grow GROUP --level 5 --wait", 6 },
	{ "grow GROUP --chunk 32K --wait", 6 },
	{ "grow GROUP --level 0 --wait", 10 },
	{ "scrub start GROUP --wait", 0 },
	{ "scrub heal GROUP", 0 },
	{ "wipe MEMBER", 0 },
	{ "mdadm /dev/md/GROUP --fail MEMBER", 0 },
	/* Only from FIRST_CHECKSUM_SEED on. */
	{ "grow GROUP --checksums STATE --spare NEW-DISK --wait", 0 },
	{ "grow GROUP --checksums STATE --spare NEW-DISK --wait", 0 },
	{ "grow GROUP --checksums STATE --spare NEW-DISK --wait", 0 },
	{ "resume GROUP", 0 },
	{ "grow GROUP --size max --wait", 0 },
	{ "adopt " ARRAY_NAME, 0 },
	{ "rename " ARRAY_NAME " " ARRAY_NAME, 0 },
};

#define LATER_VERBS 7

/* The only verbs from FIRST_LIFECYCLE_SEED on. Those that halt something come with their way back. */
static const typeof(*verbs) lifecycle_verbs[] = {
	{ "pause GROUP >/dev/null && mdkeep resume GROUP", 0 },
	{ "destroy " ARRAY_NAME " --yes >/dev/null && mdkeep undo --yes >/dev/null && "
	  "mdkeep assemble " ARRAY_NAME " --degraded",
	  0 },
	{ "create other --from MEMBER NEW-DISK", 0 },
	{ "replace GROUP slot:0 NEW-DISK slot:1 NEW-DISK --wait", 0 },
	{ "disks --test MEMBER --wipe", 0 },
	{ "add GROUP NEW-DISK --spare --yes >/dev/null && sed -i /replace_failing/d /etc/mdkeep/mdkeep.conf "
	  "&& "
	  "mdkeep monitor --once >/dev/null && mdkeep resume GROUP",
	  0 },
};

/* The only verbs from FIRST_CONTAINER_SEED on. */
static const typeof(*verbs) container_verbs[] = {
	{ "fail GROUP MEMBER", 0 },
	{ "fail GROUP MEMBER", 0 },
	{ "remove GROUP MEMBER", 0 },
	{ "replace GROUP MEMBER NEW-DISK --wait", 0 },
	{ "replace GROUP MEMBER NEW-DISK --wait", 0 },
	{ "add GROUP NEW-DISK --wait", 0 },
	{ "add GROUP MEMBER --wait", 0 },
	{ "scrub start GROUP --wait", 0 },
	{ "scrub heal GROUP", 0 },
	{ "wipe MEMBER", 0 },
	{ "mdadm /dev/md/GROUP --fail MEMBER", 0 },
	{ "pause GROUP >/dev/null && mdkeep resume GROUP", 0 },
};

/* The only verbs from FIRST_POOL_SEED on. WHOLE is the disk of a drawn slice. */
static const typeof(*verbs) pool_verbs[] = {
	{ "fail " ARRAY_NAME " WHOLE", 0 },
	{ "fail " ARRAY_NAME " WHOLE", 0 },
	{ "remove " ARRAY_NAME " WHOLE", 0 },
	{ "replace " ARRAY_NAME " WHOLE NEW-DISK --wait", 0 },
	{ "replace " ARRAY_NAME " WHOLE NEW-DISK --wait", 0 },
	{ "add " ARRAY_NAME " NEW-DISK --wait", 0 },
	{ "grow " ARRAY_NAME " --add NEW-DISK --wait", 0 },
	{ "scrub start " ARRAY_NAME " --wait", 0 },
	{ "scrub heal GROUP", 0 },
	{ "wipe WHOLE", 0 },
	{ "stop " ARRAY_NAME " >/dev/null && mdkeep assemble " ARRAY_NAME " --degraded", 0 },
};

static const char *substitute(const char *line, const char *word, const char *value)
{
	const char *at = strstr(line, word);

	return at ? text("%.*s%s%s", (int)(at - line), line, value, at + strlen(word)) : line;
}

static const char *with_new_disks(const char *line)
{
	while (strstr(line, "NEW-DISK"))
		line = substitute(line, "NEW-DISK", text("/dev/%s", disk_name(disk_take())));
	return line;
}

static void add_reading(struct reading *sum, struct reading part)
{
	for (unsigned block = 0; block < state->blocks; block++)
		sum->right[block] |= part.right[block];
}

/* Where members disagree, a block that reads wrong may still be right with the guilty disk left out. */
static struct reading good_copies(bool also_healable)
{
	snapshot_take();

	struct reading good = snapshot_read(0);

	for (unsigned disk = 0; also_healable && disk < DISK_COUNT && reading_missing(&good); disk++)
		if (snapshot_disks() >> disk & 1)
			add_reading(&good, snapshot_read(1U << disk));
	snapshot_drop();
	return good;
}

/* A sync that is under way already spreads damage whatever is run next. */
static struct reading good_before(void)
{
	return good_copies(state->has_silent_damage && !sync_under_way());
}

static unsigned count_lost(const struct reading *before, const struct reading *after)
{
	unsigned lost = 0;

	for (unsigned block = 0; block < state->blocks; block++)
		lost += before->right[block] && !after->right[block];
	return lost;
}

static void check_kept(enum clause clause, const char *what, const struct reading *before,
		       struct reading after)
{
	if (count_lost(before, &after))
		add_reading(&after, good_copies(state->has_silent_damage));
	if (count_lost(before, &after))
		report(clause, "%s lost %u blocks that had a good copy, and no plan said so", what,
		       count_lost(before, &after));
}

static bool states_loss(const struct result *result)
{
	return strstr(result->out, "\"data-loss\"") && strstr(result->out, "\"risk\": \"data\"");
}

static const char *error_of(const struct result *result)
{
	const char *last = strstr(result->out, "\"error\": {");
	json_object *error = last ? json_tokener_parse(strchr(last, '{')) : NULL;

	if (result->status == TIMED_OUT)
		return " (it does not end)";
	if (error)
		return text(" (%s: %s)", json_word(error, "code"), json_word(error, "message"));
	return result->status && result->err[0] ? text(" (%s)", result->err) : "";
}

static const char *draw_verb(void)
{
	const struct members *members = members_list();
	const struct member *member = &members->items[draw(members->count)];
	const typeof(*verbs) *verb;

	do
		verb = &verbs[draw(COUNT_OF(verbs) - (state->seed < FIRST_CHECKSUM_SEED ? LATER_VERBS : 0))];
	while (verb->level && verb->level != state->level);
	if (state->pool_redundancy)
		verb = &pool_verbs[draw(COUNT_OF(pool_verbs))];
	else if (state->format)
		verb = &container_verbs[draw(COUNT_OF(container_verbs))];
	else if (state->seed >= FIRST_LIFECYCLE_SEED)
		verb = &lifecycle_verbs[draw(COUNT_OF(lifecycle_verbs))];

	const char *line = substitute(verb->words, "MEMBER", text("/dev/%s", member->device));

	line = substitute(line, "WHOLE", text("/dev/%s", disk_name(member->disk)));
	line = substitute(line, "STATE", state->has_checksums ? "off" : "on");

	while (strstr(line, "GROUP"))
		line = substitute(line, "GROUP", group_name(member->group));
	line = substitute(line, "WIDTH-1", text("%u", state->width - 1));
	return text("mdkeep %s%s", with_new_disks(line), strstr(line, "mdadm ") ? "" : " --json --yes");
}

static bool was_refused(const char *line, const struct result *result)
{
	if (strstr(line, "mdkeep mdadm "))
		return result->status > 0;
	return result->status == EXIT_REFUSED || result->status == EXIT_BUSY;
}

bool check_verb(void)
{
	const struct reading before = good_before();
	const char *line = draw_verb();

	state->is_as_staged = true;
	state->acting = true;

	const struct result result =
		strstr(line, "&&") ? run_argv((const char *[]){ "sh", "-c", line, NULL }) : run("%s", line);

	state->acting = false;
	tell("%s: exit %d%s", line, result.status, error_of(&result));
	if (result.status == TIMED_OUT || result.status > EXIT_BUSY)
		report(CLAUSE_VERB, "the verb crashed or does not end");
	if (result.status == EXIT_USAGE && strstr(result.out, "Usage:"))
		give_up("the verb is written wrongly");
	if (!was_refused(line, &result) && !sync_finish())
		report(CLAUSE_VERB, "the sync that the verb began does not end");

	const struct claim claim = claim_get();
	const struct reading after = reading_now();

	if (!states_loss(&result))
		check_kept(CLAUSE_VERB, "the verb", &before, after);
	check_data(&claim, &after);
	if (result.status == 0 && strstr(line, "--wait") && !strstr(line, "scrub") &&
	    claim.data == DATA_LOST && strstr(result.out, "\"changed\": true"))
		report(CLAUSE_AGREE, "--wait exits 0, but data is lost");
	if (!was_refused(line, &result))
		check_pulls(&claim);
	return !state->is_as_staged || !was_refused(line, &result);
}

static struct result paste(const char *command)
{
	const char *line = with_new_disks(command);

	trace("pasting: %s", line);
	if (strncmp(line, "mdkeep wait ", strlen("mdkeep wait ")) == 0)
		sync_hold(false);
	state->acting = true;

	const struct result result =
		run_argv((const char *[]){ "sh", "-c", text("%s%s", PASTE_PRELUDE, line), NULL });

	state->acting = false;
	tell("pasted %s: exit %d%s", line, result.status, error_of(&result));
	return result;
}

static bool admits_loss(const struct claim *claim)
{
	return claim->data == DATA_LOST || claim->data == DATA_DOUBTFUL;
}

/* Pastes until status has no command, or one that has just been tried and has changed nothing. */
static struct claim follow_advice(bool *stated_loss, bool *admitted_loss)
{
	struct claim claim = claim_get();
	const char *last = "";

	for (unsigned step = 0; step < MOST_STEPS; step++) {
		const bool is_new = claim.command[0] && strcmp(claim.command, last) != 0;

		if (!is_new && !sync_under_way())
			break;
		*admitted_loss |= admits_loss(&claim);
		if (is_new) {
			const unsigned members = members_list()->count;
			const struct result result = paste(claim.command);

			*stated_loss |= states_loss(&result);
			if (result.status != 0 && result.status != EXIT_TROUBLE && !*admitted_loss &&
			    claim.data != DATA_UNAVAILABLE)
				report(CLAUSE_ADVICE, "the next command does not work");
			/* Each empty slot may call for the same add. */
			last = members_list()->count > members ? "" : claim.command;
		}
		if (!sync_finish())
			report(CLAUSE_ADVICE, "the sync does not end");
		claim = claim_get();
	}
	return claim;
}

void check_advice(void)
{
	const struct reading before = good_before();
	bool stated_loss = false, admitted_loss = false;
	const struct claim claim = follow_advice(&stated_loss, &admitted_loss);
	const struct reading after = reading_now();

	if (!stated_loss)
		check_kept(CLAUSE_ADVICE, "the advice", &before, after);
	check_data(&claim, &after);
	if (strcmp(claim.health, "ok") == 0 && array_runs()) {
		check_pulls(&claim);
		return;
	}
	/* An array that no longer starts is a true statement if the disks that are left cannot give all data.
	 */
	if (admits_loss(&claim) || (claim.data == DATA_UNAVAILABLE && reading_missing(&after)))
		return;
	report(CLAUSE_ADVICE, "the advice ends in %s, with %u blocks missing, and %s", claim.health,
	       reading_missing(&after),
	       claim.command[0] ? text("repeats: %s", claim.command) : "has no next command");
}
