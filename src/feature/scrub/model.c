#include "scrub/model.h"

#include "base/hash.h"

const char *pass_origin_name(enum pass_origin origin)
{
	static const char *const names[] = { "manual", "scheduled", "adopted" };

	return names[origin];
}

const char *pass_outcome_name(enum pass_outcome outcome)
{
	static const char *const names[] = { "finished", "cancelled", "superseded" };

	return names[outcome];
}

uint64_t scrub_span(const struct array *array)
{
	return array->shape.level == LEVEL_RAID10 ? shape_array_sectors(&array->shape, array->used_sectors)
						  : array->used_sectors;
}

uint64_t scrub_geometry(const struct array *array)
{
	const struct shape *shape = &array->shape;
	const struct strbuf facts = strbuf("%d %" PRIu32 " %" PRIu32 " %" PRIu32, shape->level, shape->layout,
					   shape->chunk_sectors, shape->disks);

	return shape->level == LEVEL_RAID1 ? MIRROR_GEOMETRY : hash_of(facts.text, strlen(facts.text));
}

static uint64_t finding_end(const struct mismatch_range *finding)
{
	return finding->start + finding->length;
}

void mismatch_ranges_bound(mismatch_range_list *findings)
{
	while (findings->count > SCRUB_MOST_FINDINGS) {
		struct mismatch_range *best = findings->items;

		for (struct mismatch_range *one = best; one + 1 < findings->items + findings->count; one++)
			if (finding_end(one + 1) - one->start < finding_end(best + 1) - best->start)
				best = one;
		best->length = finding_end(best + 1) - best->start;
		best->sectors += best[1].sectors;
		best->healed &= best[1].healed;
		best->located &= best[1].located;
		list_remove(findings, (size_t)(best + 1 - findings->items));
	}
}

void mismatch_ranges_narrow(mismatch_range_list *findings, const extent_list *logged)
{
	AUTO(mismatch_ranges_free) mismatch_range_list wide = TAKE(*findings);

	list_each (finding, &wide) {
		const size_t kept = findings->count;
		uint64_t explained = 0;

		list_each (line, logged) {
			if (line->start < finding->start || line->start >= finding_end(finding))
				continue;
			*list_add(findings) = (struct mismatch_range){ line->start, line->length,
								       line->length, finding->healed, false };
			explained += line->length;
		}
		if (explained != finding->sectors) {
			findings->count = kept;
			*list_add(findings) = *finding;
		}
	}
	mismatch_ranges_bound(findings);
}

uint64_t mismatch_ranges_sectors(const mismatch_range_list *findings)
{
	return list_sum(uint64_t, finding, findings, finding->sectors);
}

mismatch_range_list scrub_known_findings(const struct scrub *scrub)
{
	const uint64_t position = scrub->pass.position;
	mismatch_range_list known = scrub->pass.findings;

	list_detach(&known);
	list_each (old, &scrub->findings) {
		const uint64_t start = MAX(old->start, position);

		if (start < finding_end(old))
			*list_add(&known) =
				(struct mismatch_range){ start, finding_end(old) - start, old->sectors,
							 old->healed, old->located };
	}
	mismatch_ranges_bound(&known);
	return known;
}

uint64_t scrub_open_sectors(const struct scrub *scrub)
{
	AUTO(mismatch_ranges_free) mismatch_range_list known = scrub_known_findings(scrub);
	return list_sum(uint64_t, finding, &known, finding->healed ? 0 : finding->sectors);
}

uint64_t scrub_stray_sectors(const struct scrub *scrub, const struct check_snapshot *snapshot)
{
	if (scrub->pass.run.active || snapshot->last_action != SYNC_CHECK ||
	    (streq(scrub->counted_instance, snapshot->instance) &&
	     scrub->counted_mismatches == snapshot->sample.mismatches))
		return 0;
	return snapshot->sample.mismatches;
}

bool scrub_adopt_stray(struct scrub *scrub, const struct array *array, const struct check_snapshot *snapshot)
{
	const uint64_t stray = scrub_stray_sectors(scrub, snapshot);

	if (!stray || scrub->pass.state != PASS_NONE || snapshot->action == SYNC_CHECK)
		return false;
	mismatch_ranges_free(&scrub->findings);
	*list_add(&scrub->findings) =
		(struct mismatch_range){ .length = scrub_span(array), .sectors = stray };
	scrub_account_for(scrub, snapshot);
	return true;
}

void scrub_account_for(struct scrub *scrub, const struct check_snapshot *snapshot)
{
	STRING_SET(scrub->counted_instance, snapshot->instance);
	scrub->counted_mismatches = snapshot->sample.mismatches;
}

void scrub_close_findings(struct scrub *scrub)
{
	list_each (finding, &scrub->findings)
		finding->healed = finding->located = true;
	list_each (finding, &scrub->pass.findings)
		finding->healed = finding->located = true;
}

const struct past_pass *scrub_last_pass(const struct scrub *scrub)
{
	return scrub->history.count ? &scrub->history.items[scrub->history.count - 1] : NULL;
}

const struct past_pass *scrub_last_full_pass(const struct scrub *scrub)
{
	const struct past_pass *last = NULL;

	list_each (past, &scrub->history)
		if (past->outcome == PASS_FINISHED)
			last = past;
	return last;
}

void mismatch_ranges_free(mismatch_range_list *findings)
{
	list_clear(findings);
}

void inspection_free(struct inspection *inspection)
{
	extents_free(&inspection->exposed);
	extents_free(&inspection->doubtful);
	list_clear(&inspection->unreadable);
}

void scrub_free(struct scrub *scrub)
{
	inspection_free(&scrub->inspection);
	mismatch_ranges_free(&scrub->pass.findings);
	mismatch_ranges_free(&scrub->findings);
	list_clear(&scrub->history);
	*scrub = (struct scrub){ 0 };
}
