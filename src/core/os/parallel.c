#include "os/parallel.h"

#include "base/units.h"

#include <pthread.h>
#include <stdatomic.h>

#define MOST_THREADS 64
#define THREAD_STACK_BYTES MIB

struct crew {
	char *items;
	size_t count;
	size_t item_size;
	void (*work)(void *item);
	atomic_size_t next;
};

static void *take_items(void *argument)
{
	struct crew *crew = argument;

	for (size_t index; (index = crew->next++) < crew->count;)
		crew->work(crew->items + index * crew->item_size);
	return NULL;
}

void parallel_each(void *items, size_t count, size_t item_size, void (*work)(void *item))
{
	struct crew crew = { items, count, item_size, work, 0 };
	pthread_t helpers[MOST_THREADS - 1];
	pthread_attr_t attributes;
	size_t started = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	while (started + 1 < MIN(count, MOST_THREADS) &&
	       pthread_create(&helpers[started], &attributes, take_items, &crew) == 0)
		started++;
	pthread_attr_destroy(&attributes);
	take_items(&crew);
	while (started > 0)
		pthread_join(helpers[--started], NULL);
}
