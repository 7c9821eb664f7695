#pragma once

#include "bench/plan.h"
#include "view/json.h"
#include "view/style.h"

void show_bench(struct text *out, const struct style *style, const struct array *array,
		const bench_run_list *runs);
/* Sets array, runs[], together and slow_members[]. */
void bench_json(json_object *document, const struct array *array, const bench_run_list *runs);
