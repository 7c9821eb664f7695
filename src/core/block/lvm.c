#include "block/lvm.h"

#include "os/process.h"

#define MOST_WORDS 16

/* With this setting LVM makes its own links where no udevd does. */
static int run(const char *const *words, struct text *output, struct error *err)
{
	const char *argv[MOST_WORDS] = { "lvm", *words, "--config", "activation/verify_udev_operations=1" };

	for (size_t next = 4; *++words && next + 1 < MOST_WORDS; next++)
		argv[next] = *words;
	return process_do(argv, output, err);
}

int lvm_run(const char *const *words, struct error *err)
{
	return run(words, NULL, err);
}

int lvm_report(const char *command, const char *field, const char *subject, string_list *values,
	       struct error *err)
{
	AUTO(text_free) struct text output = { 0 };

	TRY(run((const char *[]){ command, "--noheadings", "--nosuffix", "--units", "b", "-o", field, subject,
				  NULL },
		&output, err));
	strings_split(values, text_string(&output), " \n");
	return 0;
}

struct strbuf lvm_group_of(const char *path)
{
	AUTO(strings_free) string_list names = { 0 };

	(void)lvm_report("pvs", "vg_name", path, &names, IGNORED);
	return strbuf("%s", names.count ? names.items[0] : "");
}
