#include "alert/monitor_config.h"

#include "os/mailer.h"

#include <unistd.h>

#define PROGRAM_TIMEOUT 120
/* Where Debian's node_exporter looks for text files. */
#define EXPORTER_FOLDER "/var/lib/prometheus/node-exporter"

static void add_expectations(struct monitor_config *config)
{
	list_each (line, &config->conf.arrays) {
		if (!conf_array_is_expected(line) || (!line->has_uuid && !line->path))
			continue;

		struct expectation *expectation = list_add(&config->expected);

		if (line->has_uuid)
			expectation->uuid = line->uuid;
		expectation->spares = line->spares;
		STRING_SET(expectation->path, line->path ?: "");
		STRING_SET(expectation->name,
			   line->path ? conf_short_name(line->path) : uuid_text(&line->uuid).text);
		/* "0" names no array, though md0 does. */
		if (after_prefix(expectation->path, "/dev/md") &&
		    !after_prefix(expectation->path, "/dev/md/"))
			STRING_SET(expectation->name, after_prefix(line->path, "/dev/"));
		STRING_SET(expectation->spare_group, line->spare_group ?: "");
	}
}

int monitor_config_load_arrays(const char *conf_source, struct monitor_config **result, struct error *err)
{
	AUTO(monitor_config_release)
	struct monitor_config *config = monitor_config_hold(NEW(struct monitor_config));

	TRY(mdadm_conf_load(conf_source, &config->conf, err));
	settings_fill(&config->settings, &monitor_section, NULL, &config->policy);
	add_expectations(config);
	if (config->conf.mail_addresses.count)
		config->mail_addresses = strings_join(&config->conf.mail_addresses, ", ");
	*result = TAKE(config);
	return 0;
}

struct destination *monitor_config_add(struct monitor_config *config, const char *name,
				       enum transport transport)
{
	struct destination *destination = list_add(&config->destinations);

	settings_fill(&config->settings, &alert_section, NULL, destination);
	destination->name = name;
	destination->transport = transport;
	return destination;
}

struct destination *monitor_config_add_mail(struct monitor_config *config, const char *addresses)
{
	struct destination *destination = monitor_config_add(config, "MAILADDR", TRANSPORT_MAIL);

	destination->to = addresses;
	destination->from = config->conf.mail_from;
	return destination;
}

struct destination *monitor_config_add_program(struct monitor_config *config, const char *program)
{
	struct destination *destination = monitor_config_add(config, "PROGRAM", TRANSPORT_PROGRAM);

	destination->program = program;
	destination->ignores_status = true;
	destination->timeout = PROGRAM_TIMEOUT;
	return destination;
}

static bool reaches_somebody(const struct monitor_config *config)
{
	return list_any(destination, &config->destinations,
			destination->transport != TRANSPORT_MAIL || destination->program || mailer_exists());
}

static void add_local(struct monitor_config *config)
{
	const bool is_alone = !config->destinations.count;
	struct destination *destination = monitor_config_add(config, LOCAL_DESTINATION, TRANSPORT_LOCAL);

	destination->severity = SEVERITY_WARNING;
	destination->to = is_alone ? "root" : NULL;
	destination->from = config->conf.mail_from;
}

static void add_destinations(struct monitor_config *config)
{
	list_each (block, &config->settings.blocks) {
		/* A block that was not valid has been emptied. */
		if (block->section != &alert_section || !block->settings.count)
			continue;

		struct destination *destination = monitor_config_add(config, block->label, TRANSPORT_UNSET);

		settings_apply(block, &alert_section, destination);
		destination->from = destination->from ?: config->conf.mail_from;
		if (!destination->has_severity && destination->transport != TRANSPORT_PROGRAM)
			destination->severity = SEVERITY_WARNING;
	}
	if (config->mail_addresses && !monitor_config_destination(config, "MAILADDR"))
		monitor_config_add_mail(config, config->mail_addresses)->severity = SEVERITY_WARNING;
	if (config->conf.program && !monitor_config_destination(config, "PROGRAM"))
		monitor_config_add_program(config, config->conf.program);
	if (!reaches_somebody(config))
		add_local(config);
}

static void apply_settings(struct monitor_config *config)
{
	settings_fill(&config->settings, &monitor_section, NULL, &config->policy);
	if (!config->policy.metrics_file && access(EXPORTER_FOLDER, W_OK) == 0)
		config->policy.metrics_file = EXPORTER_FOLDER "/mdkeep.prom";
	add_destinations(config);
}

int monitor_config_renew(const struct monitor_config *old, const char *conf_source,
			 struct monitor_config **result, struct error *err)
{
	TRY(monitor_config_load_arrays(conf_source, result, err));
	(*result)->settings = settings_copy(&old->settings);
	apply_settings(*result);
	return 0;
}

int monitor_config_load(const char *settings_path, const char *conf_source, struct monitor_config **result,
			struct error *err)
{
	AUTO(monitor_config_release) struct monitor_config *config = NULL;

	TRY(monitor_config_load_arrays(conf_source, &config, err));

	const int loaded = settings_load(settings_path, &config->settings, err);

	if (loaded < 0 && !config->settings.problems.count)
		return loaded;
	if (config->settings.is_partial)
		return error_errno(err, EACCES, "cannot read mdkeep.conf");
	apply_settings(config);
	*result = TAKE(config);
	return loaded;
}

const struct destination *monitor_config_destination(const struct monitor_config *config, const char *name)
{
	return list_find(destination, &config->destinations, streq(destination->name, name));
}

bool destination_is_outward(const struct destination *destination)
{
	return destination->transport <= TRANSPORT_LOCAL;
}

struct monitor_config *monitor_config_hold(struct monitor_config *config)
{
	config->holders++;
	return config;
}

void monitor_config_release(struct monitor_config **variable)
{
	struct monitor_config *config = TAKE(*variable);

	if (!config || --config->holders > 0)
		return;
	settings_free(&config->settings);
	mdadm_conf_free(&config->conf);
	list_clear(&config->destinations);
	list_clear(&config->expected);
	free(config->mail_addresses);
	free(config);
}
