#include "alert/ack.h"

#include "os/clock.h"
#include "state/document.h"
#include "state/monitor.h"
#include "view/event.h"

#include <sys/utsname.h>
#include <time.h>

#define FOLDER "inbox"
#define VERSION 1
/* Where no monitor ever runs, the oldest acks past this many are dropped. */
#define MOST_ACKS 1000
#define TIMEOUT_MS 3000

int alert_stamp(json_object *event, struct error *err)
{
	struct utsname system = { 0 };
	uint64_t id[2];

	TRY(random_fill(id, sizeof(id), err));
	uname(&system);
	json_event_stamp(event, strbuf("%016" PRIx64 "%016" PRIx64, id[0], id[1]).text, clock_seconds(),
			 system.nodename);
	return 0;
}

static int leave(json_object *ack, struct strbuf *name, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	*name = strbuf("%" PRId64 "%09ld.json", (int64_t)now.tv_sec, now.tv_nsec);
	TRY(document_store(FOLDER, name->text, ack, NULL, err));
	monitor_wake();
	if (state_list(FOLDER, &names, IGNORED) == 0 && names.count > MOST_ACKS)
		inbox_remove(names.items[0]);
	return 0;
}

static bool is_waiting(const char *name)
{
	AUTO(json_free) json_object *ack = NULL;

	return document_read(FOLDER, name, VERSION, &ack, IGNORED) == 0;
}

int alert_acknowledge(const string_list *keys, struct error *err)
{
	AUTO(json_free) json_object *ack = document_new(VERSION);
	struct backoff backoff = backoff_for(TIMEOUT_MS);
	struct strbuf name;

	json_set_strings(ack, "acknowledge", keys);
	TRY(leave(ack, &name, err));
	while (monitor_is_running() && is_waiting(name.text) && backoff_wait(&backoff))
		continue;
	return 0;
}

ack_list inbox_read(void)
{
	AUTO(strings_free) string_list names = { 0 };
	ack_list acks = { 0 };

	state_list(FOLDER, &names, IGNORED);
	list_each (name, &names) {
		json_object *content = NULL;
		struct error err = { 0 };

		if (document_read(FOLDER, *name, VERSION, &content, &err) == 0 ||
		    code_is(err.code, CODE_DAMAGED_STATE))
			*list_add(&acks) = (struct ack){ xstrdup(*name), content };
	}
	return acks;
}

void inbox_remove(const char *name)
{
	state_remove(FOLDER, name, IGNORED);
}

void acks_free(ack_list *acks)
{
	list_each (ack, acks) {
		free(ack->name);
		json_free(&ack->content);
	}
	list_clear(acks);
}
