/*
 * How features add to a snapshot of an array, and keep their records current as any plan changes it:
 *
 *	ARRAY_HOOKS(.recall = scrub_recall, .before_plan = ...);
 */
#pragma once

#include "engine/context.h"

/* Any hook may be NULL, and none may depend on another feature's having run. */
struct array_hooks {
	/* Adds evidence for the verdict. It reads no member; without may_wait, only /sys, /proc, /run. */
	void (*recall)(struct array *array, bool may_wait);
	/* The array is empty if it does not exist yet. */
	void (*before_plan)(struct context *context, const struct array *array);
	void (*before_step)(const struct plan *plan, const struct step *step);
	/* The plan has changed the members of the array, or started it. */
	void (*after_plan)(const struct plan *plan, struct array *array);
	/* A scrub has ended, and has findings to locate. The progress may be NULL. */
	void (*after_scrub)(struct context *context, const struct array *array,
			    void (*progress)(void *argument, uint64_t done_sectors, uint64_t total_sectors),
			    void *argument);
	/* What goes with a shared array from host to host: a string, which is left alone if nothing is known.
	 */
	void (*give_notes)(const struct uuid *array, char *notes, size_t size);
	void (*take_notes)(const struct uuid *array, const char *notes);
	const struct array_hooks *next;
};

extern const struct array_hooks *array_hooks;

#define ARRAY_HOOKS(...)                                                                                     \
	__attribute__((constructor)) static void register_hooks(void)                                        \
	{                                                                                                    \
		static struct array_hooks hooks = { __VA_ARGS__ };                                           \
                                                                                                             \
		hooks.next = array_hooks;                                                                    \
		array_hooks = &hooks;                                                                        \
	}                                                                                                    \
	_Static_assert(true, "")

#define CALL_ARRAY_HOOKS(hook, ...)                                                                          \
	for (const struct array_hooks *hooks_ = array_hooks; hooks_; hooks_ = hooks_->next)                  \
	hooks_->hook ? hooks_->hook(__VA_ARGS__) : (void)0

/* Adds what the risk model needs to know of an array, and md's own attributes do not show. */
void evidence_recall(struct array *array, bool may_wait);
