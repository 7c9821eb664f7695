#include "format/bitmap.h"
#include "samples.h"
#include "unit.h"

#include <endian.h>

struct member {
	struct super super;
	uint64_t sectors;
	uint8_t block[SUPER_BYTES];
};

static void make_member(struct random *random, struct member *member)
{
	const struct geometry_request request = sample_request(random);
	struct super *super = &member->super;

	member->sectors = sample_member(random, &request, super);
	if (level_has_parity(super->shape.level) && random_one_in(random, 3)) {
		super->features |= FEATURE_RESHAPE;
		super->new_shape.disks += random_below(random, 3);
		super->reshape_position = random_next(random) >> 24;
		if (super->version >= SUPER_1_1) {
			super->features |= FEATURE_NEW_OFFSET;
			super->new_data_offset -= 8;
		}
	}
	super_encode(super, member->block);
}

static enum super_verdict decode(const struct member *member, struct super *super)
{
	struct strbuf why;
	const enum super_verdict verdict =
		super_decode(member->block, member->super.version, member->sectors, super, &why);

	assert_int_equal(why.text[0] != '\0', verdict == SUPER_DAMAGED || verdict == SUPER_TRUNCATED);
	return verdict;
}

static void mend_checksum(struct member *member)
{
	const bool is_old = member->super.version == SUPER_0_90;
	struct super seen;
	uint32_t sum;

	decode(member, &seen);
	sum = !is_old               ? htole32(seen.expected_checksum)
	      : seen.foreign_endian ? __builtin_bswap32(seen.expected_checksum)
				    : seen.expected_checksum;
	memcpy(member->block + (is_old ? 152 : 216), &sum, sizeof(sum));
}

static void what_is_encoded_decodes_the_same(UNUSED void **state)
{
	struct random random = random_start(1);

	for (int round = 0; round < 3000; round++) {
		struct member member;
		struct super seen;

		make_member(&random, &member);
		assert_int_equal(decode(&member, &seen), SUPER_SOUND);
#define assert_same(field) assert_memory_equal(&seen.field, &member.super.field, sizeof(seen.field))
		assert_same(foreign_endian);
		assert_same(features);
		assert_same(uuid);
		assert_same(name);
		assert_same(created);
		assert_same(updated);
		assert_same(events);
		assert_same(resync_offset);
		assert_same(used_sectors);
		assert_same(shape);
		assert_same(new_shape);
		assert_same(reshape_position);
		assert_same(new_data_offset);
		assert_same(device_uuid);
		assert_same(number);
		assert_same(super_offset);
		assert_same(data_offset);
		assert_same(data_sectors);
		assert_same(write_mostly);
		assert_same(failfast);
		assert_same(bitmap_offset);
		assert_same(bad_log_offset);
		assert_same(ppl_offset);
		assert_same(ppl_sectors);
		assert_same(role_count);
		assert_memory_equal(seen.roles, member.super.roles, seen.role_count * sizeof(*seen.roles));
	}
}

static void corrupt(struct random *random, struct member *member)
{
	const bool is_old = member->super.version == SUPER_0_90;
	const uint64_t value = random_extreme(random);
	const size_t width = (size_t)1 << random_below(random, 4);
	const uint32_t reach = random_one_in(random, 4) ? SUPER_BYTES : is_old ? 800 : 288;
	const size_t offset = is_old && random_one_in(random, 20) ? 3968 : random_below(random, reach);

	memcpy(member->block + round_down(offset, width), &value, width);
}

static void assert_promises_hold(const struct super *super, const struct member *member,
				 enum super_verdict verdict)
{
	uint8_t again[SUPER_BYTES];
	bool filled[MAX_MEMBERS];
	struct bitmap_header bitmap;
	struct super joined;
	struct error err;

	assert_int_equal(shape_check(&super->shape, &err), 0);
	assert_int_equal(shape_check(&super->new_shape, &err), 0);
	for (uint32_t slot = 0; slot < super_slots(super); slot++)
		filled[slot] = super_slot_filled(super, slot);
	assert_true(shape_redundancy(&super->shape, filled) < (int)super->shape.disks);
	super_encode(super, again);
	assert_memory_equal(again, member->block, SUPER_BYTES);
	if (verdict != SUPER_SOUND)
		return;
	assert_true(super->data_offset + super->data_sectors <= member->sectors);
	assert_true(super->super_offset + (uint64_t)(int64_t)super->bitmap_offset < member->sectors);
	assert_true(super->super_offset + (uint64_t)(int64_t)super->bad_log_offset < member->sectors);
	if (bitmap_design(super, &(struct bitmap_request){ 0 }, &bitmap, &err) == 0)
		assert_true(bitmap_chunks(&bitmap) / 8 < 512 * (uint64_t)bitmap_room(super));
	if (geometry_join(super, member->sectors, &joined, &err) == 0)
		assert_true(joined.data_offset + joined.data_sectors <= member->sectors);
}

static void any_corrupt_field_is_explained_or_harmless(UNUSED void **state)
{
	struct random random = random_start(2);
	unsigned seen[SUPER_SOUND + 1] = { 0 };

	for (int round = 0; round < 30000; round++) {
		struct member member;
		struct super super;

		make_member(&random, &member);
		do
			corrupt(&random, &member);
		while (random_one_in(&random, 3));
		mend_checksum(&member);

		const enum super_verdict verdict = decode(&member, &super);

		seen[verdict]++;
		assert_true(super_slots(&super) <= MAX_MEMBERS && super.role_count <= MAX_MEMBERS);
		if (verdict == SUPER_SOUND || verdict == SUPER_TRUNCATED)
			assert_promises_hold(&super, &member, verdict);
	}
	array_each (count, seen)
		assert_true(*count > 30);
}

static void a_flipped_bit_is_noticed(UNUSED void **state)
{
	struct random random = random_start(3);

	for (int round = 0; round < 3000; round++) {
		struct member member;
		struct super super;

		make_member(&random, &member);
		member.block[random_below(&random, 258)] ^= (uint8_t)(1 << random_below(&random, 8));
		assert_true(decode(&member, &super) <= SUPER_DAMAGED);
	}
}

static void noise_is_never_a_superblock(UNUSED void **state)
{
	struct random random = random_start(4);

	for (int round = 0; round < 3000; round++) {
		struct member member;
		struct super super;

		make_member(&random, &member);
		random_bytes(&random, member.block + 8, SUPER_BYTES - 8);
		member.sectors = random_extreme(&random) >> 9;
		assert_true(decode(&member, &super) <= SUPER_DAMAGED);
	}
}

static void a_short_or_shifted_device_is_told_apart(UNUSED void **state)
{
	struct random random = random_start(5);

	for (int round = 0; round < 300; round++) {
		struct member member;
		struct super super;

		make_member(&random, &member);
		member.sectors -= 8;
		if (member.super.version != SUPER_0_90)
			assert_int_equal(decode(&member, &super),
					 member.super.version == SUPER_1_0 ? SUPER_ABSENT : SUPER_TRUNCATED);
	}
}

static void an_edit_keeps_unknown_bytes_and_refuses_unknown_fields(UNUSED void **state)
{
	struct random random = random_start(6);
	struct member member;
	struct super super;
	struct error err;

	do
		make_member(&random, &member);
	while (member.super.version == SUPER_0_90);
	member.block[3000] = 0x5a;
	assert_int_equal(decode(&member, &super), SUPER_SOUND);
	assert_int_equal(super_check_editable(&super, &err), 0);
	super.events++;
	super_encode(&super, member.block);
	assert_int_equal(member.block[3000], 0x5a);
	super.features |= FEATURES_KNOWN + 1;
	assert_true(super_check_editable(&super, &err) < 0);
	member.block[240] = 1;
	mend_checksum(&member);
	assert_int_equal(decode(&member, &super), SUPER_SOUND);
	assert_true(super_check_editable(&super, &err) < 0);
}

static void a_host_mark_is_its_sha1(UNUSED void **state)
{
	struct uuid uuid = { 0 };

	super_uuid_set_host(&uuid, "abc");
	assert_string_equal(uuid_text(&uuid).text, BYTE_ORDER == LITTLE_ENDIAN
							   ? "00000000:00000000:363e99a9:6a810647"
							   : "00000000:00000000:a9993e36:4706816a");
	assert_true(super_uuid_has_host(&uuid, "abc"));
	assert_false(super_uuid_has_host(&uuid, "abd"));
	super_uuid_set_host(&uuid, "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq");
	assert_int_equal(uuid.bytes[BYTE_ORDER == LITTLE_ENDIAN ? 11 : 8], 0x84);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_encoded_decodes_the_same),
		cmocka_unit_test(any_corrupt_field_is_explained_or_harmless),
		cmocka_unit_test(a_flipped_bit_is_noticed),
		cmocka_unit_test(noise_is_never_a_superblock),
		cmocka_unit_test(a_short_or_shifted_device_is_told_apart),
		cmocka_unit_test(an_edit_keeps_unknown_bytes_and_refuses_unknown_fields),
		cmocka_unit_test(a_host_mark_is_its_sha1),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
