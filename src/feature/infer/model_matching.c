/* The Hungarian method: rows join one at a time, each by the cheapest chain of displacements. */
#include "infer/model_matching.h"

#include <limits.h>

/* Rows and columns count from 1 here. Column 0 holds the row that is joining, and row 0 is none. */
struct solver {
	int row_price[MATCHING_MOST + 1];
	int column_price[MATCHING_MOST + 1];
	size_t row_of[MATCHING_MOST + 1];
	size_t came_from[MATCHING_MOST + 1];
};

static size_t find_free_column(const struct matching *matching, struct solver *solver)
{
	bool reached[MATCHING_MOST + 1] = { 0 };
	int slack[MATCHING_MOST + 1];
	size_t at = 0;

	array_each (entry, slack)
		*entry = INT_MAX / 2;
	while (solver->row_of[at]) {
		const size_t row = solver->row_of[at];
		int least = INT_MAX;
		size_t next = 0;

		reached[at] = true;
		for (size_t column = 1; column <= matching->size; column++) {
			const int cost = -matching->gain[row - 1][column - 1] - solver->row_price[row] -
					 solver->column_price[column];

			if (reached[column])
				continue;
			if (cost < slack[column]) {
				slack[column] = cost;
				solver->came_from[column] = at;
			}
			if (slack[column] < least) {
				least = slack[column];
				next = column;
			}
		}
		for (size_t column = 0; column <= matching->size; column++) {
			solver->row_price[solver->row_of[column]] += reached[column] ? least : 0;
			solver->column_price[column] -= reached[column] ? least : 0;
			slack[column] -= reached[column] ? 0 : least;
		}
		at = next;
	}
	return at;
}

void matching_solve(const struct matching *matching, size_t *column_of_row)
{
	struct solver solver = { 0 };

	for (size_t row = 1; row <= matching->size; row++) {
		solver.row_of[0] = row;
		for (size_t at = find_free_column(matching, &solver); at; at = solver.came_from[at])
			solver.row_of[at] = solver.row_of[solver.came_from[at]];
	}
	for (size_t column = 1; column <= matching->size; column++)
		column_of_row[solver.row_of[column] - 1] = column - 1;
}
