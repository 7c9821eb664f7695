#include "model/undo.h"

void saved_blocks_free(struct saved_device *device)
{
	list_each (block, &device->blocks)
		free(block->old_bytes);
	list_clear(&device->blocks);
}

void undo_record_free(struct undo_record *record)
{
	list_each (device, &record->devices)
		saved_blocks_free(device);
	list_each (file, &record->files) {
		free(file->path);
		free(file->old_text);
	}
	list_clear(&record->devices);
	list_clear(&record->files);
}

void undo_records_free(undo_list *records)
{
	list_free(records, undo_record_free);
}
