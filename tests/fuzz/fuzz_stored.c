/* The map file and stored state. */
#include "fuzz.h"

#include "base/hash.h"
#include "rescue/state.h"
#include "scrub/state.h"
#include "state/map.h"
#include "state/undo_log.h"

static void read_undo(const uint8_t *data, size_t size)
{
	AUTO(undo_record_free) struct undo_record record = { 0 };
	AUTO(text_free) struct text bytes = { 0 };
	struct error err = { 0 };

	text_add_bytes(&bytes, data, size);
	text_addf(&bytes, "%016" PRIx64 "\n", hash_of(data, size));
	if (undo_decode(bytes.data, bytes.length, &record, &err) < 0)
		return;
	must_be_printable(record.title.text);
	list_each (device, &record.devices)
		list_each (block, &device->blocks)
			must(block->offset_bytes / 512 < device->disk.sectors);
}

int fuzz_stored(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(map_free) map_list map = { 0 };
	AUTO(scrub_free) struct scrub scrub = { 0 };
	AUTO(saved_supers_free) struct saved_supers supers = { 0 };
	struct error err = { 0 };

	map_parse(text, &map);
	scrub_decode(text, &scrub, &err);
	saved_supers_decode((const char *)data, size, &supers, &err);
	read_undo(data, size);
	return 0;
}
