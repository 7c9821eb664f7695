/* An event in the form that a kind of web service wants. */
#pragma once

#include "alert/config.h"
#include "view/json.h"

/* Gives the body, and appends the headers that go with it. */
NEVER_NULL char *payload_make(enum payload_format format, json_object *event, string_list *headers);
