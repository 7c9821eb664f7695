#include "mdadm/mdmon.h"

#include "engine/mdmon.h"
#include "mdmon/op.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define OPTION_OFFROOT 256

struct mdmon_call {
	bool is_all;
	bool is_foreground;
	struct mdmon_launch launch;
	bool takes_over;
	bool wants_help;
	const char *container;
};

bool is_mdmon_name(const char *program)
{
	return streq(basename(program), "mdmon") || streq(program, "@dmon");
}

static int parse(int argc, char **argv, struct mdmon_call *call, struct error *err)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },      { "foreground", no_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },     { "offroot", no_argument, NULL, OPTION_OFFROOT },
		{ "takeover", no_argument, NULL, 't' }, { 0 },
	};

	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "aFht", options, NULL)) >= 0;) {
		if (option == '?')
			return error_usage(err, "unknown option in '%s'",
					   printable(argv[MAX(optind - 1, 1)]).text);
		call->is_all |= option == 'a';
		call->is_foreground |= option == 'F';
		call->wants_help |= option == 'h';
		call->launch.is_offroot |= option == OPTION_OFFROOT;
		call->takes_over |= option == 't';
	}
	call->container = argv[optind];
	/* Older boot scripts name this file in place of --all. */
	if (call->container && streq(call->container, "/proc/mdstat")) {
		call->is_all = true;
		call->container = argv[++optind];
	}
	if (call->wants_help)
		return 0;
	if (argc - optind != (call->is_all ? 0 : 1))
		return error_usage(err, "give one container, or --all");
	if (call->is_all && call->is_foreground)
		return error_usage(
			err,
			"--all starts a process for each container, so it cannot stay in the foreground");
	return 0;
}

static int report(const struct error *err)
{
	fprintf(stderr, "mdmon: %s\n", err->message);
	if (err->kind == ERROR_USAGE || err->hint[0])
		fprintf(stderr, "%s\n", err->hint[0] ? err->hint : "For help: mdkeep mdmon --help");
	return (int)err->kind;
}

static int start_all(const struct mdmon_call *call)
{
	AUTO(strings_free) string_list containers = mdmon_containers();
	int status = EXIT_SUCCESS;
	struct error err = { 0 };

	list_each (container, &containers)
		if ((call->takes_over || mdmon_find(*container, NULL) == MDMON_NONE) &&
		    op_mdmon_detach(*container, call->takes_over, call->launch, &err) < 0)
			status = report(&err);
	return status;
}

static int run_here(const struct mdmon_call *call, const char *container, char *program, struct error *err)
{
	/* mdadm's mdmon ends only a predecessor whose first argument holds one of the two names. */
	if (!call->launch.is_direct) {
		struct strbuf words[] = { strbuf("%s", call->launch.is_offroot ? "@dmon" : "mdmon"),
					  { "--foreground" },
					  strbuf("%s", container),
					  { "--takeover" } };

		execv("/proc/self/exe", (char *[]){ words[0].text, words[1].text, words[2].text,
						    call->takes_over ? words[3].text : NULL, NULL });
		return error_errno(err, errno, "cannot run /proc/self/exe");
	}
	if (call->launch.is_offroot)
		program[0] = '@';
	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGUSR1, SIG_IGN);
	if (chdir("/") < 0)
		return error_errno(err, errno, "cannot change to /");
	return op_mdmon_run(container, call->takes_over, err);
}

int mdmon_main(int argc, char **argv)
{
	/* Under mdmon's name it is run by mdadm or a unit, which expect a child. */
	const bool is_mdmon = argv[0] == program_invocation_name;
	struct mdmon_call call = {
		.launch = { .is_direct = is_mdmon,
			    .is_offroot = !is_mdmon || access("/etc/initrd-release", F_OK) == 0 },
	};
	struct error err = { 0 };
	struct strbuf container;

	if (parse(argc, argv, &call, &err) < 0)
		return report(&err);
	if (call.wants_help) {
		puts("Usage: mdkeep mdmon [OPTION]... CONTAINER\n"
		     "       mdkeep mdmon [OPTION]... --all\n\n"
		     "Write the metadata of an IMSM or DDF container while its volumes run.\n\n"
		     "  -a, --all         start one for each container that needs one\n"
		     "  -t, --takeover    replace the one that runs, also mdadm's\n"
		     "  -F, --foreground  stay in this process\n"
		     "      --offroot     have systemd spare it when it kills all processes\n"
		     "  -h, --help        show this text\n\n"
		     "See mdkeep-mdmon(8).");
		return EXIT_SUCCESS;
	}
	if (call.is_all)
		return start_all(&call);
	if (mdmon_resolve(call.container, &container, &err) < 0 ||
	    (call.is_foreground ? run_here(&call, container.text, argv[0], &err)
				: op_mdmon_detach(container.text, call.takes_over, call.launch, &err)) < 0)
		return report(&err);
	return EXIT_SUCCESS;
}
