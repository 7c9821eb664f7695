/* Locating mismatches for the record: what still differs, what is harmless, and what is now in doubt. */
#pragma once

#include "heal/op_locate.h"

/*
 * Reads the members and, unless this is a dry run, records the result. The verb is for errors: "cannot heal
 * ...". Other inspections of the array wait until the location is freed. If its members cannot be compared
 * but data is in doubt, request.may_skip gives a location with nothing but that.
 */
int op_locate(struct context *context, const char *word, const char *verb,
	      const struct locate_request *request, struct location *location, struct error *err);
/* Once more after a heal, which has changed the blocks of the first location. That must not yet be freed. */
int inspect_healed(struct context *context, const struct location *first, struct location *location,
		   struct error *err);
/* The same for what is new since the last time, if there is any. The result is 1 if it read the members. */
int scrub_inspect(struct context *context, const char *word, const struct locate_request *request,
		  struct error *err);
/*
 * After a rebuild, a repair or a reshape: brings the record of an array with known damage up to date, and
 * reads the array again. It does nothing for a user who may not read the members.
 */
void scrub_settle(struct context *context, struct array *array);

/* Ends the doubt about data that no scrub can judge. */
int op_accept(struct context *context, const char *word, struct error *err);
