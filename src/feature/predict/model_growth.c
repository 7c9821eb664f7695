#include "predict/model_growth.h"

#include "base/units.h"
#include "model/bad_blocks.h"
#include "model/drive.h"

/* Errors that come closer together than this are one burst. */
#define BURST_SECONDS 5
#define TREND_SECONDS ((int64_t)(30 * DAY))
/* The disks that have been known longest make room. */
#define MOST_TRENDS 1024

static uint64_t errors_of(const struct array *array, const struct member *member)
{
	return (member_has_own_bad_blocks(array, member) ? member_bad_sectors(member) : 0) +
	       member->checksum_errors.count + smart_media_errors(&member->smart);
}

static struct error_trend *trend_of(const error_trend_list *trends, const struct member *member)
{
	return list_find(trend, trends, disk_matches(&trend->disk, &member->disk));
}

bool trends_note(error_trend_list *trends, const struct array *array, int64_t now)
{
	bool has_changed = false;

	/* All that one scrub or rebuild finds is one burst, however long it takes. */
	if (array_is_syncing(array))
		return false;
	list_each (member, &array->members) {
		const uint64_t count = errors_of(array, member);
		struct error_trend *trend = trend_of(trends, member);

		if (!member_carries_data(member) || count == (trend ? trend->count : 0))
			continue;
		if (!trend) {
			if (trends->count >= MOST_TRENDS)
				list_remove(trends, 0);
			trend = list_add(trends);
			trend->disk = member->disk;
		}
		if (count > trend->count && llabs(now - trend->rises[0]) >= BURST_SECONDS) {
			memmove(trend->rises + 1, trend->rises, (TREND_RISES - 1) * sizeof(*trend->rises));
			trend->rises[0] = now;
		}
		trend->count = count;
		has_changed = true;
	}
	return has_changed;
}

void trends_mark(const error_trend_list *trends, struct array *array, int64_t now)
{
	list_each (member, &array->members) {
		const struct error_trend *trend = trend_of(trends, member);

		member->has_growing_errors = trend && errors_of(array, member) &&
					     trend->rises[TREND_RISES - 1] > now - TREND_SECONDS;
	}
}
