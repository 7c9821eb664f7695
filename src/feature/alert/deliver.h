/* One attempt to get an event to a destination. It takes as long as the destination's time limit allows. */
#pragma once

#include "alert/config.h"
#include "view/json.h"

/* What a failed attempt says of the next. */
struct retry_hint {
	uint64_t wait_seconds; /* asked for by the receiver; or 0 */
	bool is_refusal;       /* of this event, not of all */
};

/* No error quotes a URL, a header or a secret. */
int deliver(const struct destination *destination, json_object *event, struct retry_hint *retry_hint,
	    struct error *err);
int deliver_heartbeat(const struct monitor_policy *policy, struct error *err);

/* The transports that use libcurl. */

/* Loads that and the files of the destination, and sends nothing. Gives its host, or nothing. */
struct strbuf send_prepare(const struct destination *destination);
int send_http(const struct destination *destination, const string_list *headers, const char *body,
	      struct retry_hint *retry_hint, struct error *err);
int send_smtp(const struct destination *destination, const char *sender, const char *message,
	      struct retry_hint *retry_hint, struct error *err);

/* An event as a mail message. */

/* Plain ASCII whatever the event holds, with a newline at the end of each line. */
NEVER_NULL char *mail_compose(const struct destination *destination, json_object *event, const char *mdstat);
/* The bare addresses of a list such as "a@example.org, Bo <b@example.org>". */
string_list mail_addresses(const char *list);
/* The bare address that a message comes from. */
struct strbuf mail_sender(const struct destination *destination, json_object *event);
/* Appends a header's value: as it is if it is plain ASCII, else in the encoded words of RFC 2047. */
void header_add_text(struct text *out, const char *text, const char *fold);

/* An event in the form that a kind of web service wants. */

/* Gives the body, and appends the headers that go with it. */
NEVER_NULL char *payload_make(enum payload_format format, json_object *event, string_list *headers);

/* The last good copy of each file and address that a delivery needs, for when the root array is gone. */

/* As file_read(), but where that fails, gives what it gave last. */
int cache_read(const char *path, size_t limit, struct text *content, struct error *err);
/* Looks a host up. False if that fails. */
bool cache_look_up(const char *host);
/* Its addresses as they were last found, with commas between them; empty if they never were. */
struct text cache_addresses(const char *host);
