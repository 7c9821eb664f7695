/* Something worth telling: a fault or note of a verdict, a warning of a plan, what the doctor found. */
#pragma once

#include "base/code.h"
#include "base/list.h"
#include "base/text.h"

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL, /* no redundancy is left, or data is at risk */
};

struct disk;

/* Both texts are safe to print. */
struct finding {
	const char *code; /* a stable word for scripts; never freed */
	enum severity severity;
	char *message; /* whole sentences */
	char *command; /* what to type next, or NULL */

	const struct disk *disk; /* in the array that was judged, if the fault is one of that whole disk */
	bool is_merged;          /* the report tells it together with those of other arrays on that disk */
};

typedef LIST(struct finding) finding_list;

const char *severity_name(enum severity severity);
bool severity_parse(const char *word, enum severity *severity);

/* The command may be NULL. The result has SEVERITY_INFO, and holds until the next is added. */
struct finding *finding_add(finding_list *findings, const char *code, const char *command, const char *format,
			    ...) PRINTF(4, 5);
struct finding *finding_addv(finding_list *findings, const char *code, const char *command,
			     const char *format, va_list arguments) PRINTF(4, 0);
void finding_add_copy(finding_list *findings, const struct finding *finding);
bool findings_have(const finding_list *findings, enum code code);
void finding_free(struct finding *finding);
void findings_free(finding_list *findings);
