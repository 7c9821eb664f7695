/*
 * Stand-ins for devices. An overlay reads as its device does, and keeps what is written to it in a nameless
 * file, which goes when the overlay does. The device is opened read-only, and nothing else can claim it.
 */
#pragma once

#include "format/logs.h"
#include "model/disk.h"
#include "plan/plan.h"

/* A loop device over part of a file. It goes once this is closed and nothing else has it open. */
struct loop {
	int fd;
	struct disk disk;
};

typedef LIST(struct loop) loop_list;

/* With 0 bytes, up to the end. udevd keeps off it until it is closed. */
int loop_attach(const char *path, uint64_t offset_bytes, uint64_t bytes, bool writable, loop_list *loops,
		struct error *err);
void loops_close(loop_list *loops);

/* The member may be an image file. */
int overlay_create(const struct disk *member, size_t index, const char *directory, struct disk *overlay,
		   struct error *err);
bool disk_is_overlay(const struct disk *disk);
/* Gives how many there were. */
int overlays_remove(struct error *err);
/* Not through the executor: these bytes are thrown away, and have no place in the undo log. */
int overlays_write(const struct plan *plan, struct error *err);
