/* Replacing several members in one pass over the data. */
#include "member/op.h"

#include "engine/gather.h"
#include "member/op_freeze.h"
#include "member/op_replacement.h"
#include "os/clock.h"

static bool has_unplaced_spare(const struct array *array)
{
	return array_count(array, MEMBER_SPARE) && !array->frozen &&
	       array_empty_slots(array) > array_count(array, MEMBER_REBUILDING);
}

/* A spare that has yet to reach its empty slot would be mistaken for a replacement. */
static int hold_array(struct freeze *freeze, const char *node, struct error *err)
{
	struct backoff backoff = backoff_for(REBUILD_START_TIMEOUT_MS);
	AUTO(array_free) struct array array = { 0 };

	TRY(gather_node(node, &array, err));
	while (has_unplaced_spare(&array) && backoff_wait(&backoff)) {
		array_free(&array);
		TRY(gather_node(node, &array, err));
	}
	return array.frozen ? 0 : freeze_begin(freeze, &array, err);
}

static int release_array(struct freeze *freeze, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };

	freeze_end(freeze);
	if (!freeze->node[0] || gather_node(freeze->node, &array, IGNORED) < 0)
		return 0;
	if (array.frozen)
		return with_hint(error_fail(err, "frozen", "%s stays frozen, so the copies have not begun",
					    printable(array.name).text),
				 err, "Start them: mdkeep resume %s", array_word(&array).text);
	replacement_confirm(&(struct plan){ 0 }, &array);
	return 0;
}

int op_replace_together(struct context *context, const string_list *nodes, replacer *replace, void *argument,
			struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO_FREE struct freeze *freezes = xalloc(nodes->count + 1, sizeof(*freezes));
	int result = lock_scope_begin(context, &scope, err);

	for (size_t i = 0; i < nodes->count && result >= 0 && !context->dry_run; i++)
		result = hold_array(&freezes[i], nodes->items[i], err);
	if (result >= 0)
		result = replace(argument, err);
	for (size_t i = 0; i < nodes->count; i++) {
		const int released = release_array(&freezes[i], result < 0 ? IGNORED : err);

		result = result < 0 ? result : released;
	}
	return result;
}
