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
