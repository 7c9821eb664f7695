/* /run/mdadm/map: the path of each array that was started in this boot. It is shared with mdadm. */
#pragma once

#include "model/array.h"

struct map_entry {
	char node[DISK_NAME_BYTES];
	char metadata[64]; /* "1.2"; other tools' words are kept as they are */
	struct uuid uuid;
	char path[DISK_PATH_BYTES];
};

typedef LIST(struct map_entry) map_list;

/* Lines that make no sense are passed over. */
void map_parse(const char *text, map_list *map);
/* A file that is absent or cannot be read is empty. */
map_list map_read(void);
const struct map_entry *map_find(const map_list *map, const char *node);
void map_free(map_list *map);

/* Both need the lock. */
int map_set(const map_list *entries, struct error *err);
int map_remove(const char *node, struct error *err);
