/* The verdict on an array that other hosts see. */
#include "verdict/verdict.h"

static struct strbuf sharing_nodes_text(const struct sharing *sharing)
{
	AUTO(text_free) struct text text = { 0 };

	for (uint32_t i = 0; i < sharing->node_count; i++)
		text_addf(&text, "%s%" PRIu32,
			  !i                            ? ""
			  : i + 1 < sharing->node_count ? ", "
							: " and ",
			  sharing->nodes[i]);
	return strbuf("node%s %s", plural(sharing->node_count), text_string(&text));
}

void verdict_judge_sharing(const struct array *array, struct verdict *verdict)
{
	const struct sharing *sharing = &array->sharing;

	switch (sharing->kind) {
	case SHARING_NONE:
		break;
	case SHARING_CLUSTERED:
		finding_add(&verdict->notices, code_name(CODE_CLUSTERED), NULL, "It is clustered%s%s.",
			    sharing->node_count ? ", and runs on " : "",
			    sharing->node_count ? sharing_nodes_text(sharing).text : "");
		break;
	case SHARING_OWNED:
		finding_add(&verdict->notices, "shared", NULL,
			    "It is shared, and this host, %s, is its owner.", printable(sharing->owner).text);
		break;
	case SHARING_UNGUARDED:
		verdict_add_fault(
			verdict, "no-heartbeat",
			strbuf("mdkeep grow %s --shared on", array_word(array).text).text,
			"It is shared, and its heartbeat has stopped, so another host could start it too.");
		break;
	case SHARING_DISPLACED:
		verdict->health = HEALTH_FAILED;
		verdict->redundancy = 0;
		verdict->data = DATA_UNAVAILABLE;
		verdict_add_fault(verdict, "displaced", RESET_COMMAND,
				  "The host %s has taken it while it ran here.",
				  printable(sharing->owner).text);
	}
}
