/* Superblocks, and the bitmap and logs beside them. Input: version, device size, superblock, another block.
 */
#include "fuzz.h"

#include "assemble/plan.h"
#include "format/integrity.h"
#include "format/logs.h"
#include "status/view_examine.h"

#define HEAD_BYTES 9

static void read_logs(const struct super *super, const uint8_t block[LOG_BLOCK_BYTES],
		      struct member_extras *extras)
{
	struct error err = { 0 };
	uint32_t entries;
	uint64_t sequence;

	extras->has_bitmap = bitmap_decode(block, &extras->bitmap, &err) == 0;
	if (extras->has_bitmap && bitmap_area_bytes(&extras->bitmap) <= LOG_BLOCK_BYTES)
		extras->dirty_chunks = bitmap_count_dirty(&extras->bitmap, block);
	bad_log_decode(super, block, &extras->bad_blocks, &err);
	ppl_decode(super, block, &entries, &err);
	journal_decode(super, block, &sequence, &err);
}

static void read_label(const uint8_t header[INTEGRITY_HEADER_BYTES], uint64_t sectors)
{
	struct integrity integrity;

	if (!integrity_decode(header, &integrity))
		return;
	must(!integrity_is_foreign(header));

	const uint64_t data = integrity_data_sectors(&integrity, sectors);

	must(!data || integrity_place(&integrity, data * 512 - 1) < sectors * 512);
}

static void read_ownership(const uint8_t block[OWNERSHIP_BYTES])
{
	struct ownership record, again;
	uint8_t copy[OWNERSHIP_BYTES];
	struct uuid device;

	memcpy(&device, block + 24, sizeof(device));
	if (!ownership_decode(block, &device, &record))
		return;
	ownership_encode(&record, &device, copy);
	must(ownership_decode(copy, &device, &again) && ownership_is_same(&record, &again));
}

static void plan_with(const device_list *devices, const struct super *super)
{
	const array_list none = { 0 };
	const struct namespace names = { .arrays = &none };
	const struct assemble_facts facts = {
		.devices = devices,
		.uuid = super->uuid,
		.names = &names,
		.wanted_name = name_request_of(super, super->events % 2),
	};
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	plan_assemble(&(struct assemble_options){ .force = true }, &facts, &plan, &err);
	must_be_printable(err.message);
	must_be_printable(plan.ref.link);
	must(!strchr(facts.wanted_name.name, '/') && facts.wanted_name.name[0] != '.');
	list_each (step, &plan.steps)
		must(step->kind != STEP_WRITE ||
		     (step->offset_bytes + step->length) / 512 <= devices->items[0].disk.sectors);
}

int fuzz_metadata(const uint8_t *data, size_t size)
{
	uint8_t input[HEAD_BYTES + SUPER_BYTES] = { 0 }, other[LOG_BLOCK_BYTES] = { 0 };
	AUTO(devices_free) device_list devices = { 0 };
	AUTO(member_extras_free) struct member_extras extras = { 0 };
	AUTO(text_free) struct text out = { 0 };
	struct device *device = list_add(&devices);
	struct found_super *found = list_add(&device->supers);
	uint8_t *block = input + HEAD_BYTES;

	memcpy(input, data, MIN(size, sizeof(input)));
	if (size > sizeof(input))
		memcpy(other, data + sizeof(input), MIN(size - sizeof(input), sizeof(other)));
	memcpy(&device->disk.sectors, input + 1, sizeof(device->disk.sectors));
	device->disk.sectors %= UINT64_C(1) << 54;
	read_label(block, device->disk.sectors);
	read_ownership(block);

	const enum super_version version = input[0] % SUPER_VERSIONS;

	/* No fuzzer finds a checksum, so the second try has the right one. */
	if (super_decode(block, version, device->disk.sectors, &found->super, &found->why) == SUPER_ABSENT)
		return 0;
	memcpy(block + (version == SUPER_0_90 ? 152 : 216), &found->super.expected_checksum,
	       sizeof(uint32_t));
	found->verdict = super_decode(block, version, device->disk.sectors, &found->super, &found->why);
	if (found->verdict == SUPER_SOUND)
		read_logs(&found->super, other, &extras);
	if (found->verdict >= SUPER_TRUNCATED)
		plan_with(&devices, &found->super);
	show_examined(&out, &(struct style){ 0 }, device, &extras);
	must_be_printable(text_string(&out));
	json_object_put(json_examined(device, &extras));
	return 0;
}
