#include "mdmon/sys_volume.h"

#include "engine/mdmon.h"
#include "md/md.h"
#include "md/quirk.h"
#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define LONGEST_RANGE_BYTES 32
/* The kernel's own delay, 0.2 s, would have the metadata written twice for nearly each burst of writes. */
#define SAFE_MODE_DELAY "4.000"

static const char *const volume_files[] = {
	[VOLUME_STATE] = "array_state",
	[VOLUME_ACTION] = "sync_action",
	[VOLUME_COMPLETED] = "sync_completed",
	[VOLUME_RESYNC_START] = "resync_start",
	[VOLUME_RESHAPE_POSITION] = "reshape_position",
	[VOLUME_VERSION] = "metadata_version",
};

static const char *const member_files[] = {
	[MEMBER_FLAGS] = "state",
	[MEMBER_NEW_BAD_BLOCKS] = "unacknowledged_bad_blocks",
	[MEMBER_BAD_BLOCKS] = "bad_blocks",
	[MEMBER_SLOT] = "slot",
	[MEMBER_RECOVERY_START] = "recovery_start",
	[MEMBER_OFFSET] = "offset",
};

struct page {
	char text[PAGE_BYTES + 1];
};

/* Reading also arms the descriptor for the next change. */
static bool get(int fd, struct page *page)
{
	ssize_t length = pread(fd, page->text, PAGE_BYTES, 0);
	const bool is_read = length >= 0;

	if (length > 0 && page->text[length - 1] == '\n')
		length--;
	page->text[MAX(length, 0)] = '\0';
	return is_read;
}

static uint64_t number_or(const struct page *page, uint64_t otherwise)
{
	uint64_t value;

	return parse_u64(page->text, &value) ? value : otherwise;
}

static void close_all(int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		close_fd(&fds[i]);
}

static bool open_all(const char *folder, const char *const *names, int *fds, size_t count)
{
	bool is_whole = true;

	for (size_t i = 0; i < count; i++) {
		const int mode = streq(names[i], "array_state") ? O_RDWR : O_RDONLY;

		fds[i] = open(strbuf("%s/%s", folder, names[i]).text, mode | O_CLOEXEC);
		is_whole &= fds[i] >= 0;
	}
	if (!is_whole)
		close_all(fds, count);
	return is_whole;
}

static void forget_members(struct volume_watch *watch)
{
	list_each (files, &watch->members)
		close_all(files->fds, MEMBER_FILES);
	list_each (member, &watch->seen.members) {
		extents_free(&member->bad_blocks);
		extents_free(&member->new_bad_blocks);
	}
	list_clear(&watch->members);
	list_clear(&watch->seen.members);
}

void volume_watch_close(struct volume_watch *watch)
{
	forget_members(watch);
	close_all(watch->fds, VOLUME_FILES);
}

bool volume_watch_open(struct volume_watch *watch, const char *node, const char *container)
{
	struct strbuf delay;
	struct page state;

	*watch = (struct volume_watch){ 0 };
	STRING_SET(watch->seen.node, node);
	if (!mdmon_serves(node, container, &watch->seen.index) ||
	    !open_all(strbuf("/sys/block/%s/md", node).text, volume_files, watch->fds, VOLUME_FILES))
		return false;
	if (get(watch->fds[VOLUME_STATE], &state))
		watch->seen.state = kernel_state_parse(state.text);
	if (watch->seen.state == KERNEL_STOPPED || !volume_watch_scan(watch)) {
		volume_watch_close(watch);
		return false;
	}
	if (md_get(node, "safe_mode_delay", &delay) == 0 && after_prefix(delay.text, "0.") &&
	    !streq(delay.text, "0.000"))
		(void)md_write(node, "safe_mode_delay", SAFE_MODE_DELAY);
	return true;
}

bool volume_watch_scan(struct volume_watch *watch)
{
	const struct strbuf folder = strbuf("/sys/block/%s/md", watch->seen.node);
	AUTO(forget_members) struct volume_watch found = { 0 };
	AUTO(strings_free) string_list entries = { 0 };
	struct member_files files;

	if (watch->is_gone)
		return true;
	if (directory_list(folder.text, &entries, IGNORED) < 0 || !strings_contain(&entries, "array_state"))
		return false;
	list_each (entry, &entries) {
		if (!after_prefix(*entry, "dev-"))
			continue;
		if (!open_all(strbuf("%s/%s", folder.text, *entry).text, member_files, files.fds,
			      MEMBER_FILES))
			return false;

		struct seen_member *member = list_add(&found.seen.members);

		*list_add(&found.members) = files;
		STRING_SET(member->name, after_prefix(*entry, "dev-"));
		member->row = NO_DISK;
	}
	forget_members(watch);
	watch->members = TAKE(found.members);
	watch->seen.members = TAKE(found.seen.members);
	return true;
}

/* The new ones come first, so that each of them is also in the whole list. */
static bool read_bad_blocks(const int *fds, struct seen_member *member)
{
	struct page page;

	if (!get(fds[MEMBER_NEW_BAD_BLOCKS], &page))
		return false;
	extents_parse(&member->new_bad_blocks, page.text);
	if (!get(fds[MEMBER_BAD_BLOCKS], &page))
		return false;
	extents_parse(&member->bad_blocks, page.text);
	member->has_more_bad_blocks = strlen(page.text) > PAGE_BYTES - LONGEST_RANGE_BYTES;
	return true;
}

static bool read_member(const int *fds, struct seen_member *member)
{
	const bool was_in_sync = member->is_in_sync;
	struct page page;

	/*
	 * A member fails before it loses its slot, so in this order a failure is never taken for an absence.
	 */
	if (!get(fds[MEMBER_SLOT], &page))
		return false;

	const uint64_t slot = number_or(&page, MAX_MEMBERS);

	member->slot = slot < MAX_MEMBERS ? (int)slot : NO_SLOT;
	if (!get(fds[MEMBER_FLAGS], &page))
		return false;
	seen_member_parse(member, page.text);
	if (member->has_bad_block_log && !read_bad_blocks(fds, member))
		return false;
	if (!member->has_bad_block_log)
		member->bad_blocks.count = member->new_bad_blocks.count = 0;
	if (was_in_sync && member->is_in_sync)
		return true;
	if (!get(fds[MEMBER_RECOVERY_START], &page))
		return false;
	/* It reads "none" for a moment before the kernel calls the member in sync. */
	member->recovery_offset = number_or(&page, member->recovery_offset);
	if (!get(fds[MEMBER_OFFSET], &page))
		return false;
	member->data_offset = number_or(&page, 0);
	return true;
}

/* A volume that has stopped, or has become a RAID0, has no "sync_action". */
static bool read_volume(struct volume_watch *watch)
{
	struct seen_volume seen = watch->seen;
	struct page page;

	if (!get(watch->fds[VOLUME_STATE], &page) || streq(page.text, "clear"))
		return false;
	seen.state = kernel_state_parse(page.text);
	if (!get(watch->fds[VOLUME_RESYNC_START], &page))
		return false;
	seen.resync_offset = number_or(&page, RESYNC_DONE);
	if (!get(watch->fds[VOLUME_VERSION], &page) || !after_prefix(page.text, "external:"))
		return false;
	if (seen.state != KERNEL_STOPPED) {
		seen.is_held = after_prefix(page.text, "external:-");
		seen.is_untouched = seen.is_held && seen.state <= KERNEL_READ_AUTO;
		if (!get(watch->fds[VOLUME_COMPLETED], &page) || !get(watch->fds[VOLUME_ACTION], &page))
			return false;
		seen.is_idle = streq(page.text, "idle");
		if (!get(watch->fds[VOLUME_RESHAPE_POSITION], &page))
			return false;
		seen.is_reshaping = !streq(page.text, "none");
	}
	watch->seen = seen;
	return true;
}

bool volume_watch_read(struct volume_watch *watch)
{
	if (!watch->is_gone && !read_volume(watch)) {
		volume_watch_close(watch);
		watch->is_gone = true;
		watch->seen.state = KERNEL_STOPPED;
		return false;
	}
	for (size_t i = 0; i < watch->members.count; i++)
		if (!read_member(watch->members.items[i].fds, &watch->seen.members.items[i]))
			return false;
	return true;
}

static void poll_files(const int *fds, size_t count, poll_list *list)
{
	for (size_t i = 0; i < count; i++)
		*list_add(list) = (struct pollfd){ .fd = fds[i], .events = POLLPRI };
}

void volume_watch_poll(const struct volume_watch *watch, bool only_members, poll_list *list)
{
	if (watch->seen.state == KERNEL_STOPPED)
		return;
	poll_files(watch->fds, only_members ? 0 : VOLUME_COMPLETED + 1, list);
	for (size_t i = 0; i < watch->members.count; i++)
		poll_files(
			watch->members.items[i].fds,
			(watch->seen.members.items[i].has_bad_block_log ? MEMBER_BAD_BLOCKS : MEMBER_FLAGS) +
				1,
			list);
}

int volume_watch_answer(struct volume_watch *watch, const char *word)
{
	struct page page;

	if (!get(watch->fds[VOLUME_STATE], &page) || kernel_state_parse(page.text) != watch->seen.state)
		return -ESTALE;
	return write_at(watch->fds[VOLUME_STATE], word, strlen(word), 0);
}
