/* The monitor's socket. Nothing here waits. */
#pragma once

#include "engine/mdmon_protocol.h"
#include "mdmon/sys_volume.h"

struct client {
	int fd;
	uint8_t message[MDMON_REQUEST_BYTES];
	size_t length;
	int32_t request;
	uint64_t asked_ms; /* 0 unless it waits for a reply */
};

struct clients {
	int listener;
	LIST(struct client) list;
};

int clients_listen(struct clients *clients, const char *container, struct error *err);
void clients_poll(const struct clients *clients, poll_list *list);
/* Takes new clients and messages. Gives whether one has asked for something. */
bool clients_receive(struct clients *clients, const char *container);
bool clients_wait(const struct clients *clients);
/* To those who asked before that time. */
void clients_reply(struct clients *clients, uint64_t before_ms);
void clients_close(struct clients *clients);
