#include "mdadm/compat.h"

#include "mdadm/session.h"

#include <stdio.h>
#include <unistd.h>

static const struct {
	int (*run)(struct session *session);
	const char *usage;
} modes[] = {
	[MODE_NONE] = { NULL, "MODE [OPTION]... DEVICE..." },
	[MODE_ASSEMBLE] = { compat_assemble, "--assemble ARRAY [OPTION]... [DEVICE]... | --assemble --scan" },
	[MODE_BUILD] = { compat_build, "--build ARRAY --level=LEVEL --raid-devices=N [OPTION]... DEVICE..." },
	[MODE_CREATE] = { compat_create,
			  "--create ARRAY --level=LEVEL --raid-devices=N [OPTION]... DEVICE..." },
	[MODE_MANAGE] = { compat_manage, "[--manage] ARRAY OPTION DEVICE... [OPTION DEVICE...]..." },
	[MODE_MISC] = { compat_misc, "[--misc] OPTION... DEVICE..." },
	[MODE_MONITOR] = { compat_monitor, "--monitor [OPTION]... ARRAY... | --monitor --scan [OPTION]..." },
	[MODE_GROW] = { compat_grow, "--grow ARRAY OPTION..." },
	[MODE_INCREMENTAL] = { compat_incremental, "--incremental [OPTION]... DEVICE [ALIAS]..." },
	[MODE_AUTO_DETECT] = { compat_auto_detect, "--auto-detect" },
};

static int show_help(enum mode mode)
{
	AUTO(text_free) struct text options = { 0 };

	options_describe(mode, &options);
	printf("Usage: mdadm %s\n\n%s\nThis is mdkeep, in its mdadm compatibility mode: see "
	       "mdkeep-mdadm(8).\n",
	       modes[mode].usage, text_string(&options));
	return EXIT_SUCCESS;
}

static bool needs_root(const struct invocation *call)
{
	if (call->mode == MODE_MISC)
		return call->action != ACTION_EXAMINE;
	return call->mode != MODE_MONITOR || !call->no_sharing;
}

static int check_possible(const struct invocation *call, struct error *err)
{
	if (call->is_container && call->mode != MODE_CREATE)
		return error_usage(err, "--level=container goes only with --create");
	if (geteuid() != 0 && needs_root(call))
		return error_refuse(err, "permission", "must be super-user to perform this action");
	return 0;
}

static int dispatch(const struct invocation *call)
{
	AUTO(session_end) struct session session;
	struct error err = { 0 };

	session_begin(&session, call);
	if (call->version) {
		/* Callers match "mdadm - v" and compare the number that follows. */
		fputs("mdadm - v4.2 - 2021-12-30 - mdkeep " MDKEEP_VERSION "\n", stderr);
		return EXIT_SUCCESS;
	}
	if (call->help || call->help_options)
		return show_help(call->mode);
	if (check_possible(call, &err) < 0)
		return report_error(&err);
	return modes[call->mode].run(&session);
}

int compat_main(int argc, char **argv)
{
	AUTO(invocation_free) struct invocation call = { 0 };
	struct error err = { 0 };
	int status;

	if (invocation_parse(argc, argv, &call, &err) < 0) {
		if (err.message[0] == '\0')
			fputs("Usage: mdadm --help\n  for help\n", stderr);
		report_error(&err);
		return EXIT_USAGE;
	}
	status = dispatch(&call);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		complain("cannot write the output");
		return status != EXIT_SUCCESS ? status : EXIT_FAILURE;
	}
	return status;
}
