/* Seeded lives of IMSM containers. Each change is stored, often with a power cut, and read back. */
#include "base/units.h"
#include "imsm_disks.h"
#include "random.h"
#include "unit.h"

#define DISKS 7
#define LIVES 45
#define STEPS 60

struct life {
	struct random random;
	struct tail_disk disks[DISKS];
	struct container container;
	unsigned names;
};

static size_t allocations;
static struct {
	size_t cuts, rebuilds, reshapes, takeovers;
} seen;

/* NOLINTNEXTLINE(*reserved-identifier,cert-dcl*): AddressSanitizer's own name. */
__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *,
										      size_t),
								    void (*on_free)(const volatile void *));

static void count_allocation(UNUSED const volatile void *memory, UNUSED size_t size)
{
	allocations++;
}

static void ignore_free(UNUSED const volatile void *memory)
{
}

/* All that matters of the volumes, with disks by name, as rows may differ. */
static char *describe(const struct container *container)
{
	struct text text = { 0 };

	list_each (volume, &container->volumes) {
		text_addf(&text,
			  "%s %s %s to %s, %" PRIu64 " %" PRIu64 " resync %" PRIu64 " %d%d%d log %" PRIu64
			  " %s:",
			  volume->name, uuid_text(&volume->uuid).text, shape_words(&volume->shape).text,
			  shape_words(&volume->new_shape).text, volume->sectors, volume->used_sectors,
			  volume->resync_offset, volume->is_dirty, volume->is_first_sync, volume->reshaping,
			  volume->log.length, volume->unknown.text);
		list_each (slot, &volume->slots) {
			const struct container_disk *disk = &container->disks.items[slot->disk];

			text_addf(&text, " %s %d at %" PRIu64 "+%" PRIu64, disk->identity, slot->state,
				  slot->data_offset, slot->recovery_offset);
			list_each (bad, &disk->bad_blocks)
				text_addf(&text, " bad %" PRIu64 "+%" PRIu64, bad->start, bad->length);
		}
		text_add(&text, "\n");
	}
	return text_take(&text);
}

static void check_layout(const struct container *container)
{
	assert_string_equal(container->unknown.text, "");
	list_each (volume, &container->volumes) {
		assert_string_equal(volume->unknown.text, "");
		assert_true(volume->sectors <= shape_array_sectors(&volume->shape, volume->used_sectors));
		list_each (slot, &volume->slots)
			assert_true(slot->state == SLOT_FAILED ||
				    slot->data_offset + volume->used_sectors + volume->log.length <=
					    container->disks.items[slot->disk].metadata.start);
	}
}

static int some_row(struct life *life)
{
	return (int)random_below(&life->random, (uint32_t)life->container.disks.count + 1);
}

static uint32_t some_volume(struct life *life)
{
	return random_below(&life->random, (uint32_t)life->container.volumes.count ?: 1);
}

static void add_volume(struct life *life)
{
	static const struct shape shapes[] = { { LEVEL_RAID0, 0, 8, 2 },   { LEVEL_RAID0, 0, 256, 3 },
					       { LEVEL_RAID1, 0, 0, 2 },   { LEVEL_RAID5, 0, 64, 3 },
					       { LEVEL_RAID5, 0, 512, 4 }, { LEVEL_RAID10, 0x102, 128, 4 } };
	struct container *container = &life->container;
	struct volume request = {
		.shape = random_pick(&life->random, shapes),
		.used_sectors = random_between(&life->random, 0, 40000),
		.resync_offset = random_one_in(&life->random, 3) ? 0 : RESYNC_DONE,
		.consistency =
			random_one_in(&life->random, 2) ? CONSISTENCY_RESYNC : random_below(&life->random, 3),
	};
	uint8_t random[32];

	random_bytes(&life->random, random, sizeof(random));
	STRING_SET(request.name, strbuf("v%u", life->names++).text);
	list_each (disk, &container->disks)
		if (request.slots.count < request.shape.disks &&
		    disk->state == (container->volumes.count ? CONTAINER_DISK_ACTIVE : CONTAINER_DISK_SPARE))
			list_add(&request.slots)->disk = (int)(disk - container->disks.items);
	if (request.slots.count < request.shape.disks)
		list_add(&request.slots)->disk = NO_DISK;
	container_add_volume(container, &request, random, IGNORED);
	list_clear(&request.slots);
}

static void mark(struct life *life)
{
	struct container *container = &life->container;
	const uint32_t volume = some_volume(life), slot = random_below(&life->random, 4);
	const uint64_t offset =
		random_one_in(&life->random, 2) ? RESYNC_DONE : random_below(&life->random, 8192);
	struct extent bad[] = { { random_below(&life->random, 9000), 1 + random_below(&life->random, 700) },
				{ 20000, 8 } };
	struct container_write writes[CONTAINER_MOST_WRITES];
	const int row = some_row(life);
	const size_t before = allocations;

	switch (random_below(&life->random, 10)) {
	case 0:
		container_mark_failed(container, row, random_one_in(&life->random, 2));
		break;
	case 1:
		container_set_bad_blocks(container, row,
					 &(extent_list){ bad, random_below(&life->random, 3), 0 });
		break;
	case 2 ... 3:
		container_mark_dirty(container, volume, random_one_in(&life->random, 2));
		break;
	case 4 ... 6:
		container_mark_resync(container, volume, offset);
		break;
	default:
		container_mark_rebuild(container, volume, slot, offset);
	}
	container_encode(container, row, writes);
	assert_int_equal(allocations, before);
}

static void reshape(struct life *life)
{
	struct container *container = &life->container;
	const struct volume *volume = container_volume(container, some_volume(life));
	const struct container_disk *spare =
		list_find(disk, &container->disks, disk->state == CONTAINER_DISK_SPARE);
	const int row = spare ? (int)(spare - container->disks.items) : NO_DISK;

	if (!volume)
		return;

	struct shape to = volume->shape;

	if (volume->reshaping) {
		imsm_cancel_reshape(container, volume->index, IGNORED);
	} else if (random_one_in(&life->random, 3)) {
		seen.takeovers +=
			imsm_take_over(container, volume->index,
				       to.level == LEVEL_RAID0 ? LEVEL_RAID10 : LEVEL_RAID0, IGNORED) == 0;
	} else if (random_one_in(&life->random, 3)) {
		imsm_resize(container, volume->index, volume->used_sectors + 4096, IGNORED);
	} else {
		if (random_one_in(&life->random, 2))
			to.chunk_sectors /= 2;
		else
			to.disks++;
		seen.reshapes +=
			imsm_begin_reshape(container, volume->index, &to, &row, spare != NULL, IGNORED) == 0;
	}
}

static void rebuild(struct life *life)
{
	const uint32_t volume = some_volume(life);

	for (uint32_t slot = 0; slot < 4; slot++)
		for (int row = 0; row < (int)life->container.disks.count; row++)
			if (container_begin_rebuild(&life->container, volume, slot, row, IGNORED) == 0) {
				seen.rebuilds++;
				return;
			}
}

static void change(struct life *life)
{
	struct container *container = &life->container;
	const uint8_t random[32] = { 0 };

	switch (random_below(&life->random, 20)) {
	case 0 ... 1:
		container_add_disk(container, &life->disks[random_below(&life->random, DISKS)].site, random,
				   IGNORED);
		break;
	case 2 ... 4:
		add_volume(life);
		break;
	case 5:
		if (random_one_in(&life->random, 2))
			container_delete_volume(container, some_volume(life), IGNORED);
		else
			container_rename_volume(container, some_volume(life),
						strbuf("v%u", life->names++).text, IGNORED);
		break;
	case 6:
		container_set_consistency(container, some_volume(life), random_below(&life->random, 3),
					  IGNORED);
		break;
	case 7 ... 8:
		reshape(life);
		break;
	case 9 ... 10:
		rebuild(life);
		break;
	default:
		mark(life);
	}
}

static bool is_member(const struct container *container, const struct tail_disk *disk)
{
	const int row = tail_row(container, disk);

	return row != NO_DISK && imsm_of(container)->disks.items[row].is_listed;
}

/* Joining disks are written first, and leaving ones last. Gives the number of disks in the order. */
static size_t write_order(struct life *life, const struct container *before, size_t order[DISKS])
{
	size_t count = 0;

	for (int turn = 0; turn < 3; turn++)
		for (size_t i = 0, first = random_below(&life->random, DISKS); i < DISKS; i++) {
			const struct tail_disk *disk = &life->disks[(first + i) % DISKS];

			if (turn == (!is_member(&life->container, disk) ? 2 : is_member(before, disk)))
				order[count++] = (first + i) % DISKS;
		}
	return count;
}

static char *read_back(const struct life *life)
{
	AUTO(container_free) struct container merged = { 0 };
	struct error err = { 0 };

	if (tail_merge(life->disks, DISKS, &merged, NULL, &err) < 0)
		fail_msg("%s", err.message);
	return describe(&merged);
}

static bool has_working_member(const struct container *container)
{
	return list_any(disk, &imsm_of(container)->disks, disk->is_listed && !imsm_disk_has_failed(disk));
}

/* False once no member is left to store anything on. */
static bool step(struct life *life)
{
	AUTO(container_free) struct container before = container_copy(&life->container);
	AUTO_FREE char *old = describe(&before);
	size_t order[DISKS];

	change(life);
	check_layout(&life->container);
	if (has_working_member(&before) && !has_working_member(&life->container))
		return false;
	container_advance(&life->container, 0);

	AUTO_FREE char *new = describe(&life->container);
	const size_t count = write_order(life, &before, order);

	for (size_t i = 0; i < count; i++) {
		tail_store(&life->container, &life->disks[order[i]]);
		/* A first volume has no earlier state on any disk. */
		if (!before.volumes.count || streq(old, new))
			continue;

		AUTO_FREE char *found = read_back(life);

		if (!streq(found, old))
			assert_string_equal(found, new);
		seen.cuts++;
	}

	AUTO_FREE char *found = read_back(life);

	assert_string_equal(found, new);
	if (random_one_in(&life->random, 8)) {
		container_free(&life->container);
		assert_int_equal(tail_merge(life->disks, DISKS, &life->container, NULL, IGNORED), 0);
	}
	return true;
}

static void every_cut_leaves_the_old_state_or_the_new(UNUSED void **state)
{
	if (__sanitizer_install_malloc_and_free_hooks)
		__sanitizer_install_malloc_and_free_hooks(count_allocation, ignore_free);
	for (uint64_t number = 0; number < LIVES; number++) {
		AUTO_FREE struct life *life = NEW(struct life);
		const uint32_t block_bytes = number % 3 ? 512 : 4096;
		const uint8_t random[32] = { 0 };

		life->random = random_start(number);
		container_init(&life->container, CONTAINER_IMSM, block_bytes, NULL, 0, random);
		for (size_t i = 0; i < DISKS; i++) {
			life->disks[i] = tail_disk(
				strbuf("%sSERIAL %zu", number % 2 ? "A:LONG PREFIX OF A " : "", i).text,
				8 * random_between(&life->random, 12000, 16000) << (number % 5 ? 0 : 18),
				block_bytes);
			assert_true(container_add_disk(&life->container, &life->disks[i].site, random,
						       IGNORED) >= 0);
			tail_store(&life->container, &life->disks[i]);
		}
		for (int i = 0; i < STEPS && step(life); i++)
			continue;
		container_free(&life->container);
	}
	assert_true(seen.cuts > 1000 && seen.rebuilds && seen.reshapes && seen.takeovers);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_cut_leaves_the_old_state_or_the_new) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
