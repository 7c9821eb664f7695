#include "pool/state.h"

#include "state/document.h"

int pool_job_store(const struct uuid *pool, const struct pool_job *job, struct error *err)
{
	AUTO(json_free) json_object *document = document_new(GROW_RECORD_VERSION);

	document_set_uuid(document, "pool", pool);
	list_each (disk, &job->disks)
		document_set_disk(json_add_item(document, "joining"), "disk", disk);
	json_set_bool(document, "resize_fs", job->resize_fs);
	json_set_raw(document, "key_file", job->key_file.text);
	json_set_bool(document, "despite_faults", job->despite_faults);
	json_set_bool(document, "despite_mdadm", job->despite_mdadm);
	json_set_bool(document, "despite_initramfs", job->despite_initramfs);
	return document_store(GROW_RECORDS, job_key(pool).text, document, NULL, err);
}

int pool_job_read(const struct uuid *pool, struct pool_job *job, struct error *err)
{
	AUTO(json_free) json_object *document = NULL;

	TRY(document_read(GROW_RECORDS, job_key(pool).text, GROW_RECORD_VERSION, &document, err));
	*job = (struct pool_job){
		.resize_fs = json_flag_at(document, "resize_fs"),
		.key_file = strbuf("%s", json_text_at(document, "key_file")),
		.despite_faults = json_flag_at(document, "despite_faults"),
		.despite_mdadm = json_flag_at(document, "despite_mdadm"),
		.despite_initramfs = json_flag_at(document, "despite_initramfs"),
	};
	json_each (item, json_at(document, "joining"))
		*list_add(&job->disks) = document_disk(item, "disk");
	return 0;
}

int pool_job_remove(const struct uuid *pool, struct error *err)
{
	return state_remove(GROW_RECORDS, job_key(pool).text, err);
}

void pool_job_free(struct pool_job *job)
{
	disk_list_free(&job->disks);
}
