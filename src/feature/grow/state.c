#include "grow/state.h"

#include "state/document.h"
#include "state/intent.h"

static void store_shape(json_object *object, const struct shape *shape)
{
	json_set_raw(object, "level", level_name(shape->level));
	json_set_u64(object, "layout", shape->layout);
	json_set_u64(object, "chunk_sectors", shape->chunk_sectors);
	json_set_u64(object, "disks", shape->disks);
}

static bool load_shape(json_object *object, struct shape *shape)
{
	shape->layout = (uint32_t)json_count_at(object, "layout");
	shape->chunk_sectors = (uint32_t)json_count_at(object, "chunk_sectors");
	shape->disks = (uint32_t)json_count_at(object, "disks");
	return level_parse(json_text_at(object, "level"), &shape->level) && shape_check(shape, IGNORED) == 0;
}

static void store_goal(json_object *object, const struct goal *goal)
{
	store_shape(object, &goal->shape);
	json_set_u64(object, "used_sectors", goal->used_sectors);
	json_set_i64(object, "data_offset",
		     goal->data_offset == OFFSET_AUTO ? -1 : (int64_t)goal->data_offset);
	json_set_raw(object, "consistency", consistency_name(goal->consistency));
	json_set_u64(object, "bitmap_chunk_bytes", goal->bitmap.chunk_bytes);
	json_set_u64(object, "bitmap_delay", goal->bitmap.delay_seconds);
	json_set_u64(object, "write_behind", goal->bitmap.write_behind);
	json_set_u64(object, "nodes", goal->bitmap.nodes);
	json_set_raw(object, "cluster", goal->bitmap.cluster_name);
	json_set_bool(object, "degraded", goal->degraded);
	json_set_bool(object, "assume_clean", goal->assume_clean);
}

static bool load_goal(json_object *object, struct goal *goal)
{
	*goal = (struct goal){
		.used_sectors = json_count_at(object, "used_sectors"),
		.data_offset = (uint64_t)json_number_at(object, "data_offset"),
		.bitmap = { .chunk_bytes = (uint32_t)json_count_at(object, "bitmap_chunk_bytes"),
			    .delay_seconds = (uint32_t)json_count_at(object, "bitmap_delay"),
			    .write_behind = (uint32_t)json_count_at(object, "write_behind"),
			    .nodes = (uint32_t)json_count_at(object, "nodes") },
		.degraded = json_flag_at(object, "degraded"),
		.assume_clean = json_flag_at(object, "assume_clean"),
	};
	STRING_SET(goal->bitmap.cluster_name, json_text_at(object, "cluster"));
	return load_shape(object, &goal->shape) &&
	       consistency_parse(json_text_at(object, "consistency"), &goal->consistency);
}

int grow_job_store(const struct grow_job *job, struct stored *where, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(GROW_RECORD_VERSION);

	document_set_uuid(document, "array", &job->array);
	store_goal(json_set_object(document, "goal"), &job->goal);
	store_goal(json_set_object(document, "origin"), &job->origin);
	store_shape(json_set_object(document, "before"), &job->before);
	store_shape(json_set_object(document, "after"), &job->after);
	json_set_bool(document, "cuts_unrecognised", job->cut_rule >= CUT_UNRECOGNISED);
	json_set_bool(document, "cuts_unmeasured", job->cut_rule >= CUT_UNMEASURED);
	json_set_bool(document, "accepts_loss", job->accepts_loss);
	json_set_bool(document, "resize_fs", job->resize_fs);
	if (job->key_file.text[0])
		json_set_raw(document, "key_file", job->key_file.text);
	json_set_raw(document, "backup_path", job->backup_path.text);
	list_each (path, &job->set_aside)
		json_set_raw(json_add_item(document, "set_aside"), "path", *path);
	if (job->converts) {
		json_set_raw(document, "checksums", checksum_mode_name(job->checksums));
		document_set_disk(document, "leaving", &job->leaving);
		json_set_bool(document, "renewing", job->is_renewing);
	}
	return document_store(GROW_RECORDS, job_key(&job->array).text, document, where, err);
}

int grow_job_read(const struct uuid *array, struct grow_job *job, struct error *err)
{
	AUTO(json_free) json_object *document = NULL;

	TRY(document_read(GROW_RECORDS, job_key(array).text, GROW_RECORD_VERSION, &document, err));
	*job = (struct grow_job){
		.array = *array,
		.cut_rule = json_flag_at(document, "cuts_unmeasured")     ? CUT_UNMEASURED
			    : json_flag_at(document, "cuts_unrecognised") ? CUT_UNRECOGNISED
									  : CUT_NOTHING,
		.accepts_loss = json_flag_at(document, "accepts_loss"),
		.resize_fs = json_flag_at(document, "resize_fs"),
		.key_file = strbuf("%s", json_text_at(document, "key_file")),
		.backup_path = strbuf("%s", json_text_at(document, "backup_path")),
		.converts = json_text_at(document, "checksums")[0],
		.checksums = checksum_mode_parse(json_text_at(document, "checksums")),
		.leaving = document_disk(document, "leaving"),
		.is_renewing = json_flag_at(document, "renewing"),
	};
	if (!load_goal(json_at(document, "goal"), &job->goal) ||
	    !load_goal(json_at(document, "origin"), &job->origin) ||
	    !load_shape(json_at(document, "before"), &job->before) ||
	    !load_shape(json_at(document, "after"), &job->after))
		return error_fail(err, "bad-state", "the record of its grow is damaged");
	json_each (item, json_at(document, "set_aside"))
		strings_add(&job->set_aside, json_text_at(item, "path"));
	return 0;
}

int grow_job_remove(const struct uuid *array, struct error *err)
{
	intent_end_grow(array, true);
	return state_remove(GROW_RECORDS, job_key(array).text, err);
}

void grow_job_free(struct grow_job *job)
{
	strings_free(&job->set_aside);
}
