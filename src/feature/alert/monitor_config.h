/* All that the two configuration files tell the monitor. It does not change once it is shared. */
#pragma once

#include "alert/config.h"
#include "config/mdadm_conf.h"
#include "events/model.h"

/* It is added where no other could tell anybody. */
#define LOCAL_DESTINATION "[local]"

struct setup {
	_Atomic unsigned holders;
	struct settings settings;
	struct mdadm_conf conf;
	struct monitor_policy policy;
	LIST(struct destination) destinations;
	expectation_list expected;
	char *mail_addresses;
};

/* Reads mdadm.conf alone, with the defaults of mdkeep.conf and no destination. The source may be NULL. */
int setup_load_arrays(const char *conf_source, struct setup **result, struct error *err);
/*
 * Reads both; a path may be NULL. With the error code "bad-config" there is a setup all the same, of the
 * sound lines.
 */
int setup_load(const char *settings_path, const char *conf_source, struct setup **result, struct error *err);
/* Reads mdadm.conf again, and keeps the old settings. */
int setup_renew(const struct setup *old, const char *conf_source, struct setup **result, struct error *err);
/* Adds a destination that takes every event, and gives it. */
struct destination *setup_add(struct setup *setup, const char *name, enum transport transport);
/* The same, with what these transports need. The strings must outlive the setup. */
struct destination *setup_add_mail(struct setup *setup, const char *addresses);
struct destination *setup_add_program(struct setup *setup, const char *program);
const struct destination *setup_destination(const struct setup *setup, const char *name);
/* Whether it leads away from the monitor, unlike its log and its history. */
bool destination_is_outward(const struct destination *destination);

struct setup *setup_hold(struct setup *setup);
void setup_release(struct setup **variable);
