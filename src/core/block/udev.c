#include "block/udev.h"

#include "base/list.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/process.h"

#include <libudev.h>
#include <poll.h>
#include <unistd.h>

/* Counted from the last sign of life. */
#define EVENT_TIMEOUT_MS 5000
#define SETTLE_TIMEOUT_MS 15000

struct expected {
	struct strbuf node;
	const char *action;
};

static _Thread_local struct udev *udev;
static _Thread_local struct udev_monitor *monitor;
static _Thread_local LIST(struct expected) awaited;

bool udev_is_busy(void)
{
	return access("/run/udev/queue", F_OK) == 0;
}

static bool udev_would_answer(void)
{
	const bool in_rule = getenv("ACTION") && getenv("DEVPATH");

	return !in_rule && !environment_says("MDADM_NO_UDEV") && access("/run/udev/control", F_OK) == 0;
}

static void stop_listening(void)
{
	monitor = udev_monitor_unref(monitor);
	udev = udev_unref(udev);
	list_clear(&awaited);
}

static bool listen_to_udev(void)
{
	if (monitor)
		return true;
	udev = udev_new();
	monitor = udev ? udev_monitor_new_from_netlink(udev, "udev") : NULL;
	if (monitor && udev_monitor_filter_add_match_subsystem_devtype(monitor, "block", NULL) >= 0 &&
	    udev_monitor_enable_receiving(monitor) >= 0)
		return true;
	stop_listening();
	return false;
}

void udev_unexpect(const char *node)
{
	list_remove_if(event, &awaited, streq(event->node.text, node));
}

void udev_expect(const char *node, const char *action)
{
	/* One device's events are handled in order, so only the last counts. */
	udev_unexpect(node);
	if (udev_would_answer() && listen_to_udev())
		*list_add(&awaited) = (struct expected){ strbuf("%s", node), action };
}

static void take_event(void)
{
	struct udev_device *device = udev_monitor_receive_device(monitor);

	if (!device)
		return;
	list_remove_if(event, &awaited,
		       streq(event->node.text, udev_device_get_sysname(device) ?: "") &&
			       streq(event->action, udev_device_get_action(device) ?: ""));
	udev_device_unref(device);
}

void udev_settle(void)
{
	if (!monitor)
		return;

	struct pollfd watch = { .fd = udev_monitor_get_fd(monitor), .events = POLLIN };
	struct backoff backoff = backoff_for(SETTLE_TIMEOUT_MS);
	uint64_t last_sign = clock_ms();

	/* The queue may hold events on the members, whose rules would grab them if they ran after a stop. */
	while ((awaited.count || udev_is_busy()) && clock_ms() < backoff.end_ms &&
	       clock_ms() - last_sign < (udev_is_busy() ? EVENT_TIMEOUT_MS : EVENT_TIMEOUT_MS / 5))
		if (poll(&watch, 1, 5) > 0) {
			take_event();
			last_sign = clock_ms();
		}
	stop_listening();
}
