/* What all versions of the superblock share. */
#include "format/super_codec.h"

#define BLOCK_SECTORS 8

const char *super_version_name(enum super_version version)
{
	static const char *const names[SUPER_VERSIONS] = { "0.90", "1.0", "1.1", "1.2" };

	return (unsigned)version < SUPER_VERSIONS ? names[version] : "unknown";
}

bool super_version_parse(const char *string, enum super_version *version)
{
	static const struct {
		const char *word;
		enum super_version version;
	} spellings[] = {
		{ "0", SUPER_0_90 },  { "0.9", SUPER_0_90 }, { "0.90", SUPER_0_90 }, { "0.91", SUPER_0_90 },
		{ "1.0", SUPER_1_0 }, { "1.00", SUPER_1_0 }, { "1.1", SUPER_1_1 },   { "1.01", SUPER_1_1 },
		{ "1.2", SUPER_1_2 }, { "1.02", SUPER_1_2 }, { "1", SUPER_1_2 },     { "default", SUPER_1_2 },
	};

	/* Old tools wrote "00.90" and "01.02" into configuration files. */
	while (string[0] == '0' && string[1] >= '0' && string[1] <= '9')
		string++;
	array_each (spelling, spellings)
		if (streq(string, spelling->word)) {
			*version = spelling->version;
			return true;
		}
	return false;
}

bool super_place(enum super_version version, uint64_t device_sectors, uint64_t *sector)
{
	if (device_sectors < (version == SUPER_0_90 ? SUPER_0_90_RESERVED_SECTORS : 3 * BLOCK_SECTORS))
		return false;
	if (version == SUPER_0_90)
		*sector =
			round_down(device_sectors, SUPER_0_90_RESERVED_SECTORS) - SUPER_0_90_RESERVED_SECTORS;
	else if (version == SUPER_1_0)
		*sector = round_down(device_sectors, BLOCK_SECTORS) - 2 * BLOCK_SECTORS;
	else
		*sector = version == SUPER_1_1 ? 0 : BLOCK_SECTORS;
	return true;
}

static enum super_verdict check_array(const struct super *super, struct strbuf *why)
{
	struct error err;

	if (shape_check(&super->shape, &err) < 0)
		return damaged(why, "%s", err.message);
	if (shape_check(&super->new_shape, &err) < 0)
		return damaged(why, "after its reshape, %s", err.message);
	if (super->number >= MAX_MEMBERS)
		return damaged(why, "its member number, %" PRIu32 ", is impossible", super->number);
	for (uint32_t i = 0; i < super->role_count; i++)
		if (role_has_vendor_mark(super->roles[i]))
			return damaged(why,
				       "member %" PRIu32
				       " has the error mark of a NAS vendor's kernel in its role (%#x)",
				       i, super->roles[i]);
		else if (super->roles[i] >= MAX_MEMBERS && super->roles[i] < ROLE_JOURNAL)
			return damaged(why, "it gives member %" PRIu32 " the impossible role %u", i,
				       super->roles[i]);
	if (MAX(super->data_offset, super->new_data_offset) > LARGEST_SECTORS ||
	    MAX(super->data_sectors, super->used_sectors) > LARGEST_SECTORS ||
	    (level_is_redundant(super->shape.level) &&
	     MAX(shape_array_sectors(&super->shape, super->used_sectors),
		 shape_array_sectors(&super->new_shape, super->used_sectors)) > LARGEST_SECTORS))
		return damaged(why, "its data offset or size is impossible");
	if (super->reshape_position > LARGEST_SECTORS)
		return damaged(why, "its reshape position is impossible");
	return SUPER_SOUND;
}

static bool lies_inside(const struct super *super, int32_t offset, uint32_t sectors, uint64_t device_sectors)
{
	const int64_t start = (int64_t)super->super_offset + offset;

	return !offset || (start >= 0 && (uint64_t)start + MAX(sectors, 1) <= device_sectors);
}

static enum super_verdict check_fit(const struct super *super, uint64_t device_sectors, struct strbuf *why)
{
	const bool gives_used = level_is_redundant(super->shape.level) && role_is_slot(super_role(super));
	const uint64_t used = gives_used ? super->used_sectors : 0;
	const uint64_t end = MAX(super->data_offset + super->data_sectors, super->new_data_offset + used);

	if (used > super->data_sectors) {
		*why = strbuf("the array uses %" PRIu64 " sectors of each member, and this one has %" PRIu64,
			      used, super->data_sectors);
		/* 0.90 does not store what a member has; the device decides. */
		return super->version == SUPER_0_90 ? SUPER_TRUNCATED : SUPER_DAMAGED;
	}
	if (end > device_sectors) {
		*why = strbuf("its data ends at sector %" PRIu64 ", and the device at %" PRIu64, end,
			      device_sectors);
		return SUPER_TRUNCATED;
	}
	if (!lies_inside(super, super->bitmap_offset, 1, device_sectors))
		return damaged(why, "its bitmap lies outside the device");
	if (!lies_inside(super, super->ppl_offset, super->ppl_sectors, device_sectors))
		return damaged(why, "its PPL lies outside the device");
	if (!lies_inside(super, super->bad_log_offset, super->bad_log_sectors, device_sectors))
		return damaged(why, "its bad-block log lies outside the device");
	return SUPER_SOUND;
}

enum super_verdict super_decode(const uint8_t block[SUPER_BYTES], enum super_version version,
				uint64_t device_sectors, struct super *super, struct strbuf *why)
{
	enum super_verdict verdict;

	memmove(super->raw, block, SUPER_BYTES);
	memset(super, 0, offsetof(struct super, raw));
	super->version = version;
	why->text[0] = '\0';
	if (!super_place(version, device_sectors, &super->super_offset))
		return SUPER_ABSENT;
	verdict = version == SUPER_0_90 ? super090_decode(super, why) : super1_decode(super, why);
	if (verdict == SUPER_SOUND)
		verdict = check_array(super, why);
	if (verdict == SUPER_SOUND)
		verdict = check_fit(super, device_sectors, why);
	/* A damaged superblock is still shown, so nothing that bounds a loop may be extreme. */
	super->shape.disks = MIN(super->shape.disks, MAX_MEMBERS);
	super->new_shape.disks = MIN(super->new_shape.disks, MAX_MEMBERS);
	return verdict;
}

void super_encode(const struct super *super, uint8_t block[SUPER_BYTES])
{
	if (super->version == SUPER_0_90)
		super090_encode(super, block);
	else
		super1_encode(super, block);
}

int super_check_editable(const struct super *super, struct error *err)
{
	if (super->features & FEATURE_CLUSTERED)
		return with_hint(
			error_refuse(err, code_name(CODE_CLUSTERED), "the array belongs to a cluster"), err,
			"Stop it on every node, and make it an ordinary array first, with "
			"--update=no-bitmap.");
	return super_check_understood(super, err);
}

int super_check_understood(const struct super *super, struct error *err)
{
	const uint32_t unknown = super->features & ~(uint32_t)FEATURES_KNOWN;

	if (unknown || (super->version != SUPER_0_90 && super1_uses_padding(super)))
		return with_hint(
			error_refuse(err, "unknown-metadata",
				     "the superblock holds %s that this release does not know",
				     unknown ? strbuf("features (%#" PRIx32 ")", unknown).text : "fields"),
			err, "Use a newer mdkeep, or the tool that made the array.");
	return 0;
}

bool super_set_role(struct super *super, uint32_t number, uint16_t role)
{
	if (number >= (super->version == SUPER_0_90 ? SUPER_0_90_MAX_MEMBERS : MAX_MEMBERS))
		return false;
	while (super->role_count <= number)
		super->roles[super->role_count++] = ROLE_SPARE;
	super->roles[number] = role;
	return true;
}

bool super_slot_filled(const struct super *super, uint32_t slot)
{
	for (uint32_t i = 0; i < super->role_count; i++)
		if (role_is_slot(super->roles[i]) && super->roles[i] == slot)
			return true;
	return false;
}

struct uuid super_kernel_uuid(const struct super *super)
{
	const bool is_little_endian = (BYTE_ORDER == LITTLE_ENDIAN) != super->foreign_endian;

	return super->version == SUPER_0_90 && is_little_endian ? uuid_swap_words(&super->uuid) : super->uuid;
}

const char *array_short_name(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon ? colon + 1 : name;
}

bool super_has_magic(const uint8_t *block)
{
	uint32_t magic;

	memcpy(&magic, block, sizeof(magic));
	return magic == SUPER_MAGIC || magic == __builtin_bswap32(SUPER_MAGIC);
}
