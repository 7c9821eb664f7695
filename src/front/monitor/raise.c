/* The monitor's own events. */
#include "monitor/parts.h"

#include "os/clock.h"
#include "view/event.h"

#include <sys/utsname.h>

struct router *monitor_router(struct monitor *monitor)
{
	struct utsname system = { 0 };

	uname(&system);
	STRING_SET(monitor->router.host, system.nodename);
	monitor->router.now_ms = clock_ms();
	monitor->router.now = clock_seconds();
	monitor->persist.is_dirty = true;
	return &monitor->router;
}

void monitor_raise(struct monitor *monitor, struct event event)
{
	router_raise(monitor_router(monitor), json_event(&event));
	event_free(&event);
}

void monitor_raise_fault(struct monitor *monitor, struct event event)
{
	AUTO_FREE char *key = fault_key(event.name, NULL);

	router_open_fault(monitor_router(monitor), key, json_event(&event));
	event_free(&event);
}

void monitor_resolve(struct monitor *monitor, const char *name, const char *message)
{
	AUTO_FREE char *key = fault_key(name, NULL);

	router_resolve_fault(monitor_router(monitor), key, message);
}

void monitor_read_mutes(struct monitor *monitor)
{
	mutes_free(&monitor->router.mutes);
	if (!monitor->router.is_stateless)
		monitor->router.mutes = mutes_read(false);
}
