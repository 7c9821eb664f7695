/* What commands leave for the monitor in the state folder "inbox", to take now or when it next runs. */
#pragma once

#include "verdict/event.h"
#include "view/json.h"

/* Ends the reminders of the faults with these keys. Waits a while for a running monitor to do so. */
int alert_acknowledge(const string_list *keys, struct error *err);
/* Gives an event that is sent by a command an id, the time and the host. */
int alert_stamp(json_object *event, struct error *err);

struct ack {
	char *name;
	json_object *content; /* has "acknowledge"; NULL if it is damaged */
};

typedef LIST(struct ack) ack_list;

/* Oldest first; those that cannot be read now are left out. */
ack_list inbox_read(void);
void inbox_remove(const char *name);
void acks_free(ack_list *acks);
