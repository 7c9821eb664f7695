#include "base/uuid.h"

#include <ctype.h>

static const char hex_digits[] = "0123456789abcdef";

bool uuid_parse(const char *string, struct uuid *uuid)
{
	struct uuid parsed = { 0 };
	size_t digits = 0;

	for (; *string; string++) {
		if (strchr(":.- ", *string))
			continue;

		const char *digit = strchr(hex_digits, tolower((uint8_t)*string));

		if (!digit || digits == 2 * sizeof(parsed.bytes))
			return false;
		parsed.bytes[digits / 2] |= (uint8_t)((digit - hex_digits) << (digits % 2 ? 0 : 4));
		digits++;
	}
	if (digits != 2 * sizeof(parsed.bytes))
		return false;
	*uuid = parsed;
	return true;
}

struct strbuf uuid_text(const struct uuid *uuid)
{
	struct strbuf result;
	char *out = result.text;

	for (size_t i = 0; i < sizeof(uuid->bytes); i++) {
		if (i && i % 4 == 0)
			*out++ = ':';
		*out++ = hex_digits[uuid->bytes[i] >> 4];
		*out++ = hex_digits[uuid->bytes[i] & 15];
	}
	*out = '\0';
	return result;
}

struct uuid uuid_swap_words(const struct uuid *uuid)
{
	struct uuid swapped;

	for (size_t i = 0; i < sizeof(uuid->bytes); i++)
		swapped.bytes[i] = uuid->bytes[i ^ 3];
	return swapped;
}

bool uuid_is_null(const struct uuid *uuid)
{
	return uuid_equal(uuid, &(struct uuid){ 0 });
}
