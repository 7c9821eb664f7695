/* A plan: every change that an operation will make, as data. Planners build one; only the executor acts. */
#pragma once

#include "verdict/health.h"

enum step_kind {
	STEP_WRITE,      /* bytes to a device */
	STEP_FILE,       /* replace a file */
	STEP_PREPARE,    /* make the empty array device, and record its name */
	STEP_ATTACH,     /* hand a device to the array */
	STEP_START,      /* run the prepared array; of a container, publish its name */
	STEP_STOP,       /* stop an array and forget its name */
	STEP_ATTRIBUTE,  /* write one of the array's sysfs attributes */
	STEP_LIVE_WRITE, /* as WRITE, a block of a running array's member; such steps come first */
	STEP_RESHAPE,    /* start the reshape that the steps before have staged */
	STEP_PLAN,       /* a plan of its own */
	STEP_STAGE,  /* a plan that is made when it is reached; a child shows what is known of it already */
	STEP_ACTION, /* a named act, which the operation performs */
};

enum live_write_flag {
	LIVE_WRITE_MUST_AGREE = 1, /* only if the other members then agree with it */
};

enum attach_flag {
	ATTACH_RE_ADD = 1, /* into its old slot, or not at all */
	ATTACH_WRITE_MOSTLY = 2,
	ATTACH_FAILFAST = 4,
	ATTACH_JOURNAL = 8,
	ATTACH_ONCE = 16, /* do not wait while the kernel says "busy", as it does of a number that is taken */
	ATTACH_CLUSTER = 32,   /* once the other nodes have confirmed that they see it */
	ATTACH_CANDIDATE = 64, /* that confirmation; the slot is the device's number */
};

/* As a value of "bitmap/location", where that is missing: adds the bitmap that lies at the kernel's own
 * place. */
#define BITMAP_AT_DEFAULT "default"

/* As the name of an attribute: answers that the disk which another node is adding is not here. */
#define DECLINE_MEMBER "decline"

/* Flags a WRITE of zeros that is too long for the undo log. It may share no block with a later write. */
#define WRITE_ZEROS_UNSAVED 1U
/* Beside that, for a blank disk: fails with the code "slow-zeroing" unless it zeroes itself quickly. */
#define WRITE_ZEROS_QUICKLY 2U

enum start_mode {
	START_WRITABLE,
	START_READ_AUTO,
	START_READ_ONLY,
};

struct placement;

struct step {
	enum step_kind kind;
	char *text;    /* for people; safe to print; NULL where the step before tells enough */
	size_t target; /* WRITE, ATTACH: index in the plan's targets */
	char *name;    /* FILE: the path. ATTRIBUTE: the attribute. STOP: the node. STAGE, ACTION: a word */
	uint8_t *data; /* WRITE (NULL writes zeros); FILE (NULL removes it) and ATTRIBUTE, as a string */
	size_t length;
	uint64_t offset_bytes;       /* WRITE */
	unsigned flags;              /* ATTACH: attach_flag. START: start_mode */
	int slot;                    /* ATTACH with ATTACH_RE_ADD */
	uint64_t old_hash;           /* LIVE_WRITE: of what the block must still hold */
	struct plan *child;          /* PLAN, STAGE */
	struct placement *placement; /* ATTACH to a container or a volume */
	bool is_mid_reshape;         /* START: reads may have to wait for the reshape */
};

/* A device that the plan writes to or attaches, as it was when the plan was made. */
struct target {
	struct disk disk;
	uint64_t fingerprint;
	/*
	 * May be written while something else has it in use. Its fingerprint is not checked; instead each
	 * write fails unless the sectors still hold what was saved. A failure is not rolled back.
	 */
	bool shared;
	/* The plan first takes it from md, which writes its superblock until then: no fingerprint holds. */
	bool is_taken_back;
	bool has_partitions;
	struct uuid
		shared_array; /* of which it is a member, and which another host may be running; or null */
	/* The checksums that the plan gives it. The disk is then the bare one. */
	struct integrity format;
};

/* The array that the steps act on. */
struct array_ref {
	char node[DISK_NAME_BYTES];
	char link[DISK_PATH_BYTES];
	struct uuid uuid;
	enum super_version version;
	enum level level;
	/* Of one that is yet to be made, as md calls it: "imsm" for a container, "/md127/0" for a volume. */
	char external[DISK_NAME_BYTES + 16];
	uint64_t fingerprint; /* if it exists already */
	bool exists;
	bool is_running;
	bool has_owner;
	bool is_clustered;
};

/* What a person must agree to. */
enum risk {
	RISK_NONE,
	RISK_REDUNDANCY, /* a yes will do */
	RISK_DATA,       /* takes a typed word */
};

enum plan_effect {
	EFFECT_DONE,
	EFFECT_BEGUN, /* the work goes on after the plan */
	EFFECT_NONE,  /* nothing that lasts is changed */
};

struct plan {
	const char *operation; /* the verb, for the undo log; never freed */
	struct strbuf title;   /* "Create raid1 array data"; with no steps, why there is nothing to do */
	struct array_ref ref;
	LIST(struct target) targets;
	LIST(struct step) steps;
	finding_list notes;    /* what to know */
	finding_list warnings; /* what is at stake */
	enum risk risk;
	bool is_unavoidable; /* it lets go of a disk that is leaving anyway, so no loss refuses it */
	enum plan_effect effect;
	void *detail;     /* what the planner leaves for its actions: one block of memory, or NULL */
	uint32_t reverts; /* the undo record that this plan takes back, or 0 */
};

void plan_begin(struct plan *plan, const char *operation, const char *title, ...) PRINTF(3, 4);
/* Makes a running or inactive array the one that the plan acts on. */
void plan_about(struct plan *plan, const struct array *array);
void plan_raise_risk(struct plan *plan, enum risk risk);
/* The device's index among the targets, adding it if need be. */
size_t plan_target(struct plan *plan, const struct device *device);

/* Each appends a step and returns it; the pointer holds until the next is added. */
struct step *plan_add(struct plan *plan, enum step_kind kind);
/* A write to a disk whose checksums are new goes where they will show it, and may take several steps. */
struct step *plan_write(struct plan *plan, const struct device *device, uint64_t offset_bytes,
			const void *data, size_t length);
struct step *plan_write_super(struct plan *plan, const struct device *device, const struct super *super);
struct step *plan_file(struct plan *plan, const char *path, const char *content);
struct step *plan_attach(struct plan *plan, const struct device *device, unsigned flags);
/* Attaches to a container or a volume. It takes the placement over. */
struct step *plan_place(struct plan *plan, const struct device *device, const struct placement *placement);
struct step *plan_start(struct plan *plan, enum start_mode mode);
struct step *plan_stop_node(struct plan *plan, const char *node);
/* The name is relative to the array's md directory. The executor retries while the kernel is busy. */
struct step *plan_attribute(struct plan *plan, const char *name, const char *value, ...) PRINTF(3, 4);
struct step *plan_action(struct plan *plan, const char *name);
/* Takes the child over, unless it is NULL. */
struct step *plan_nest(struct plan *plan, enum step_kind kind, struct plan *child);
struct step *plan_stage_named(struct plan *plan, const char *name);
/* Copies those of a child, each once, and takes on its risk. */
void plan_take_warnings(struct plan *plan, const struct plan *child);
void plan_member_number(struct plan *plan, const struct disk *disk, const char *name, uint64_t value);
struct step *plan_member_state(struct plan *plan, const struct disk *disk, const char *word);
void step_describe(struct step *step, const char *format, ...) PRINTF(2, 3);

/* Moves the steps from the first on to an earlier place. */
void plan_move_steps(struct plan *plan, size_t first, size_t place);

typedef void step_visitor(const struct plan *plan, const struct step *step, void *argument);

/* Visits each step, and after a step those of its child. */
void plan_walk(const struct plan *plan, step_visitor *visit, void *argument);
bool step_attaches(const struct step *step);
bool step_is_action(const struct step *step, const char *name);
/* With a NULL word, to any state. */
bool step_sets_member_state(const struct step *step, const char *word);
/* Whether what the step overwrites goes to the undo log. */
bool step_is_saved(const struct step *step);
bool plan_has_step(const struct plan *plan, bool (*is_wanted)(const struct step *step));
void plan_free(struct plan *plan);
