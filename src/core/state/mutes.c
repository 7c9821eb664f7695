#include "state/mutes.h"

#include "state/document.h"

#define FOLDER "mutes"
#define FILE_NAME "arrays.json"
#define VERSION 1
/* Far from any overflow. */
#define LATEST ((uint64_t)1 << 40)

mute_list mutes_read(bool may_wait)
{
	AUTO(json_free) json_object *document = document_recall(FOLDER, FILE_NAME, VERSION, may_wait);
	mute_list mutes = { 0 };

	json_each (entry, json_at(document, "arrays"))
		*list_add(&mutes) = (struct mute){ document_uuid(entry, "uuid"),
						   (int64_t)MIN(json_count_at(entry, "since"), LATEST),
						   (int64_t)MIN(json_count_at(entry, "until"), LATEST) };
	return mutes;
}

int mutes_store(const mute_list *mutes, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	list_each (mute, mutes) {
		json_object *entry = json_add_item(document, "arrays");

		document_set_uuid(entry, "uuid", &mute->array);
		json_set_i64(entry, "since", mute->since);
		json_set_i64(entry, "until", mute->until);
	}
	return state_share(FOLDER, FILE_NAME, json_line(document), COPY_BOTH, NULL, err);
}

void mutes_free(mute_list *mutes)
{
	list_clear(mutes);
}
