#include "mdmon/sys_clients.h"

#include "mdmon/sys_log.h"
#include "os/clock.h"
#include "os/file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_CLIENTS 64
/* mdadm reads a version from this, and starts no reshape under one below 3.2. */
#define GREETING "mdkeep - v0.1"

int clients_listen(struct clients *clients, const char *container, struct error *err)
{
	const struct sockaddr_un address = mdmon_address(container);
	const mode_t mask = umask(077);

	unlink(address.sun_path);
	clients->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	const bool listens =
		clients->listener >= 0 &&
		bind(clients->listener, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
		listen(clients->listener, MOST_CLIENTS) == 0;

	umask(mask);
	return listens ? 0 : error_errno(err, errno, "cannot listen on %s", address.sun_path);
}

void clients_poll(const struct clients *clients, poll_list *list)
{
	if (clients->list.count < MOST_CLIENTS)
		*list_add(list) = (struct pollfd){ .fd = clients->listener, .events = POLLIN };
	list_each (client, &clients->list)
		if (!client->asked_ms)
			*list_add(list) = (struct pollfd){ .fd = client->fd, .events = POLLIN };
}

static void client_close(struct client *client)
{
	close_fd(&client->fd);
}

/* False if the client is to be dropped. */
static bool receive(struct client *client, const char *container)
{
	const ssize_t count = recv(client->fd, client->message + client->length,
				   sizeof(client->message) - client->length, 0);

	if (count <= 0)
		return count < 0 && errno == EAGAIN;
	client->length += (size_t)count;
	if (client->length < sizeof(client->message))
		return true;
	client->length = 0;
	client->asked_ms = clock_ms();

	const int result = mdmon_parse_request(client->message, &client->request);

	/* Such a payload is mdadm's memory, in no stable format. A reply would say that it was applied. */
	if (result == -EMSGSIZE)
		mdmon_log(LOG_WARNING, container,
			  "refused a change from mdadm; make it with mdkeep, or start mdadm's mdmon");
	return result == 0;
}

bool clients_receive(struct clients *clients, const char *container)
{
	bool is_asked = false;
	int fd;

	while (clients->list.count < MOST_CLIENTS &&
	       (fd = accept4(clients->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
		list_add(&clients->list)->fd = fd;
	for (size_t i = clients->list.count; i-- > 0;) {
		struct client *client = &clients->list.items[i];

		if (client->asked_ms)
			continue;
		if (receive(client, container)) {
			is_asked |= client->asked_ms != 0;
		} else {
			client_close(client);
			list_remove(&clients->list, i);
		}
	}
	return is_asked;
}

bool clients_wait(const struct clients *clients)
{
	return list_any(client, &clients->list, client->asked_ms);
}

void clients_reply(struct clients *clients, uint64_t before_ms)
{
	list_each (client, &clients->list) {
		if (!client->asked_ms || client->asked_ms > before_ms)
			continue;
		client->asked_ms = 0;
		if (mdmon_send(client->fd, client->request == MDMON_PING ? sizeof(GREETING) : 0, GREETING) <
		    0)
			shutdown(client->fd, SHUT_RDWR);
	}
}

void clients_close(struct clients *clients)
{
	list_free(&clients->list, client_close);
	close_fd(&clients->listener);
}
