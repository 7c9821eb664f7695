/* What the monitor remembers, and what smartctl tells it. */
#include "fuzz.h"

#include "alert/saved_state.h"
#include "block/smart.h"

int fuzz_monitor(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(memory_free) struct memory memory = { 0 };
	AUTO(desk_free) struct desk desk = { 0 };
	struct smart smart = { 0 };
	struct error err = { 0 };

	memory_parse(text, &memory, &desk, &err);
	smart_parse(text, &smart, &err);
	return 0;
}
