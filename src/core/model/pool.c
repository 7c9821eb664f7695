#include "model/pool.h"

#define MARK_BYTE 11
#define REDUNDANCY_BYTE 14
#define NUMBER_BYTE 15

/* The last is the version of the format. */
static const uint8_t mark[] = { 'm', 'x', 1 };

static struct uuid pool_uuid(const struct uuid *tier)
{
	struct uuid uuid = *tier;

	uuid.bytes[NUMBER_BYTE] = 0;
	return uuid;
}

struct strbuf pool_word(const struct uuid *tier)
{
	const struct uuid pool = pool_uuid(tier);

	return uuid_text(&pool);
}

struct uuid pool_new_uuid(const struct uuid *random, uint32_t redundancy)
{
	struct uuid uuid = pool_uuid(random);

	memcpy(uuid.bytes + MARK_BYTE, mark, sizeof(mark));
	uuid.bytes[REDUNDANCY_BYTE] = (uint8_t)redundancy;
	return uuid;
}

uint32_t pool_redundancy(const struct uuid *uuid)
{
	return memcmp(uuid->bytes + MARK_BYTE, mark, sizeof(mark)) == 0 &&
			       uuid->bytes[REDUNDANCY_BYTE] <= 2 && uuid->bytes[NUMBER_BYTE] <= MOST_TIERS
		       ? uuid->bytes[REDUNDANCY_BYTE]
		       : 0;
}

uint32_t pool_tier(const struct uuid *uuid)
{
	return pool_redundancy(uuid) ? uuid->bytes[NUMBER_BYTE] : 0;
}

bool uuid_is_pool(const struct uuid *uuid)
{
	return pool_redundancy(uuid) && !pool_tier(uuid);
}

struct strbuf tier_name(const char *pool, uint32_t number)
{
	return strbuf("%s.t%" PRIu32, pool, number);
}

struct strbuf pool_name(const char *tier)
{
	const char *dot = strrchr(tier, '.');

	return strbuf("%.*s", (int)(dot && dot[1] == 't' ? (size_t)(dot - tier) : strlen(tier)), tier);
}

bool tier_is_of(const char *name, const struct uuid *uuid, const char *word)
{
	if (!pool_tier(uuid))
		return false;

	const struct uuid pool = pool_uuid(uuid);
	const struct strbuf own = pool_name(name);
	const char *brief = array_short_name(own.text);
	struct uuid wanted;

	if (uuid_parse(word, &wanted))
		return uuid_equal(&wanted, &pool);
	return streq(word, own.text) || streq(word, brief) ||
	       streq(word, strbuf("/dev/%s/" POOL_VOLUME, brief).text);
}

struct array pool_of_tier(const struct array *tier)
{
	struct array pool = { .uuid = pool_uuid(&tier->uuid),
			      .version = tier->version,
			      .state = ARRAY_CLEAN,
			      .shape.level = LEVEL_LINEAR,
			      .block_bytes = tier->block_bytes };

	pool.new_shape = pool.shape;
	STRING_SET(pool.name, pool_name(tier->name).text);
	STRING_SET(pool.device, strbuf("/dev/%s/" POOL_VOLUME, array_short_name(pool.name)).text);
	return pool;
}
