/* From claims to cases: which arrays there are, how each stands, and which is meant. */
#include "rescue/plan_parts.h"

#include "plan/naming.h"

static void case_free(struct rescue_case *rescue)
{
	claims_free(&rescue->claims);
	findings_free(&rescue->story);
	list_each (way, &rescue->ways)
		way_free(way);
	list_clear(&rescue->ways);
}

void cases_free(case_list *cases)
{
	list_each (rescue, cases)
		case_free(rescue);
	list_clear(cases);
}

static bool is_asked_for(const struct rescue_facts *facts, const struct super *super)
{
	struct name_wish wish;
	struct error ignored;

	if (!uuid_is_null(&facts->uuid) && uuid_equal(&facts->uuid, &super->uuid))
		return true;
	if (!facts->word || streq(facts->word, super->name))
		return true;
	return name_wish_parse(facts->word, &wish, &ignored) == 0 &&
	       (streq(wish.name, array_short_name(super->name)) ||
		streq(wish.name, name_wish_of(super, true).name));
}

static bool is_on_disk(const struct rescue_case *rescue)
{
	list_each (claim, &rescue->claims)
		if (claim->origin <= ORIGIN_MENDED)
			return true;
	return false;
}

static const struct array *running_array(const struct rescue_facts *facts, const struct rescue_case *rescue)
{
	list_each (array, facts->arrays)
		if (array->state != ARRAY_INACTIVE && uuid_equal(&array->uuid, &rescue->super.uuid) &&
		    is_on_disk(rescue))
			return array;
	return NULL;
}

static void conclude(struct rescue_case *rescue)
{
	const struct way *best = rescue->ways.items;

	if (!rescue->ways.count) {
		rescue->outlook = PROSPECT_HOPELESS;
		rescue->verdict =
			phrase("It is hopeless with these devices: too few of them hold its data. Only the "
			       "absent members, or copies of them, can help. Do not create the array anew.");
	} else if (streq(best->code, "assemble")) {
		rescue->outlook = PROSPECT_SOUND;
		rescue->verdict = phrase("It needs no rescue: its current members hold all of its data.");
	} else {
		rescue->outlook = PROSPECT_RESCUABLE;
		rescue->verdict = phrase("It does not start as it is, but there %s back.",
					 rescue->ways.count == 1 ? "is a way" : "are ways");
	}
}

static struct rescue_case study_array(const struct rescue_facts *facts, claim_list claims)
{
	struct rescue_case rescue = { .super = claims.items[0].super, .claims = claims };
	const struct array *array = running_array(facts, &rescue);

	if (array && array_redundancy(array, NULL) >= 0 && !array->broken) {
		rescue.outlook = PROSPECT_RUNNING;
		rescue.verdict = phrase("It is running as %s, with all of its data.",
					printable(array_path(array)).text);
	} else {
		ways_find(facts, &rescue);
		conclude(&rescue);
	}
	story_tell(facts, &rescue);
	if (array && rescue.outlook != PROSPECT_RUNNING)
		finding_add(&rescue.story, "still-running", phrase("mdkeep stop %s", array->device).text,
			    "It has failed, but %s still holds its members. Stop it first.", array->device);
	return rescue;
}

static bool share_a_device(const struct rescue_case *a, const struct rescue_case *b)
{
	const claim_list *ours = a->ways.count && !a->claims.count ? &a->ways.items[0].members : &a->claims;

	list_each (claim, ours)
		list_each (other, &b->claims)
			if (claim->source == other->source)
				return true;
	return !b->claims.count;
}

static int case_balance(const struct rescue_facts *facts, const struct rescue_case *rescue)
{
	struct way as_it_runs = { .members = rescue->claims };

	if (rescue->outlook == PROSPECT_HOPELESS)
		return INT32_MIN;
	if (rescue->ways.count)
		return evidence_balance(&rescue->ways.items[0].evidence);
	way_weigh(facts, &as_it_runs);
	return evidence_balance(&as_it_runs.evidence);
}

static bool is_saved_guess(const struct rescue_case *rescue)
{
	return rescue->ways.count && way_rests_on_guess(rescue->ways.items);
}

static bool ways_read_alike(const struct way *a, const struct way *b)
{
	if (!shape_equal(&a->members.items[0].super.shape, &b->members.items[0].super.shape))
		return false;
	list_each (ours, &a->members)
		list_each (theirs, &b->members)
			if (ours->source == theirs->source &&
			    (super_role(&ours->super) != super_role(&theirs->super) ||
			     ours->super.data_offset != theirs->super.data_offset))
				return false;
	return true;
}

/*
 * An array that only records or data speak of goes before the one that now has its devices, unless that one
 * explains the data as well. If so, it is shown only to someone who asked, and if that one explains
 * the data better, to nobody.
 */
static void add_former(const struct rescue_facts *facts, struct rescue_case former, bool is_wanted,
		       case_list *cases)
{
	const int balance = case_balance(facts, &former);
	size_t place = cases->count;
	bool is_outdone = false, is_history = false;

	list_each (other, cases) {
		if (!share_a_device(&former, other))
			continue;

		const int rival = case_balance(facts, other);

		/* Having been written down gives a guess no lead over what the data suggests now. */
		if (is_saved_guess(other) && former.ways.count && !former.claims.count) {
			if (balance >= rival && !ways_read_alike(former.ways.items, other->ways.items))
				place = MIN(place, (size_t)(other - cases->items));
			continue;
		}
		is_history |= rival > MAX(balance, CLEAR_LEAD) && other->outlook <= PROSPECT_SOUND;
		if (balance > rival + (is_wanted ? 0 : CLEAR_LEAD) ||
		    (balance == rival && rival <= 0 && is_wanted && is_on_disk(other)))
			place = MIN(place, (size_t)(other - cases->items));
		else
			is_outdone = true;
	}
	if (is_history || (!is_wanted && (is_outdone || (balance <= 0 && !facts->devices_are_named)))) {
		case_free(&former);
		return;
	}
	/* Committing it would overwrite another array's superblocks. */
	list_each (way, &former.ways)
		list_each (member, &way->members)
			way->needs_choice |=
				device_super(&facts->sampler->devices->items[member->source], NULL) != NULL;
	(void)list_add(cases);
	memmove(cases->items + place + 1, cases->items + place, (cases->count - place - 1) * sizeof(former));
	cases->items[place] = former;
}

static bool is_first_of_array(const claim_list *all, const struct claim *claim)
{
	for (const struct claim *earlier = all->items; earlier < claim; earlier++)
		if (supers_share_array(&earlier->super, &claim->super))
			return false;
	return true;
}

static void study_claims(const struct rescue_facts *facts, case_list *cases)
{
	AUTO(claims_free) claim_list all = claims_collect(facts);
	AUTO(cases_free) case_list formers = { 0 };

	list_each (claim, &all) {
		if (!is_first_of_array(&all, claim) || !is_asked_for(facts, &claim->super))
			continue;

		const claim_list claims = claims_on(facts, &all, &claim->super);

		if (!claims.count) {
			free(claims.items);
			continue;
		}

		const struct rescue_case rescue = study_array(facts, claims);
		case_list *kind = is_on_disk(&rescue) ? cases : &formers;

		*list_add(kind) = rescue;
	}
	list_each (former, &formers)
		add_former(facts, TAKE(*former),
			   facts->word || (facts->devices_are_named && former->ways.count), cases);
}

static size_t count_slot_claims(const struct rescue_case *rescue)
{
	size_t count = 0;

	list_each (claim, &rescue->claims)
		count += role_is_slot(super_role(&claim->super));
	return count;
}

/* After a mistaken create the superblocks are sound, and describe nothing that is there. */
static bool data_is_unexplained(const struct rescue_facts *facts, const case_list *cases)
{
	list_each (rescue, cases) {
		const struct evidence *evidence = rescue->ways.count ? &rescue->ways.items[0].evidence : NULL;

		if (is_saved_guess(rescue))
			continue;
		if (rescue->outlook == PROSPECT_RUNNING ||
		    (!evidence && is_on_disk(rescue) &&
		     2 * count_slot_claims(rescue) >= facts->sampler->devices->count))
			return false;
		if (evidence && evidence->found &&
		    (rescue->outlook == PROSPECT_SOUND ? !evidence_shows_damage(evidence)
						       : evidence->missed <= evidence->found / 4))
			return false;
	}
	return true;
}

case_list rescue_study(const struct rescue_facts *facts)
{
	case_list cases = { 0 };
	size_t number = 0;

	if (!facts->infers)
		study_claims(facts, &cases);
	if (facts->devices_are_named && data_is_unexplained(facts, &cases))
		add_former(facts, case_infer(facts), !cases.count, &cases);
	list_each (rescue, &cases)
		list_each (way, &rescue->ways)
			way->number = ++number;
	return cases;
}

static int refuse_ambiguous(const case_list *cases, struct error *err)
{
	error_set(err, ERROR_REFUSED, code_name(CODE_AMBIGUOUS), "more than one array could be meant");
	list_each (rescue, cases)
		if (rescue->ways.count)
			error_add_line(err, "%s: plan %zu", super_title(&rescue->super).text,
				       rescue->ways.items[0].number);
	error_set_hint(err, "Name the array, or choose a plan with --plan NUMBER.");
	return -EPERM;
}

static int choose_number(const case_list *cases, size_t number, const struct way **chosen, struct error *err)
{
	list_each (rescue, cases)
		list_each (way, &rescue->ways)
			if (way->number == number) {
				*chosen = way;
				return 0;
			}
	return with_hint(error_usage(err, "there is no plan %zu", number), err,
			 "Run it without --plan to see the plans.");
}

int rescue_choose(const case_list *cases, size_t number, const struct way **way, struct error *err)
{
	const struct rescue_case *first = NULL;

	if (number)
		return choose_number(cases, number, way, err);
	list_each (rescue, cases) {
		if (first && rescue->ways.count && !share_a_device(first, rescue))
			return refuse_ambiguous(cases, err);
		if (!first && rescue->ways.count)
			first = rescue;
	}
	if (first) {
		*way = first->ways.items;
		return 0;
	}
	list_each (rescue, cases)
		if (rescue->outlook == PROSPECT_HOPELESS)
			return with_hint(error_refuse(err, "hopeless", "there is no way back"), err, "%s",
					 rescue->verdict.text);
	return error_refuse(err, "running", "there is nothing to rescue");
}
