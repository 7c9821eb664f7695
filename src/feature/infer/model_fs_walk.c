/* Looks for marks within one volume. */
#include "infer/model_fs_walk.h"

/* Many kinds of file end in a few zeros. */
#define FILE_END_SLACK 24
#define FREE_SPACE_EDGE 64

bool volume_seek(const struct fs_volume *volume, struct fs_mark fs_mark, uint8_t *bytes)
{
	uint8_t unwanted[FS_MARK_MOST_BYTES];

	if (volume->fs_probe->is_dismissed || fs_mark.length > FS_MARK_MOST_BYTES ||
	    fs_mark.offset_bytes > volume->bytes || fs_mark.length > volume->bytes - fs_mark.offset_bytes)
		return false;
	fs_mark.offset_bytes += volume->start_bytes;
	return volume->fs_probe->seek(volume->fs_probe, &fs_mark, bytes ?: unwanted);
}

void volume_date(const struct fs_volume *volume, uint64_t offset_bytes, uint64_t generation)
{
	if (volume->fs_probe->date)
		volume->fs_probe->date(volume->fs_probe, volume->start_bytes + offset_bytes, generation);
}

void volume_note_change(const struct fs_volume *volume, int64_t time)
{
	volume->fs_probe->fs_marks.last_change = MAX(volume->fs_probe->fs_marks.last_change, time);
}

static size_t count_nonzero(const uint8_t *bytes, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += bytes[i] != 0;
	return count;
}

static bool is_end_of_data(const struct fs_mark *fs_mark, const uint8_t *bytes)
{
	const size_t data = (size_t)fs_mark->expected;

	return count_nonzero(bytes, data) > (fs_mark->weight == FS_MARK_LIKELY ? data / 2 : 0) &&
	       !count_nonzero(bytes + data, fs_mark->length - data);
}

void volume_seek_file_end(const struct fs_volume *volume, uint64_t block_offset_bytes, uint32_t block_bytes,
			  uint64_t file_bytes)
{
	const size_t used = (size_t)(file_bytes % block_bytes), data = MIN(used, FILE_END_SLACK);
	const size_t zeros = MIN(block_bytes - used, 256);

	if (used && zeros >= 16)
		volume_seek(volume,
			    (struct fs_mark){ block_offset_bytes + used - data, data + zeros, FS_MARK_CERTAIN,
					      is_end_of_data, NULL, data },
			    NULL);
}

void volume_seek_free_space(const struct fs_volume *volume, uint64_t offset_bytes)
{
	volume_seek(volume,
		    (struct fs_mark){ offset_bytes - FREE_SPACE_EDGE, 4 * FREE_SPACE_EDGE, FS_MARK_LIKELY,
				      is_end_of_data, NULL, FREE_SPACE_EDGE },
		    NULL);
}
