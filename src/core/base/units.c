#include "base/units.h"

#include <ctype.h>
#include <strings.h>

struct unit {
	const char *names; /* each between blanks */
	uint64_t factor;
};

static const struct unit size_units[] = {
	{ " b byte bytes ", 1 },    { " s sector sectors ", SECTOR_BYTES },
	{ " k kb kib ", KIB },      { " m mb mib ", MIB },
	{ " g gb gib ", GIB },      { " t tb tib ", TIB },
	{ " p pb pib ", KIB *TIB }, { NULL, 0 },
};

static const struct unit time_units[] = {
	{ " s sec secs second seconds ", 1 }, { " m min mins minute minutes ", MINUTE },
	{ " h hr hrs hour hours ", HOUR },    { " d day days ", DAY },
	{ " w week weeks ", WEEK },           { NULL, 0 },
};

static const char *skip_blanks(const char *string)
{
	return string + strspn(string, " \t");
}

static uint64_t read_unit(const char **cursor, const struct unit *units, uint64_t bare_unit)
{
	const char *name = skip_blanks(*cursor);
	int length = 0;

	while (length < 16 && isalpha((uint8_t)name[length]))
		length++;
	*cursor = skip_blanks(name + length);
	if (length == 0)
		return bare_unit;
	for (; units->names; units++)
		if (strcasestr(units->names, strbuf(" %.*s ", length, name).text))
			return units->factor;
	return 0;
}

/* Reads a number with up to three decimals, and its unit. */
static bool read_quantity(const char **cursor, const struct unit *units, uint64_t bare_unit, uint64_t *value)
{
	const char *c = skip_blanks(*cursor);
	uint64_t whole = 0, fraction = 0, scale = 1;

	if (!isdigit((uint8_t)*c))
		return false;
	for (; isdigit((uint8_t)*c); c++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *c - '0', &whole))
			return false;
	if (*c == '.')
		for (c++; isdigit((uint8_t)*c) && scale < 1000; c++, scale *= 10)
			fraction = fraction * 10 + (uint64_t)(*c - '0');
	*cursor = c;

	const uint64_t factor = read_unit(cursor, units, bare_unit);

	return factor && !__builtin_mul_overflow(whole, factor, value) &&
	       !__builtin_add_overflow(*value, fraction * factor / scale, value);
}

bool size_parse(const char *string, uint64_t bare_unit, uint64_t *bytes)
{
	uint64_t value;

	if (!read_quantity(&string, size_units, bare_unit, &value) || *string)
		return false;
	*bytes = value;
	return true;
}

bool disk_size_parse(const char *string, uint64_t *bytes)
{
	static const struct unit decimal[] = { { " kb ", 1000 },
					       { " mb ", 1000000 },
					       { " gb ", 1000000000 },
					       { " tb ", UINT64_C(1000000000000) },
					       { " pb ", UINT64_C(1000000000000000) },
					       { 0 } };
	const char *rest = string;

	return (read_quantity(&rest, decimal, 0, bytes) && !*rest) || size_parse(string, 0, bytes);
}

struct strbuf size_text(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t rank = 0;
	uint64_t unit = 1;

	for (; bytes / unit >= KIB; unit *= KIB)
		rank++;
	if (bytes % unit == 0)
		return strbuf("%" PRIu64 " %s", bytes / unit, names[rank]);

	const uint64_t tenths = bytes / unit * 10 + (bytes % unit * 10 + unit / 2) / unit;

	return strbuf("%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10, names[rank]);
}

bool duration_parse(const char *string, uint64_t *seconds)
{
	uint64_t sum = 0, part;

	/* Only a lone number may go without its unit: "1h30" is unclear. */
	if (parse_u64(string, seconds))
		return true;
	do {
		if (!read_quantity(&string, time_units, 0, &part) || __builtin_add_overflow(sum, part, &sum))
			return false;
	} while (*string);
	*seconds = sum;
	return true;
}

struct strbuf duration_text(uint64_t seconds)
{
	static const struct unit steps[] = { { "d", DAY }, { "h", HOUR }, { "min", MINUTE }, { "s", 1 } };
	const struct unit *large = steps;

	while (large->factor > 1 && seconds < large->factor)
		large++;

	const uint64_t rest = large->factor > 1 ? seconds % large->factor / large[1].factor : 0;

	if (rest == 0)
		return strbuf("%" PRIu64 " %s", seconds / large->factor, large->names);
	return strbuf("%" PRIu64 " %s %" PRIu64 " %s", seconds / large->factor, large->names, rest,
		      large[1].names);
}

struct strbuf latency_text(uint64_t microseconds)
{
	if (microseconds >= 10000)
		return strbuf("%" PRIu64 " ms", microseconds / 1000);
	return strbuf("%" PRIu64 ".%02" PRIu64 " ms", microseconds / 1000, microseconds % 1000 / 10);
}
