/* Putting back what an operation overwrote, if nothing has happened to the disks since. */
#pragma once

#include "model/undo.h"
#include "plan/plan.h"

/* A saved device as it is today. */
struct undo_device {
	struct device device;  /* deeply probed */
	LIST(uint64_t) hashes; /* of each saved block's place */
	uint64_t sample_hash;
	struct write_count writes;
	uint64_t later_own_sectors; /* written by later operations that are on record */
};

struct undo_file {
	char *text; /* NULL if there is no such file */
};

/* In the order of the record's. */
struct undo_facts {
	LIST(struct undo_device) devices;
	LIST(struct undo_file) files;
	struct array unstarted;        /* inactive, as a command that was cut short leaves it; else zeroed */
	string_list unstarted_volumes; /* their nodes, if that is a container */
};

/* Refusal codes: "in-use", "data-changed". If all is as it was before the operation, there are no steps. */
int plan_undo(const struct undo_record *record, const struct undo_facts *facts, struct plan *plan,
	      struct error *err);
void undo_facts_free(struct undo_facts *facts);

struct piece {
	uint64_t offset_bytes;
	uint8_t *bytes;
	size_t length;
};

typedef LIST(struct piece) piece_list;

/* The pieces are the metadata in a file that op_dump() has made. */
void plan_restore_super(const struct device *device, const struct device *copy, const piece_list *pieces,
			struct plan *plan);
