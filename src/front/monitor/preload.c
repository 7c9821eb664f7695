/* Has all that sending needs in memory before it is needed, as it may lie on the array that fails. */
#include "monitor/parts.h"

#include "alert/deliver.h"
#include "alert/log.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/resident.h"

/* Addresses change, secrets are renewed, and the heap grows. */
#define RENEW_MS (1000 * HOUR)
/* At boot the network may not be up yet. */
#define RETRY_MS (5000 * MINUTE)

struct preloading {
	struct preload *preload;
	struct monitor_config *config;
	bool knows_hosts;
	int result;
};

static bool is_remote(const struct destination *destination)
{
	return destination->transport == TRANSPORT_WEBHOOK || destination->transport == TRANSPORT_SMTP;
}

static void load(void *data)
{
	struct preloading *preloading = data;
	AUTO(strings_free) string_list hosts = { 0 };

	list_each (destination, &preloading->config->destinations)
		if (is_remote(destination))
			strings_add(&hosts, send_prepare(destination).text);
	/* A lookup can take long, and loads libraries of its own. */
	resident_lock();
	list_each (host, &hosts)
		preloading->knows_hosts &= **host == '[' || cache_look_up(*host);
	preloading->result = resident_lock();
}

static void end_loading(void *data)
{
	AUTO_FREE struct preloading *preloading = data;
	struct preload *preload = preloading->preload;

	if (preloading->result < 0 && !preload->has_complained)
		log_line(SEVERITY_WARNING,
			 "cannot lock the monitor in memory, so the loss of the root array may go "
			 "unreported: %s",
			 errno_text(preloading->result));
	preload->has_complained |= preloading->result < 0;
	preload->is_busy = false;
	if (!preloading->knows_hosts)
		preload->next_ms = MIN(preload->next_ms, clock_ms() + RETRY_MS);
	monitor_config_release(&preloading->config);
}

uint64_t preload_run(struct monitor *monitor)
{
	struct preload *preload = &monitor->preload;
	const bool is_needed =
		list_any(destination, &monitor->router.config->destinations, is_remote(destination));

	if (!is_needed || preload->is_busy || monitor->options->once || monitor->is_stopping)
		return NEVER;
	if (clock_ms() < preload->next_ms)
		return preload->next_ms;
	preload->is_busy = true;
	preload->next_ms = clock_ms() + RENEW_MS;
	loop_spawn(load, end_loading,
		   xmemdup(&(struct preloading){ preload, monitor_config_hold(monitor->router.config),
						 .knows_hosts = true },
			   sizeof(struct preloading)));
	return NEVER;
}
