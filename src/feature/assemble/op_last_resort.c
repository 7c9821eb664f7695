/* Starting the arrays whose other members have not come. */
#include "assemble/op_incremental.h"

#include "assemble/op_containers_hotplug.h"
#include "assemble/op_inactive.h"
#include "engine/gather.h"
#include "md/md.h"

static int give_up_on_container(struct context *context, const char *node, bool is_asked, struct error *err)
{
	struct disk_added outcome;

	TRY(container_start_volumes(context, node, is_asked ? LAST_RESORT : LAST_RESORT_UNASKED, &outcome,
				    err));
	*err = outcome.refusal;
	return err->kind ? -EPERM : 0;
}

static int give_up_waiting(struct context *context, const char *node, bool foreign_too, struct error *err)
{
	AUTO(lock_scope_end) struct lock_scope scope = { 0 };
	AUTO(collection_free) struct collection collection = { 0 };

	TRY(lock_scope_begin(context, &scope, err));
	if (collection_read(node, &collection, err) < 0 || collection.array.state != ARRAY_INACTIVE ||
	    collection.array.metadata == METADATA_NONE)
		return 0;
	if (collection.array.metadata == METADATA_EXTERNAL)
		return give_up_on_container(context, collection.array.external.container, foreign_too, err);

	AUTO(member_set_free)
	struct member_set member_set = member_set_scan(&collection.devices, &collection.array.uuid);

	if (!member_set.freshest)
		return error_fail(err, code_name(CODE_NO_MEMBERS), "no member of /dev/%s can be read", node);

	AUTO(newcomer_facts_free)
	struct newcomer_facts facts = { .device = member_set.candidates.items[0].device };

	newcomer_match(context, member_set.freshest, &facts);
	if (facts.is_local || foreign_too)
		return collection_start(context, &collection, &member_set, err);
	context_notice(
		context, "foreign",
		strbuf("mdkeep assemble %s --degraded", uuid_text(&member_set.freshest->uuid).text).text,
		"/dev/%s is another host's array and lacks a member, so it is not started unasked.", node);
	return 0;
}

static bool is_inactive(const char *node)
{
	struct strbuf state;

	return md_get(node, "array_state", &state) == 0 && streq(state.text, "inactive");
}

int op_last_resort(struct context *context, const char *word, bool foreign_too, struct error *err)
{
	AUTO(array_free) struct array array = { 0 };
	AUTO(strings_free) string_list nodes = md_nodes();
	int result = 0;

	if (word) {
		TRY(gather_array(word, &array, err));
		return give_up_waiting(context, array.node, foreign_too, err);
	}
	list_each (node, &nodes) {
		struct error trouble = { 0 };
		const int outcome =
			is_inactive(*node) ? give_up_waiting(context, *node, foreign_too, &trouble) : 0;

		if (outcome >= 0)
			continue;
		if (result < 0)
			context_failure(context, err);
		*err = trouble;
		result = outcome;
	}
	return result;
}
