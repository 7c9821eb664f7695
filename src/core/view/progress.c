#include "view/progress.h"

#include "base/units.h"
#include "model/checksums.h"
#include "os/clock.h"

#include <time.h>

#define SETTLING_SECONDS 3
#define BAR_CELLS 20
#define FEWEST_BAR_CELLS 8
/* The bar's brackets, and the blanks around it. */
#define BAR_FRAME 4

struct progress sync_progress(const struct sync *sync, const char *noun)
{
	static const char *const reasons[] = {
		[SYNC_RUNNING] = NULL,
		[SYNC_STARTING] = "starting",
		[SYNC_DELAYED] = "waits for another array on the same disks",
		[SYNC_PENDING] = "waits, as the array is read-only or frozen",
	};
	/* The kernel's rate in the first moments of a long sync would put its end months away. */
	const bool is_too_early = BYTES(sync->done_sectors) < SETTLING_SECONDS * sync->bytes_per_second &&
				  BYTES(sync->total_sectors) > HOUR * sync->bytes_per_second;

	return (struct progress){
		.label = strbuf("%s", noun),
		.done_bytes = BYTES(sync->done_sectors),
		.total_bytes = BYTES(sync->total_sectors),
		.bytes_per_second = is_too_early ? 0 : sync->bytes_per_second,
		.waiting = reasons[sync->phase],
	};
}

struct progress array_progress(const struct array *array)
{
	const struct member *least = array_least_checked(array);

	if (array->sync.action != SYNC_IDLE || !least)
		return sync_progress(&array->sync, array_sync_noun(array));
	return (struct progress){ .label = strbuf("checksums"),
				  .done_bytes = BYTES(least->disk.sectors - least->unchecked_sectors),
				  .total_bytes = BYTES(least->disk.sectors) };
}

static uint64_t seconds_left(const struct progress *progress)
{
	return divide_up(progress->total_bytes - MIN(progress->done_bytes, progress->total_bytes),
			 progress->bytes_per_second);
}

/* ", ends 14:05", with the day unless that is within twelve hours; or empty. */
static struct strbuf end_text(const struct progress *progress)
{
	struct strbuf text = { 0 };
	struct tm parts;

	if (progress->waiting || !progress->bytes_per_second)
		return text;

	const uint64_t left = seconds_left(progress);

	if (left > 52 * WEEK || !localtime_r(&(time_t){ clock_seconds() + (int64_t)left }, &parts))
		return text;
	if (left < 12 * HOUR)
		strftime(text.text, sizeof(text.text), ", ends %H:%M", &parts);
	else
		strftime(text.text, sizeof(text.text), ", ends %b %-d %H:%M", &parts);
	return text;
}

static struct strbuf outlook_text(const struct progress *progress)
{
	if (progress->waiting)
		return strbuf("%s", progress->waiting);
	if (!progress->bytes_per_second)
		return strbuf("no estimate yet");
	return strbuf("%s/s, %s left", size_text(progress->bytes_per_second).text,
		      duration_text(seconds_left(progress)).text);
}

void show_progress(struct text *out, const struct style *style, unsigned indent,
		   const struct progress *progress)
{
	const struct strbuf percent = percent_text(progress->done_bytes, progress->total_bytes);
	const struct strbuf outlook = outlook_text(progress);
	const struct strbuf brief = strbuf("%s, %s", percent.text, outlook.text);
	const struct strbuf timed = strbuf("%s%s", brief.text, end_text(progress).text);
	const struct strbuf full =
		strbuf("%s of %s, %s%s", percent.text, size_text(progress->total_bytes).text, outlook.text,
		       end_text(progress).text);
	const size_t width = style->width ?: SIZE_MAX;
	const size_t fixed = indent + strlen(progress->label.text) + BAR_FRAME;
	const char *figures = fixed + FEWEST_BAR_CELLS + strlen(full.text) < width    ? full.text
			      : fixed + FEWEST_BAR_CELLS + strlen(timed.text) < width ? timed.text
										      : brief.text;
	const size_t room = width - MIN(width, fixed + strlen(figures));

	text_addf(out, "%*s", (int)indent, "");
	show(out, style, TONE_STRONG, "%s", progress->label.text);
	text_add(out, " ");
	if (!progress->total_bytes) {
		text_add(out, progress->waiting ?: "starting");
		return;
	}
	if (room >= FEWEST_BAR_CELLS) {
		show_bar(out, style, (unsigned)MIN(room, BAR_CELLS), progress->done_bytes,
			 progress->total_bytes);
		text_add(out, " ");
	}
	text_add(out, figures);
}
