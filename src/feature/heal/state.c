#include "heal/state.h"

#include "base/hash.h"
#include "state/document.h"

#define FOLDER "mismatches"
#define VERSION 1
#define HASH_DIGITS 8

/* "POSITION BLAME DISPUTED HASHES": an object for each of so many would be slow to parse. */
static struct strbuf block_text(const struct bad_row *block)
{
	AUTO(text_free) struct text hashes = { 0 };

	for (uint32_t i = 0; i < block->hash_count; i++)
		text_addf(&hashes, "%08" PRIx32, block->hashes[i]);
	return strbuf("%" PRIu64 " %d %d %s", block->position, block->blame, block->is_disputed,
		      text_string(&hashes));
}

static struct bad_row block_from(const char *text)
{
	struct bad_row block = { 0 };
	char *rest;

	block.position = strtoull(text, &rest, 10);
	block.blame = (int)strtol(rest, &rest, 10);
	block.is_disputed = strtol(rest, &rest, 10) != 0;
	for (rest += *rest == ' '; strlen(rest) >= HASH_DIGITS && block.hash_count < BAD_ROW_MOST_HASHES;
	     rest += HASH_DIGITS)
		block.hashes[block.hash_count++] =
			(uint32_t)strtoul(strbuf("%.*s", HASH_DIGITS, rest).text, NULL, 16);
	return block;
}

uint64_t bad_rows_hash(const bad_row_list *blocks)
{
	uint64_t hash = blocks->count ? HASH_START : 0;

	list_each (block, blocks) {
		const struct strbuf text = block_text(block);

		hash = hash_add(hash, text.text, strlen(text.text));
	}
	return hash;
}

int bad_rows_save(const struct uuid *uuid, const bad_row_list *blocks, struct error *err)
{
	if (!blocks->count)
		return state_remove(FOLDER, uuid_text(uuid).text, err);

	AUTO(json_free) json_object *document = document_new(VERSION);
	json_object *list = json_list(document, "blocks");

	list_each (block, blocks)
		json_append(list, json_new_raw(block_text(block).text));
	return document_store(FOLDER, uuid_text(uuid).text, document, NULL, err);
}

bool bad_rows_load(const struct uuid *uuid, uint64_t hash, bad_row_list *blocks)
{
	AUTO(json_free) json_object *document = NULL;

	if (hash)
		document_read(FOLDER, uuid_text(uuid).text, VERSION, &document, IGNORED);
	json_each (item, json_at(document, "blocks"))
		*list_add(blocks) = block_from(json_object_get_string(item));
	if (bad_rows_hash(blocks) == hash)
		return true;
	list_clear(blocks);
	return false;
}
