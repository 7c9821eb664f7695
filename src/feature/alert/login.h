/* What is shown at login, through pam_motd, where no alert leaves the machine. */
#pragma once

#include "alert/router.h"

/* As it is shown on a terminal. */
NEVER_NULL char *login_text(json_object *event);
/* The open faults that nobody has acknowledged; empty if there is none. */
NEVER_NULL char *login_faults_text(const struct router *router);

enum login_message {
	LOGIN_FAULTS,
	LOGIN_LAST_ALERT, /* that is not about a fault, and would else be seen by nobody */
};

/* An empty text removes it. */
int login_show(enum login_message message, const char *text, struct error *err);
