/* mdadm --monitor: the same monitor, with mdadm's events, destinations and files. */
#include "monitor/monitor.h"
#include "compat/op.h"
#include "engine/gather.h"
#include "mdadm/session.h"
#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

#define DEFAULT_INCREMENT 20
#define SHARING_FILE "autorebuild.pid"
#define MAILED_EVENTS " Fail FailSpare DegradedArray SparesMissing TestMessage "
#define ALL_EVENTS                                                                                           \
	MAILED_EVENTS                                                                                        \
	"DeviceDisappeared RebuildStarted RebuildNN RebuildFinished SpareActive NewArray MoveSpare "

static void add_destinations(const struct session *session, struct monitor_config *config)
{
	const struct invocation *call = session->call;
	const char *mail = call->mail ?: config->mail_addresses,
		   *program = call->program ?: config->conf.program;

	if (mail && !call->mail && !call->scan)
		inform(session, "Monitor using email address \"%s\" from config file", mail);
	if (program && !call->program && !call->scan)
		inform(session, "Monitor using program \"%s\" from config file", program);
	if (program)
		monitor_config_add_program(config, program)->shares_output = true;
	if (call->syslog)
		monitor_config_add(config, "syslog", TRANSPORT_MDADM_SYSLOG);
	if (!mail && !program && !call->syslog && !call->scan)
		monitor_config_add(config, "output", TRANSPORT_MDADM_STDOUT);
	list_each (destination, &config->destinations)
		destination->only_events = ALL_EVENTS;
	if (mail)
		monitor_config_add_mail(config, mail)->only_events = MAILED_EVENTS;
}

/* The arrays on the command line take the place of mdadm.conf's, but keep what it says of them. */
static void expect_operands(const struct invocation *call, struct monitor_config *config)
{
	expectation_list named = { 0 };

	list_each (operand, &call->operands) {
		AUTO(array_free) struct array array = { 0 };
		struct expectation *expectation = list_add(&named);

		if (gather_array(operand->word, &array, IGNORED) == 0) {
			const struct expectation *configured = expectation_of(&config->expected, &array);

			*expectation = configured ? *configured : *expectation;
			expectation->uuid = array.uuid;
		}
		expectation->needs_redundancy = true;
		STRING_SET(expectation->name, conf_short_name(operand->word));
		STRING_SET(expectation->path, operand->word);
	}
	list_clear(&config->expected);
	config->expected = named;
}

static int write_pid(const char *path, pid_t pid, struct error *err)
{
	const struct strbuf line = strbuf("%d\n", pid);

	return file_replace(path, line.text, strlen(line.text), 0644, err);
}

/* Whether the file names a live mdadm, ours or another. */
static bool names_monitor(const char *path)
{
	AUTO(text_free) struct text number = { 0 };
	AUTO(text_free) struct text command = { 0 };

	return file_read(path, 64, &number, IGNORED) == 0 &&
	       file_read(strbuf("/proc/%ld/cmdline", strtol(text_string(&number), NULL, 10)).text, 4096,
			 &command, IGNORED) == 0 &&
	       memmem(text_string(&command), command.length, "mdadm", strlen("mdadm"));
}

/* Gives the child's id in the parent, and 0 in the child. */
static int daemonise(const struct invocation *call, const char *sharing_path, struct error *err)
{
	const pid_t pid = fork();

	if (pid < 0)
		return error_errno(err, errno, "cannot go into the background");
	if (pid == 0) {
		AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		setsid();
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
		return 0;
	}
	if (sharing_path)
		TRY(write_pid(sharing_path, pid, err));
	if (call->pid_file)
		TRY(write_pid(call->pid_file, pid, err));
	else
		printf("%d\n", pid);
	return pid;
}

static int check_usable(const struct invocation *call, const struct monitor_config *config, struct error *err)
{
	if (!call->operands.count && !call->scan)
		return error_fail(err, "usage", "Cannot monitor: need --scan or at least one device");
	if (call->pid_file && !call->daemonise)
		return error_fail(err, "usage", "Cannot write a pid file when not in daemon mode");
	if (!config->destinations.count)
		return error_fail(err, "no-destination",
				  "No mail address or alert command - not monitoring.");
	return 0;
}

static int run(struct session *session, struct error *err)
{
	const struct invocation *call = session->call;
	AUTO(monitor_config_release) struct monitor_config *config = NULL;
	AUTO_FREE char *sharing_path = NULL;

	TRY(monitor_config_load_arrays(call->config, &config, err));
	add_destinations(session, config);
	TRY(check_usable(call, config, err));
	if (call->operands.count)
		expect_operands(call, config);
	config->policy.interval = call->delay ?: config->conf.monitor_delay ?: config->policy.interval;
	config->policy.moves_spares = !call->no_sharing;
	config->policy.stall_after = 0;
	if (call->scan && !call->no_sharing && !call->oneshot)
		TRY(lookup_run_file(SHARING_FILE, &sharing_path, err));
	if (sharing_path && names_monitor(sharing_path))
		return error_fail(err, "busy", "Only one autorebuild process allowed in scan mode, aborting");
	if (call->daemonise) {
		const int child = daemonise(call, sharing_path, err);

		if (child != 0)
			return child;
	} else if (sharing_path) {
		TRY(write_pid(sharing_path, getpid(), err));
	}

	const struct monitor_options options = {
		.conf_source = call->config,
		.once = call->oneshot,
		.mdadm_config = config,
		.only_expected = !call->scan,
		.sends_tests = call->test,
		.ends_when_idle = !call->oneshot,
		.percent_step = call->increment ?: DEFAULT_INCREMENT,
		.pid_files = { call->pid_file, sharing_path },
	};
	const int result = monitor_run(&options, err);

	if (result == MONITOR_IDLE)
		complain("No array with redundancy detected, stopping");
	return result;
}

int compat_monitor(struct session *session)
{
	struct error err = { 0 };

	return run(session, &err) < 0 ? report_error(&err) : 0;
}
