#include "predict/state_growth.h"

#include "state/document.h"

#define FOLDER "monitor"
#define FILE_NAME "trends.json"
#define VERSION 1

error_trend_list trends_load(void)
{
	AUTO(json_free) json_object *document = NULL;
	error_trend_list trends = { 0 };

	document_read(FOLDER, FILE_NAME, VERSION, &document, IGNORED);
	json_each (entry, json_at(document, "disks")) {
		struct error_trend *trend = list_add(&trends);

		trend->disk = document_disk(entry, "disk");
		trend->count = json_count_at(entry, "count");
		for (size_t i = 0; i < TREND_RISES; i++)
			trend->rises[i] =
				MAX(json_object_get_int64(json_item(json_at(entry, "rises"), i)), 0);
	}
	return trends;
}

void trends_store(const error_trend_list *trends)
{
	AUTO(json_free) json_object *document = document_new(VERSION);

	list_each (trend, trends) {
		json_object *entry = json_add_item(document, "disks");

		document_set_disk(entry, "disk", &trend->disk);
		json_set_u64(entry, "count", trend->count);
		array_each (rise, trend->rises)
			json_append(json_list(entry, "rises"), json_object_new_int64(*rise));
	}
	document_store(FOLDER, FILE_NAME, document, NULL, IGNORED);
}
