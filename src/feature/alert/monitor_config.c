#include "alert/monitor_config.h"

#include "os/mailer.h"

#include <unistd.h>

#define PROGRAM_TIMEOUT 120
/* Where Debian's node_exporter looks for text files. */
#define EXPORTER_FOLDER "/var/lib/prometheus/node-exporter"

static void add_expectations(struct setup *setup)
{
	list_each (line, &setup->conf.arrays) {
		if (line->ignore || conf_array_is_firmware(line) || (!line->has_uuid && !line->path))
			continue;

		struct expectation *expectation = list_add(&setup->expected);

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

int setup_load_arrays(const char *conf_source, struct setup **result, struct error *err)
{
	AUTO(setup_release) struct setup *setup = setup_hold(NEW(struct setup));

	TRY(mdadm_conf_load(conf_source, &setup->conf, err));
	settings_fill(&setup->settings, &monitor_section, NULL, &setup->policy);
	add_expectations(setup);
	if (setup->conf.mail_addresses.count)
		setup->mail_addresses = strings_join(&setup->conf.mail_addresses, ", ");
	*result = TAKE(setup);
	return 0;
}

struct destination *setup_add(struct setup *setup, const char *name, enum transport transport)
{
	struct destination *destination = list_add(&setup->destinations);

	settings_fill(&setup->settings, &alert_section, NULL, destination);
	destination->name = name;
	destination->transport = transport;
	return destination;
}

struct destination *setup_add_mail(struct setup *setup, const char *addresses)
{
	struct destination *destination = setup_add(setup, "MAILADDR", TRANSPORT_MAIL);

	destination->to = addresses;
	destination->from = setup->conf.mail_from;
	return destination;
}

struct destination *setup_add_program(struct setup *setup, const char *program)
{
	struct destination *destination = setup_add(setup, "PROGRAM", TRANSPORT_PROGRAM);

	destination->program = program;
	destination->ignores_status = true;
	destination->timeout = PROGRAM_TIMEOUT;
	return destination;
}

static bool reaches_somebody(const struct setup *setup)
{
	list_each (destination, &setup->destinations)
		if (destination->transport != TRANSPORT_MAIL || destination->program || mailer_exists())
			return true;
	return false;
}

static void add_local(struct setup *setup)
{
	const bool is_alone = !setup->destinations.count;
	struct destination *destination = setup_add(setup, LOCAL_DESTINATION, TRANSPORT_LOCAL);

	destination->severity = SEVERITY_WARNING;
	destination->to = is_alone ? "root" : NULL;
	destination->from = setup->conf.mail_from;
}

static void add_destinations(struct setup *setup)
{
	list_each (block, &setup->settings.blocks) {
		/* A block that was not sound has been emptied. */
		if (block->section != &alert_section || !block->settings.count)
			continue;

		struct destination *destination = setup_add(setup, block->label, TRANSPORT_UNSET);

		settings_apply(block, &alert_section, destination);
		destination->from = destination->from ?: setup->conf.mail_from;
		if (!destination->has_severity && destination->transport != TRANSPORT_PROGRAM)
			destination->severity = SEVERITY_WARNING;
	}
	if (setup->mail_addresses && !setup_destination(setup, "MAILADDR"))
		setup_add_mail(setup, setup->mail_addresses)->severity = SEVERITY_WARNING;
	if (setup->conf.program && !setup_destination(setup, "PROGRAM"))
		setup_add_program(setup, setup->conf.program);
	if (!reaches_somebody(setup))
		add_local(setup);
}

static void apply_settings(struct setup *setup)
{
	settings_fill(&setup->settings, &monitor_section, NULL, &setup->policy);
	if (!setup->policy.metrics_file && access(EXPORTER_FOLDER, W_OK) == 0)
		setup->policy.metrics_file = EXPORTER_FOLDER "/mdkeep.prom";
	add_destinations(setup);
}

int setup_renew(const struct setup *old, const char *conf_source, struct setup **result, struct error *err)
{
	TRY(setup_load_arrays(conf_source, result, err));
	(*result)->settings = settings_copy(&old->settings);
	apply_settings(*result);
	return 0;
}

int setup_load(const char *settings_path, const char *conf_source, struct setup **result, struct error *err)
{
	AUTO(setup_release) struct setup *setup = NULL;

	TRY(setup_load_arrays(conf_source, &setup, err));

	const int loaded = settings_load(settings_path, &setup->settings, err);

	if (loaded < 0 && !setup->settings.problems.count)
		return loaded;
	if (setup->settings.is_partial)
		return error_errno(err, EACCES, "cannot read mdkeep.conf");
	apply_settings(setup);
	*result = TAKE(setup);
	return loaded;
}

const struct destination *setup_destination(const struct setup *setup, const char *name)
{
	list_each (destination, &setup->destinations)
		if (streq(destination->name, name))
			return destination;
	return NULL;
}

bool destination_is_outward(const struct destination *destination)
{
	return destination->transport <= TRANSPORT_LOCAL;
}

struct setup *setup_hold(struct setup *setup)
{
	setup->holders++;
	return setup;
}

void setup_release(struct setup **variable)
{
	struct setup *setup = TAKE(*variable);

	if (!setup || --setup->holders > 0)
		return;
	settings_free(&setup->settings);
	mdadm_conf_free(&setup->conf);
	list_clear(&setup->destinations);
	list_clear(&setup->expected);
	free(setup->mail_addresses);
	free(setup);
}
