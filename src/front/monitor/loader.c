/* Reading the configuration: at the start, at SIGHUP, and mdadm.conf whenever it has been written. */
#include "monitor/parts.h"

#include "alert/history.h"
#include "alert/log.h"
#include "config/secrets.h"
#include "os/clock.h"
#include "os/file.h"

#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

/* An editor may take several steps to save a file. */
#define RENEW_WAIT_MS 500

void loader_load(struct loading *loading)
{
	const struct monitor_options *options = loading->options;

	loading->result = loading->old ? monitor_config_renew(loading->old, options->conf_source,
							      &loading->config, &loading->error)
				       : monitor_config_load(options->settings_path, options->conf_source,
							     &loading->config, &loading->error);
	if (!loading->config)
		return;
	if (!loading->old)
		loading->exposed = secrets_protect(&loading->config->settings);
	if (options->prints_json)
		monitor_config_add(loading->config, "[output]", TRANSPORT_JSON_LINES);
	monitor_config_add(loading->config, "[log]", TRANSPORT_LOG);
	monitor_config_add(loading->config, HISTORY_QUEUE, TRANSPORT_HISTORY);
	list_each (problem, &loading->config->conf.problems) {
		AUTO_FREE char *text = conf_problem_text(problem);

		log_line(problem->harmless ? SEVERITY_INFO : SEVERITY_WARNING, "%s", text);
	}
}

void loader_judge(struct monitor *monitor, struct loading *loading, const char *consequence)
{
	list_each (secret, &loading->exposed) {
		/* Only a file that stays open needs a person at once. */
		struct event event =
			event_make("SecretExposed", secret->command ? SEVERITY_WARNING : SEVERITY_INFO, NULL,
				   NULL, "%s", secret->message);

		event.advice = strbuf("%s", secret->command ?: "");
		monitor_raise(monitor, event);
	}
	findings_free(&loading->exposed);
	if (loading->result == 0) {
		monitor_resolve(monitor, "ConfigError", "The monitor's settings are valid again.");
		return;
	}

	AUTO_FREE char *problems = loading->config ? strings_join(&loading->config->settings.problems, "; ")
						   : xstrdup(printable(loading->error.message).text);
	struct event event =
		event_make("ConfigError", SEVERITY_WARNING, NULL, NULL, "%s. %s", problems, consequence);
	struct fault *fault = router_find_fault(&monitor->router, "ConfigError/");

	/* Whoever tries again is waiting to hear how it went. */
	if (fault && !monitor->options->once)
		fault->told = 0;
	event.advice = strbuf("mdkeep alert test");
	monitor_raise_fault(monitor, event);
}

static void watch_folders(int changes, const struct mdadm_conf *conf)
{
	const uint32_t written = IN_CLOSE_WRITE | IN_MOVED_TO | IN_ONLYDIR;

	inotify_add_watch(changes, "/etc/mdadm", written);
	list_each (file, &conf->files) {
		AUTO_FREE char *folder = path_parent(*file);

		inotify_add_watch(changes, folder, written);
	}
}

static void load_again(void *data)
{
	struct loading *loading = data;

	loader_load(loading);
	if (loading->result < 0)
		return;
	watch_folders(loading->monitor->loader.changes, &loading->config->conf);
	log_line(SEVERITY_INFO, "%s been read again", loading->old ? "mdadm.conf has" : "the settings have");
}

static void end_loading(void *data)
{
	AUTO_FREE struct loading *loading = data;
	struct monitor *monitor = loading->monitor;

	if (loading->result == 0) {
		router_configure(monitor_router(monitor), loading->config);
		monitor->heartbeat_ms = monitor->preload.next_ms = monitor->watch.tick_ms =
			monitor->persist.metrics.hash = 0;
		tasks_tell(monitor, NEWS_RELOAD);
	}
	if (!loading->old) {
		loader_judge(monitor, loading, "The monitor keeps its old settings.");
		loop_notify("READY=1");
	}
	monitor_config_release(&loading->old);
	monitor_config_release(&loading->config);
	monitor->loader.is_busy = false;
}

void loader_reload(void *monitor)
{
	((struct monitor *)monitor)->loader.wants_reload = true;
}

uint64_t loader_run(struct monitor *monitor)
{
	struct loader *loader = &monitor->loader;

	if (loader->is_busy || monitor->is_stopping)
		return NEVER;
	if (!loader->wants_reload && (!loader->renew_ms || clock_ms() < loader->renew_ms))
		return loader->renew_ms ?: NEVER;

	struct loading *loading = NEW(struct loading);

	loading->monitor = monitor;
	loading->options = monitor->options;
	if (TAKE(loader->wants_reload)) {
		loop_notify("RELOADING=1");
	} else {
		loading->old = monitor_config_hold(monitor->router.config);
		loader->renew_ms = 0;
	}
	loader->is_busy = true;
	loop_spawn(load_again, end_loading, loading);
	return NEVER;
}

static bool is_conf_name(const struct mdadm_conf *conf, const char *name)
{
	if (list_any(file, &conf->files, streq(basename(*file), name)))
		return true;
	return streq(name, "mdadm.conf");
}

static void on_change(void *data)
{
	struct monitor *monitor = data;
	_Alignas(struct inotify_event) char events[4096];
	const ssize_t length = read(monitor->loader.changes, events, sizeof(events));

	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const void *)(events + at);

		if (event->len && is_conf_name(&monitor->router.config->conf, event->name))
			monitor->loader.renew_ms = clock_ms() + RENEW_WAIT_MS;
		at += (ssize_t)(sizeof(*event) + event->len);
	}
}

/* Without inotify, SIGHUP still serves. */
int loader_open(struct monitor *monitor, struct error *err)
{
	monitor->loader.changes = monitor->options->once ? -1 : inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (monitor->loader.changes < 0)
		return 0;
	watch_folders(monitor->loader.changes, &monitor->router.config->conf);
	return loop_watch(monitor->loader.changes, EPOLLIN, on_change, monitor, err);
}
