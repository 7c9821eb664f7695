#include "patrol/plan_test.h"

#include "base/units.h"
#include "plan/contents.h"

#define MAGIC "mdkeeptest"

int plan_disk_test(const struct device *device, bool wipe, struct plan *plan, struct error *err)
{
	const struct strbuf label = disk_label(&device->disk), path = shell_word(device->disk.path);
	AUTO_FREE char *contents = device_contents_text(device);

	TRY(contents_check_usable(device, err));
	if (list_any(content, &device->contents,
		     content->kind == CONTENT_MD_MEMBER || content->kind == CONTENT_FIRMWARE_RAID))
		return with_hint(error_refuse(err, "holds-data", "%s holds %s", label.text, contents), err,
				 "If that array does not need it: mdkeep wipe %s", path.text);
	if (device->contents.count && !wipe)
		return with_hint(error_refuse(err, "holds-data", "%s holds %s", label.text, contents), err,
				 "The test overwrites all of it. To give that up, add --wipe.");
	plan_begin(plan, "disks", "Test all %s of %s", size_text(BYTES(device->disk.sectors)).text,
		   label.text);
	step_describe(plan_action(plan, "test-disk"), "%srite a pattern, read that back, and zero the disk",
		      wipe ? "W" : "Read it to see that it is blank, w");
	if (!wipe)
		return 0;
	finding_add(&plan->warnings, "destroys", NULL,
		    "Everything on %s will be lost%s%s. This cannot be undone.", label.text,
		    *contents ? "; it holds " : "", contents);
	plan_raise_risk(plan, RISK_DATA);
	return 0;
}

void test_pattern_fill(uint8_t *bytes, size_t length, uint64_t offset_bytes, uint64_t seed)
{
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		/*
		 * An odd factor gives each place its own word. The shift leaves a disk nothing to compress.
		 */
		uint64_t word = (offset_bytes + at + seed) * UINT64_C(0x9e3779b97f4a7c15);

		word ^= word >> 29;
		memcpy(bytes + at, &word, sizeof(word));
	}
	for (size_t at = 0; at < length; at += SECTOR_BYTES)
		memcpy(bytes + at, MAGIC, sizeof(MAGIC));
}

/* Erased flash reads as 0xff, and badblocks leaves the other two. */
static bool is_blank(const uint8_t *sector)
{
	static const uint8_t fills[] = { 0, 0xff, 0xaa, 0x55 };

	return memcmp(sector, MAGIC, sizeof(MAGIC)) == 0 ||
	       (memchr(fills, sector[0], sizeof(fills)) && memcmp(sector, sector + 1, SECTOR_BYTES - 1) == 0);
}

size_t test_blank_length(const uint8_t *bytes, size_t length)
{
	size_t blank = 0;

	while (blank < length && is_blank(bytes + blank))
		blank += SECTOR_BYTES;
	return blank;
}

struct strbuf test_smart_objection(const struct smart *before, const struct smart *after)
{
	struct smart allowed = { 0 };

	/* Those may be from another cable. */
	allowed.counts[SMART_LINK_ERRORS] = before->counts[SMART_LINK_ERRORS];
	return smart_worsening(&allowed, after);
}
