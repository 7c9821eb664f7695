/*
 * receiver DIRECTORY PORT: an HTTP server on loopback. Prints its port and process id, and goes on in the
 * background. Files in DIRECTORY:
 *
 *   reply     written by the test: a status such as 500, then any header lines; or "hang"; or "close".
 *             Without it the answer is 200.
 *   bodies    the body of each request that got a 2xx, and a newline
 *   requests  every request in full
 *   log       a line for each request: microseconds since 1970, the reply, the request line
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

static char request[1024 * 1024];

/* One write, so that a reader never sees half a record. */
static void append_line(const char *path, char *text)
{
	char newline = '\n';
	struct iovec parts[] = { { text, strlen(text) }, { &newline, 1 } };
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);

	if (fd < 0 || writev(fd, parts, 2) < 0)
		err(1, "%s", path);
	close(fd);
}

/* Returns the body, or NULL if the client left early. */
static char *read_request(int client)
{
	size_t length = 0;

	for (;;) {
		ssize_t got = read(client, request + length, sizeof(request) - 1 - length);
		const char *header;
		char *body;

		if (got <= 0)
			return NULL;
		length += (size_t)got;
		request[length] = '\0';
		body = strstr(request, "\r\n\r\n");
		if (!body)
			continue;
		body += 4;
		header = strcasestr(request, "\nContent-Length:");
		if (!header || header > body ||
		    (size_t)(request + length - body) >= strtoul(strchr(header, ':') + 1, NULL, 10))
			return body;
	}
}

static void log_request(const char *reply)
{
	char line[1024];
	struct timeval now;

	gettimeofday(&now, NULL);
	snprintf(line, sizeof(line), "%lld%06ld %s %.*s", (long long)now.tv_sec, (long)now.tv_usec, reply,
		 (int)strcspn(request, "\r"), request);
	append_line("log", line);
	append_line("requests", request);
}

static void serve(int client)
{
	char script[512] = "";
	char *rest = NULL;
	char *body = read_request(client);
	int fd = open("reply", O_RDONLY | O_CLOEXEC);
	const char *reply = NULL;

	if (fd >= 0 && read(fd, script, sizeof(script) - 1) > 0)
		reply = strtok_r(script, "\n", &rest);
	if (fd >= 0)
		close(fd);
	if (!reply)
		reply = "200";
	if (body)
		log_request(reply);
	if (body && strcmp(reply, "hang") == 0)
		return;
	if (body && strcmp(reply, "close") != 0) {
		if (reply[0] == '2')
			append_line("bodies", body);
		dprintf(client, "HTTP/1.1 %s Test\r\n", reply);
		for (const char *header; rest && (header = strtok_r(NULL, "\n", &rest));)
			dprintf(client, "%s\r\n", header);
		dprintf(client, "Content-Length: 0\r\nConnection: close\r\n\r\n");
	}
	close(client);
}

static int listen_on(struct sockaddr_in *address)
{
	socklen_t length = sizeof(*address);
	int yes = 1;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
	    bind(fd, (struct sockaddr *)address, length) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)address, &length) < 0)
		err(1, "listen");
	return fd;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener;
	pid_t child;

	if (argc != 3)
		errx(2, "usage: receiver DIRECTORY PORT");
	if ((mkdir(argv[1], 0755) < 0 && errno != EEXIST) || chdir(argv[1]) < 0)
		err(1, "%s", argv[1]);
	address.sin_port = htons((uint16_t)strtoul(argv[2], NULL, 10));
	listener = listen_on(&address);
	signal(SIGPIPE, SIG_IGN);
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (child > 0) {
		printf("%d %d\n", ntohs(address.sin_port), child);
		return 0;
	}
	for (;;) {
		int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (client >= 0)
			serve(client);
	}
}
