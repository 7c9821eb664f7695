/*
 * peak COMMAND...: runs it with its output dropped, prints the most KiB that it or a child had resident, and
 * exits as it did.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	int status = 0;

	if (argc < 2)
		return 2;

	const pid_t child = fork();

	if (child == 0) {
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status))
		return 126;
	printf("%ld\n", usage.ru_maxrss);
	return WEXITSTATUS(status);
}
