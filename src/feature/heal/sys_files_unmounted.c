/* The filesystems' own debuggers, which only read unless they are told otherwise. */
#include "heal/sys_owners.h"

#include "base/units.h"
#include "block/probe.h"
#include "os/process.h"

/* So that a command fits in one argument. */
#define MOST_BLOCKS 8192
#define OUTPUT_LIMIT (64 * MIB)

/* Each superblock has its block size as a power of two. */
#define EXT_BLOCK_SHIFT_AT (1024 + 24)
#define EXT_STATE_AT (1024 + 58)
#define EXT_CLEAN 1
#define EXT_INCOMPATIBLE_AT (1024 + 96)
#define EXT_NEEDS_RECOVERY 4
#define EXT_SMALLEST_SHIFT 10
#define EXT_FIRST_FILE_INODE 11
#define EXT_ROOT_INODE 2
#define XFS_BLOCK_SHIFT_AT 120

struct wanted_block {
	struct owner *owner;
	uint64_t number;
	uint64_t inode;
};

struct query {
	uint64_t block_sectors;
	LIST(struct wanted_block) blocks;
	string_list lines; /* of the last answer */
};

static void query_free(struct query *query)
{
	list_clear(&query->blocks);
	strings_free(&query->lines);
}

static int query_begin(struct query *query, const struct disk *disk, uint64_t shift_at, unsigned shift_base,
		       const owner_set *owners, struct error *err)
{
	uint8_t shift = 0;

	if (probe_read(disk, shift_at, &shift, 1) < 0 || shift + shift_base < 9 || shift + shift_base > 16)
		return error_fail(err, "unreadable", "its superblock cannot be read");
	query->block_sectors = SECTORS(UINT64_C(1) << (shift + shift_base));
	list_each (owner, owners) {
		const struct extent *extent = &(*owner)->extent;

		for (uint64_t block = extent->start / query->block_sectors;
		     block * query->block_sectors < extent->start + extent->length; block++)
			*list_add(&query->blocks) = (struct wanted_block){ .owner = *owner, .number = block };
	}
	return 0;
}

static void note_free(const struct query *query, const struct wanted_block *block)
{
	const struct extent *extent = &block->owner->extent;
	const uint64_t start = block->number * query->block_sectors;

	block->owner->has_free_space = true;
	block->owner->unused_bytes +=
		BYTES(MIN(start + query->block_sectors, extent->start + extent->length) -
		      MAX(start, extent->start));
}

static int ask(struct query *query, const char *const *argv, const char *input, struct error *err)
{
	const struct process_request request = { .argv = argv,
						 .input = input,
						 .output_limit = OUTPUT_LIMIT,
						 .environment = (const char *const[]){
							 "LC_ALL=C", "DEBUGFS_PAGER=__none__", NULL } };
	AUTO(process_result_free) struct process_result result = { 0 };

	TRY(process_run(&request, &result, err));
	strings_free(&query->lines);
	strings_split(&query->lines, text_string(&result.output), "\n");
	if (!query->lines.count)
		result.status = result.status ?: 1;
	return process_check(&request, &result, err);
}

/* debugfs answers in lines of a number, a tab and the rest. */
static const char *after_number(const char *line, uint64_t *number)
{
	char *end;

	*number = strtoull(line, &end, 10);
	return end > line && *end == '\t' ? end + 1 : NULL;
}

static int ask_debugfs(struct query *query, const struct disk *disk, const struct text *command,
		       struct error *err)
{
	return ask(query,
		   (const char *const[]){ "debugfs", "-D", "-R", text_string(command), disk->path, NULL },
		   NULL, err);
}

/* Until its journal is replayed, its bitmaps may call a block free that is not. */
static bool ext_is_clean(const struct disk *disk)
{
	uint8_t state = 0, features = 0;

	return probe_read(disk, EXT_STATE_AT, &state, 1) == 0 && state == EXT_CLEAN &&
	       probe_read(disk, EXT_INCOMPATIBLE_AT, &features, 1) == 0 && !(features & EXT_NEEDS_RECOVERY);
}

static int find_free_ext(struct query *query, const struct disk *disk, struct error *err)
{
	AUTO(text_free) struct text script = { 0 };
	const struct wanted_block *block = query->blocks.items, *end = block + query->blocks.count;

	list_each (wanted, &query->blocks)
		text_addf(&script, "testb %" PRIu64 "\n", wanted->number);
	TRY(ask(query, (const char *const[]){ "debugfs", "-D", "-f", "-", disk->path, NULL },
		text_string(&script), err));
	list_each (line, &query->lines) {
		const char *rest = after_prefix(*line, "Block ");
		const uint64_t number = rest ? strtoull(rest, NULL, 10) : 0;

		while (rest && block < end && block->number < number)
			block++;
		if (rest && block < end && block->number == number && has_suffix(rest, " not in use"))
			note_free(query, block++);
	}
	return 0;
}

int files_of_ext(const struct disk *disk, const owner_set *owners, bool with_names, struct error *err)
{
	AUTO(query_free) struct query query = { 0 };
	AUTO(text_free) struct text icheck = { 0 }, ncheck = { 0 };
	uint64_t number, last = 0;

	TRY(query_begin(&query, disk, EXT_BLOCK_SHIFT_AT, EXT_SMALLEST_SHIFT, owners, err));
	if (ext_is_clean(disk))
		TRY(find_free_ext(&query, disk, err));
	if (!with_names)
		return 0;
	if (query.blocks.count > MOST_BLOCKS)
		return error_fail(err, "too-many", "for more than %d blocks it must be mounted", MOST_BLOCKS);
	text_add(&icheck, "icheck");
	list_each (block, &query.blocks)
		text_addf(&icheck, " %" PRIu64, block->number);
	TRY(ask_debugfs(&query, disk, &icheck, err));
	list_each (line, &query.lines) {
		const char *inode = after_number(*line, &number);

		list_each (block, &query.blocks)
			if (inode && block->number == number && !parse_u64(inode, &block->inode))
				block->inode = 0;
	}
	list_each (block, &query.blocks) {
		if (block->inode == EXT_ROOT_INODE)
			owner_add_file(block->owner, "/");
		else if (block->inode && block->inode < EXT_FIRST_FILE_INODE)
			block->owner->has_metadata = true;
		else if (block->inode && block->inode != last)
			text_addf(&ncheck, "%s %" PRIu64, ncheck.length ? "" : "ncheck", last = block->inode);
	}
	if (!ncheck.length)
		return 0;
	TRY(ask_debugfs(&query, disk, &ncheck, err));
	list_each (line, &query.lines) {
		const char *path = after_number(*line, &number);

		list_each (block, &query.blocks)
			if (path && block->inode == number)
				owner_add_file(block->owner, path + (after_prefix(path, "//") != NULL));
	}
	return 0;
}

/* "block 24 (0/24) type data inode 131 some/file" */
static void read_block_use(const struct query *query, const char *line, const struct wanted_block *block)
{
	struct owner *owner = block->owner;
	const char *type = after_prefix(line, "block ") ? strstr(line, ") type ") : NULL;
	const char *inode = type ? strstr(type, " inode ") : NULL;

	if (!type)
		return;
	if (after_prefix(type, ") type free")) {
		note_free(query, block);
	} else if (inode && (after_prefix(type, ") type data") || after_prefix(type, ") type dir") ||
			     after_prefix(type, ") type rldata"))) {
		const char *name = strchr(inode + strlen(" inode "), ' ');
		AUTO_FREE char *path = xasprintf("/%s", name ? name + 1 : "");

		owner_add_file(owner, path);
	} else {
		owner->has_metadata = true;
	}
}

int files_of_xfs(const struct disk *disk, const owner_set *owners, bool with_names, struct error *err)
{
	AUTO(query_free) struct query query = { 0 };
	AUTO(text_free) struct text script = { 0 };
	const struct wanted_block *asked = NULL;
	const char *names = with_names ? " -n" : "";
	uint64_t index;

	TRY(query_begin(&query, disk, XFS_BLOCK_SHIFT_AT, 0, owners, err));
	text_addf(&script, "blockget%s -s\n", names);
	list_each (block, &query.blocks)
		text_addf(&script, "echo @%td\ndaddr %" PRIu64 "\nblockuse%s\n", block - query.blocks.items,
			  block->number * query.block_sectors, names);
	TRY(ask(&query, (const char *const[]){ "xfs_db", "-r", "-c", "source /dev/stdin", disk->path, NULL },
		text_string(&script), err));
	list_each (line, &query.lines) {
		if (strstr(*line, "must run blockget"))
			return error_fail(err, "dirty-log", "xfs_db cannot map it until it has been mounted");
		if (**line == '@' && parse_u64(string_trim(*line + 1), &index) && index < query.blocks.count)
			asked = &query.blocks.items[index];
		else if (asked)
			read_block_use(&query, *line, asked);
	}
	return 0;
}
