/* The one verdict on an array. Status, alerts and metrics all show this. */
#pragma once

#include "model/array.h"

/* From best to worst. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING, /* every slot is in sync, but the array or one of its disks has a fault */
	HEALTH_DEGRADED,
	HEALTH_INACTIVE,
	HEALTH_FAILED,
};

/* Something worth telling. Both texts are safe to print. */
struct notice {
	const char *code; /* a stable word for scripts; never freed */
	char *message;    /* whole sentences */
	char *command;    /* what to type next, or NULL */
};

typedef LIST(struct notice) notice_list;

/* The command may be NULL. */
void notice_add(notice_list *notices, const char *code, const char *command, const char *format, ...)
	PRINTF(4, 5);
void notice_addv(notice_list *notices, const char *code, const char *command, const char *format,
		 va_list arguments) PRINTF(4, 0);
bool notices_have(const notice_list *notices, const char *code);
void notices_free(notice_list *notices);

struct verdict {
	enum health health;
	int redundancy;        /* how many more members can fail in the worst case; never negative */
	struct phrase meaning; /* what the health means for the data, in a sentence or two */
	struct phrase command; /* the next thing to type, or empty */
	notice_list faults;    /* each thing that is wrong */
	notice_list notices;   /* what is worth knowing, and leaves the health alone */
};

const char *health_name(enum health health);
struct verdict array_verdict(const struct array *array);
/* Words the verdict again, after faults have been added to it. */
void verdict_conclude(const struct array *array, struct verdict *verdict);
void verdict_free(struct verdict *verdict);
