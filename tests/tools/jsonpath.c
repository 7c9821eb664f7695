/*
 * jsonpath QUERY: the plain part of `jq -rc`, for the documents on standard input: .key, [N], [] and a final
 * "| length". Exits 1 on bad JSON or a path that does not fit, and 2, silently, on a query that needs jq.
 */
#include <ctype.h>
#include <err.h>
#include <json.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static bool is_length(const char *query)
{
	return strcmp(query, " | length") == 0 || strcmp(query, "|length") == 0;
}

/* The length of the step that starts the query, or 0. */
static size_t step_length(const char *query)
{
	size_t length;

	if (*query == '.')
		return 1 + strspn(query + 1, KEY_CHARACTERS);
	if (*query != '[')
		return 0;
	length = 1 + strspn(query + 1, DIGITS);
	return query[length] == ']' ? length + 1 : 0;
}

static bool is_plain(const char *query)
{
	if (*query != '.' || strstr(query, ".."))
		return false;
	while (step_length(query))
		query += step_length(query);
	return !*query || is_length(query);
}

static void require(json_object *value, json_type type, const char *query)
{
	if (!json_object_is_type(value, type))
		errx(1, "cannot apply '%s' to %s", query, json_type_to_name(json_object_get_type(value)));
}

static void print(json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		puts(json_object_get_string(value));
	else
		puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

static void evaluate(json_object *value, const char *query)
{
	size_t length = step_length(query);
	char key[256];

	if (!*query) {
		print(value);
	} else if (is_length(query)) {
		require(value, json_type_array, query);
		printf("%zu\n", json_object_array_length(value));
	} else if (length == 1) {
		evaluate(value, query + 1);
	} else if (query[1] == ']') {
		require(value, json_type_array, query);
		for (size_t i = 0; i < json_object_array_length(value); i++)
			evaluate(json_object_array_get_idx(value, i), query + length);
	} else if (!value) {
		evaluate(NULL, query + length);
	} else if (*query == '[') {
		require(value, json_type_array, query);
		evaluate(json_object_array_get_idx(value, strtoul(query + 1, NULL, 10)), query + length);
	} else {
		require(value, json_type_object, query);
		snprintf(key, sizeof(key), "%.*s", (int)length - 1, query + 1);
		evaluate(json_object_object_get(value, key), query + length);
	}
}

/* When it is strict, json-c 0.18 takes every byte past ASCII for a control character. */
static int strictness(const char *text)
{
	while (*text && isascii(*text))
		text++;
	return *text ? 0 : JSON_TOKENER_STRICT;
}

int main(int argc, char **argv)
{
	json_tokener *tokener;
	char *text = NULL;
	size_t size = 0;

	if (argc != 2 || !is_plain(argv[1]))
		return 2;
	if (getdelim(&text, &size, '\0', stdin) < 0)
		errx(1, "no input");
	tokener = json_tokener_new();
	json_tokener_set_flags(tokener, strictness(text) | JSON_TOKENER_ALLOW_TRAILING_CHARS |
						JSON_TOKENER_VALIDATE_UTF8);
	const char *at = text;
	do {
		json_object *document = json_tokener_parse_ex(tokener, at, -1);

		if (json_tokener_get_error(tokener) != json_tokener_success)
			errx(1, "bad JSON: %s", json_tokener_error_desc(json_tokener_get_error(tokener)));
		evaluate(document, argv[1]);
		json_object_put(document);
		at += json_tokener_get_parse_end(tokener);
		at += strspn(at, " \t\r\n");
	} while (*at);
	json_tokener_free(tokener);
	free(text);
	return 0;
}
