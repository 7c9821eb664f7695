#include "block/mapping.h"

#include "block/mounts.h"
#include "block/stack.h"
#include "os/file.h"
#include "os/library.h"

#include <libdevmapper.h>
#include <pthread.h>
#include <unistd.h>

/* clang-format off */
#define MAPPER_FUNCTIONS(F) \
	F(dm_get_next_target) F(dm_log_with_errno_init) F(dm_task_create) F(dm_task_deferred_remove) \
	F(dm_task_destroy) F(dm_task_no_flush) F(dm_task_run) F(dm_task_secure_data) F(dm_task_set_cookie) \
	F(dm_task_set_name) F(dm_task_update_nodes) F(dm_udev_set_sync_support)
/* clang-format on */
LIBRARY(mapper, devmapper, MAPPER_FUNCTIONS);

static void drop_log_line(UNUSED int level, UNUSED const char *file, UNUSED int line, UNUSED int number,
			  UNUSED const char *format, ...)
{
}

int mapper_load(struct error *err)
{
	TRY(library_load(&mapper_library, err));
	mapper.dm_log_with_errno_init(drop_log_line);
	mapper.dm_udev_set_sync_support(0);
	return 0;
}

static pthread_mutex_t mapper_mutex = PTHREAD_MUTEX_INITIALIZER;

void mapper_lock(void)
{
	pthread_mutex_lock(&mapper_mutex);
}

void mapper_unlock(void)
{
	pthread_mutex_unlock(&mapper_mutex);
}

static void task_end(struct dm_task **task)
{
	if (*task)
		mapper.dm_task_destroy(*task);
	mapper_unlock();
}

/* NULL if it is no mapping. Either way it takes the lock, which task_end() gives back. */
static struct dm_task *task_begin(const char *node, int type)
{
	const struct strbuf name = stack_attribute(node, "dm/name");

	mapper_lock();

	struct dm_task *task = name.text[0] && mapper_load(IGNORED) == 0 ? mapper.dm_task_create(type) : NULL;

	if (task && !mapper.dm_task_set_name(task, name.text))
		mapper.dm_task_destroy(TAKE(task));
	return task;
}

static char *first_target(const char *node, int query)
{
	AUTO(task_end) struct dm_task *task = task_begin(node, query);
	char *type = NULL, *status = NULL;
	uint64_t start, length;

	if (task && mapper.dm_task_no_flush(task) && mapper.dm_task_run(task))
		mapper.dm_get_next_target(task, NULL, &start, &length, &type, &status);
	return xstrdup(status ?: "");
}

struct strbuf mapping_status(const char *node)
{
	AUTO_FREE char *status = first_target(node, DM_DEVICE_STATUS);

	return strbuf("%s", status);
}

struct strbuf mapping_parameters(const char *node)
{
	AUTO_FREE char *parameters = first_target(node, DM_DEVICE_TABLE);

	return strbuf("%s", parameters);
}

/* The status gives each path as "MAJOR:MINOR", and then "A" or "F". */
struct path_count mapping_count_paths(const char *node)
{
	AUTO_FREE char *status = first_target(node, DM_DEVICE_STATUS);
	AUTO(strings_free) string_list words = { 0 };
	struct path_count count = { 0 };

	strings_split(&words, status, " ");
	for (size_t i = 0; i + 1 < words.count; i++)
		if (strchr(words.items[i], ':'))
			++*(streq(words.items[i + 1], "A") ? &count.active : &count.failed);
	return count;
}

void mapping_remove_when_closed(const char *node)
{
	AUTO(task_end) struct dm_task *task = task_begin(node, DM_DEVICE_REMOVE);
	uint32_t cookie = 0;

	if (task && mapper.dm_task_deferred_remove(task) && mapper.dm_task_set_cookie(task, &cookie, 0) &&
	    mapper.dm_task_run(task))
		mapper.dm_task_update_nodes();
}

static uint64_t number_in(const char *word)
{
	return strtoull(word, NULL, 10);
}

uint64_t target_offset(const struct target_line *line, uint64_t stripe)
{
	return number_in(line->devices[2 * stripe + 1]);
}

static bool parse_target(const char *type, const string_list *words, struct target_line *line)
{
	size_t skip = streq(type, "crypt") ? 3 : 0;

	line->is_encrypted = streq(type, "crypt");
	line->stripes = 1;
	line->chunk = line->extent.length;
	if (streq(type, "striped") && words->count > 2) {
		line->stripes = number_in(words->items[0]);
		line->chunk = number_in(words->items[1]);
		skip = 2;
	} else if (!streq(type, "linear") && !streq(type, "crypt")) {
		return false;
	}
	if (!line->stripes || !line->chunk || words->count < skip + 2 * line->stripes)
		return false;
	line->devices = words->items + skip;
	return true;
}

bool mapping_visit(const char *holder, target_visitor *visit, void *argument)
{
	AUTO(task_end) struct dm_task *task = task_begin(holder, DM_DEVICE_TABLE);
	void *next = NULL;
	/* An encrypted volume's table can hold its key. */
	const bool is_read = task && mapper.dm_task_secure_data(task) && mapper.dm_task_run(task);

	/* A visitor may follow the table to another mapping. */
	mapper_unlock();
	for (bool more = is_read; more; more = next != NULL) {
		AUTO(strings_free) string_list words = { 0 };
		struct target_line line;
		char *type, *parameters;

		next = mapper.dm_get_next_target(task, next, &line.extent.start, &line.extent.length, &type,
						 &parameters);
		strings_split(&words, parameters ?: "", " ");
		visit(type && parse_target(type, &words, &line) ? &line : NULL, argument);
		list_each (word, &words)
			explicit_bzero(*word, strlen(*word));
	}
	mapper_lock();
	return is_read;
}

struct reach {
	struct strbuf below;
	uint64_t sectors;
};

static void extend_reach(const struct target_line *line, void *argument)
{
	struct reach *reach = argument;

	if (!line)
		reach->sectors = UINT64_MAX;
	for (uint64_t stripe = 0; line && stripe < line->stripes; stripe++)
		if (streq(line->devices[2 * stripe], reach->below.text))
			reach->sectors = MAX(reach->sectors, target_offset(line, stripe) +
								     line->extent.length / line->stripes);
}

uint64_t mapping_reach(const char *holder, const char *node)
{
	struct reach reach = { stack_attribute(node, "dev"), 0 };

	return mapping_visit(holder, extend_reach, &reach) && reach.sectors ? reach.sectors : UINT64_MAX;
}

struct descent {
	uint64_t sector;
	struct mapped_place place;
};

static void descend(const struct target_line *line, void *argument)
{
	struct descent *descent = argument;

	if (!line || descent->sector - line->extent.start >= line->extent.length)
		return;

	const uint64_t inside = descent->sector - line->extent.start, chunk = inside / line->chunk;
	const char *device = line->devices[2 * (chunk % line->stripes)];

	parse_device_number(device, &descent->place.device);
	descent->place.sector = target_offset(line, chunk % line->stripes) +
				chunk / line->stripes * line->chunk + inside % line->chunk;
}

struct mapped_place mapping_place(const char *name, uint64_t sector)
{
	struct descent descent = { .sector = sector };

	mapping_visit(name, descend, &descent);
	return descent.place;
}

static void note_encryption(const struct target_line *line, void *argument)
{
	*(bool *)argument |= line && line->is_encrypted;
}

static bool encrypts(const char *name)
{
	bool is_encrypted = false;

	mapping_visit(name, note_encryption, &is_encrypted);
	return is_encrypted;
}

bool device_has_encryption(const char *name)
{
	AUTO(layers_free) layer_list below = stack_below(name, STACK_ALL);

	if (list_any(layer, &below, encrypts(layer->name)))
		return true;
	return encrypts(name);
}

static bool is_all_encrypted(const char *name)
{
	if (encrypts(name))
		return true;

	AUTO(layers_free) layer_list next = stack_below(name, STACK_NEXT);

	if (list_any(layer, &next, !is_all_encrypted(layer->name)))
		return false;
	return next.count > 0;
}

bool path_is_encrypted(const char *path)
{
	AUTO_FREE char *parent = path_parent(path);

	if (access(path, F_OK) < 0)
		return !streq(parent, path) && path_is_encrypted(parent);

	AUTO(strings_free) string_list devices = path_devices(path);

	if (list_any(device, &devices, !is_all_encrypted(*device)))
		return false;
	return devices.count > 0;
}
