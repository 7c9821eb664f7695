#include "base/text.h"
#include "cli/cli.h"
#include "mdadm/compat.h"
#include "mdadm/mdmon.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* With a standard stream closed, a disk could be opened in its place, and a message be written onto it. */
static void occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0 && open("/", O_RDONLY) < 0)
			abort();
}

/* A scan opens every disk, and a plan holds two descriptors for each member, which can exceed 1024. */
static void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int main(int argc, char **argv)
{
	if (argc < 1)
		return EXIT_FAILURE;
	occupy_standard_streams();
	raise_descriptor_limit();
	if (streq(basename(argv[0]), "mdadm"))
		return compat_main(argc, argv);
	if (argc > 1 && streq(argv[1], "mdadm"))
		return compat_main(argc - 1, argv + 1);
	if (is_mdmon_name(argv[0]))
		return mdmon_main(argc, argv);
	if (argc > 1 && streq(argv[1], "mdmon"))
		return mdmon_main(argc - 1, argv + 1);
	return cli_main(argv + 1);
}
