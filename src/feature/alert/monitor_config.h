/* All that the two configuration files tell the monitor. It does not change once it is shared. */
#pragma once

#include "alert/config.h"
#include "config/mdadm_conf.h"
#include "events/model.h"

/* It is added where no other could tell anybody. */
#define LOCAL_DESTINATION "[local]"

struct monitor_config {
	_Atomic unsigned holders;
	struct settings settings;
	struct mdadm_conf conf;
	struct monitor_policy policy;
	LIST(struct destination) destinations;
	expectation_list expected;
	char *mail_addresses;
};

/* Reads mdadm.conf alone, with the defaults of mdkeep.conf and no destination. The source may be NULL. */
int monitor_config_load_arrays(const char *conf_source, struct monitor_config **result, struct error *err);
/*
 * Reads both; a path may be NULL. With the error code "bad-config" there is a configuration all the same, of
 * the valid lines.
 */
int monitor_config_load(const char *settings_path, const char *conf_source, struct monitor_config **result,
			struct error *err);
/* Reads mdadm.conf again, and keeps the old settings. */
int monitor_config_renew(const struct monitor_config *old, const char *conf_source,
			 struct monitor_config **result, struct error *err);
/* Adds a destination that takes every event, and gives it. */
struct destination *monitor_config_add(struct monitor_config *config, const char *name,
				       enum transport transport);
/* The same, with what these transports need. The strings must outlive the configuration. */
struct destination *monitor_config_add_mail(struct monitor_config *config, const char *addresses);
struct destination *monitor_config_add_program(struct monitor_config *config, const char *program);
const struct destination *monitor_config_destination(const struct monitor_config *config, const char *name);
/* Whether it leads away from the monitor, unlike its log and its history. */
bool destination_is_outward(const struct destination *destination);

struct monitor_config *monitor_config_hold(struct monitor_config *config);
void monitor_config_release(struct monitor_config **variable);
