/* An event as a mail message. */
#pragma once

#include "alert/config.h"
#include "view/json.h"

/* Plain ASCII whatever the event holds, with a newline at the end of each line. */
NEVER_NULL char *mail_compose(const struct destination *destination, json_object *event, const char *mdstat);
/* The bare addresses of a list such as "a@example.org, Bo <b@example.org>". */
string_list mail_addresses(const char *list);
/* The bare address that a message comes from. */
struct strbuf mail_sender(const struct destination *destination, json_object *event);
/* Appends a header's value: as it is if it is plain ASCII, else in the encoded words of RFC 2047. */
void header_add_text(struct text *out, const char *text, const char *fold);
