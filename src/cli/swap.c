/* replace, for a partitioned disk. */
#include "cli/swap.h"

#include "cli/common.h"
#include "ops/swap.h"

static struct swap_request request_of(const struct call *call, const struct add_options *options)
{
	return (struct swap_request){ call_operand(call, 0), call_operand(call, 1), call_operand(call, 2),
				      options };
}

bool call_means_swap(const struct call *call)
{
	const struct swap_request request = request_of(call, NULL);

	return option_given(call, "whole-disk") || swap_is_meant(&request);
}

int call_swap(struct call *call, const struct add_options *options, struct error *err)
{
	AUTO(strings_free) string_list nodes = { 0 };
	const struct swap_request request = request_of(call, options);
	int worst = 0;

	TRY(op_swap(&call->context, &request, &nodes, err));
	list_each (node, &nodes) {
		if (option_given(call, "wait")) {
			const int outcome = call_wait(call, *node, 0, err);

			TRY(outcome);
			TRY(op_remove_replaced(&call->context, *node, err));
			worst = MAX(worst, outcome);
		}
		TRY(call_show_array(call, *node, err));
	}
	return worst;
}
