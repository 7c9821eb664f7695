#include "alert/ack.h"

#include "os/clock.h"
#include "state/document.h"
#include "state/monitor.h"
#include "view/event.h"

#include <sys/utsname.h>
#include <time.h>

#define FOLDER "inbox"
#define VERSION 1
/* Where no monitor ever runs, the oldest letters make room. */
#define MOST_LETTERS 1000
#define PATIENCE_MS 3000

int alert_stamp(json_object *event, struct error *err)
{
	struct utsname system = { 0 };
	uint64_t id[2];

	TRY(random_fill(id, sizeof(id), err));
	uname(&system);
	json_event_stamp(event, phrase("%016" PRIx64 "%016" PRIx64, id[0], id[1]).text, clock_seconds(),
			 system.nodename);
	return 0;
}

static int leave(json_object *letter, struct phrase *name, struct error *err)
{
	AUTO(strings_free) string_list names = { 0 };
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	*name = phrase("%" PRId64 "%09ld.json", (int64_t)now.tv_sec, now.tv_nsec);
	TRY(document_store(FOLDER, name->text, letter, NULL, err));
	monitor_poke();
	if (state_list(FOLDER, &names, &(struct error){ 0 }) == 0 && names.count > MOST_LETTERS)
		inbox_remove(names.items[0]);
	return 0;
}

static bool is_waiting(const char *name)
{
	AUTO(json_free) json_object *letter = NULL;

	return document_read(FOLDER, name, VERSION, &letter, &(struct error){ 0 }) == 0;
}

int alert_acknowledge(const string_list *keys, struct error *err)
{
	AUTO(json_free) json_object *letter = document_new(VERSION);
	struct patience patience = patience_for(PATIENCE_MS);
	struct phrase name;

	json_set_strings(letter, "acknowledge", keys);
	TRY(leave(letter, &name, err));
	while (monitor_is_running() && is_waiting(name.text) && patience_wait(&patience))
		continue;
	return 0;
}

letter_list inbox_read(void)
{
	AUTO(strings_free) string_list names = { 0 };
	letter_list letters = { 0 };

	state_list(FOLDER, &names, &(struct error){ 0 });
	list_each (name, &names) {
		json_object *content = NULL;
		struct error err = { 0 };

		if (document_read(FOLDER, *name, VERSION, &content, &err) == 0 ||
		    code_is(err.code, CODE_DAMAGED_STATE))
			*list_add(&letters) = (struct letter){ xstrdup(*name), content };
	}
	return letters;
}

void inbox_remove(const char *name)
{
	state_remove(FOLDER, name, &(struct error){ 0 });
}

void letters_free(letter_list *letters)
{
	list_each (letter, letters) {
		free(letter->name);
		json_free(&letter->content);
	}
	list_clear(letters);
}
