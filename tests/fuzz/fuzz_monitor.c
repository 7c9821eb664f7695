/* What the monitor remembers, and what smartctl tells it. */
#include "fuzz.h"

#include "alert/saved_state.h"
#include "block/smart.h"

int fuzz_monitor(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(saved_state_free) struct saved_state saved = { 0 };
	AUTO(router_free) struct router router = { 0 };
	struct smart smart = { 0 };
	struct error err = { 0 };

	saved_state_parse(text, &saved, &router, &err);
	smart_parse(text, &smart, &err);
	return 0;
}
