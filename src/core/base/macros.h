#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls fn with the variable's address when it leaves scope. To clang, that is no use of it. */
#define AUTO(fn) __attribute__((cleanup(fn), unused))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define array_each(item, a) for (typeof(&(a)[0]) item = (a); (item) < (a) + ARRAY_SIZE(a); (item)++)

/* Moves a value out of a variable, so that its clean-up finds nothing to release. */
#define TAKE(variable)                                                                                       \
	({                                                                                                   \
		_Static_assert(!__builtin_types_compatible_p(typeof(variable), int), "use take_fd()");       \
		typeof(variable) taken_ = (variable);                                                        \
		(variable) = (typeof(variable)){ 0 };                                                        \
		taken_;                                                                                      \
	})

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Negative, zero or positive, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
	return value - value % unit;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
	return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return divide_up(value, unit) * unit;
}

static inline bool is_power_of_two(uint64_t value)
{
	return value != 0 && (value & (value - 1)) == 0;
}
