/* From claims to cases: which arrays there are, how each stands, and which is meant. */
#include "rescue/plan_parts.h"

#include "plan/naming.h"

static void case_free(struct rescue_case *rescue)
{
	claims_free(&rescue->claims);
	findings_free(&rescue->history);
	list_free(&rescue->recoveries, recovery_free);
}

void cases_free(case_list *cases)
{
	list_free(cases, case_free);
}

static bool is_asked_for(const struct rescue_facts *facts, const struct super *super)
{
	struct name_request wanted_name;

	if (!uuid_is_null(&facts->uuid) && uuid_equal(&facts->uuid, &super->uuid))
		return true;
	if (!facts->word || streq(facts->word, super->name))
		return true;
	return name_request_parse(facts->word, &wanted_name, IGNORED) == 0 &&
	       (streq(wanted_name.name, array_short_name(super->name)) ||
		streq(wanted_name.name, name_request_of(super, true).name));
}

static bool is_on_disk(const struct rescue_case *rescue)
{
	return list_any(claim, &rescue->claims, claim->origin <= ORIGIN_REPAIRED);
}

static const struct array *running_array(const struct rescue_facts *facts, const struct rescue_case *rescue)
{
	return list_find(array, facts->arrays,
			 array->state != ARRAY_INACTIVE && uuid_equal(&array->uuid, &rescue->super.uuid) &&
				 is_on_disk(rescue));
}

static void conclude(struct rescue_case *rescue)
{
	const struct recovery *best = rescue->recoveries.items;

	if (!rescue->recoveries.count) {
		rescue->outlook = PROGNOSIS_HOPELESS;
		rescue->verdict =
			strbuf("It is hopeless with these devices: too few of them hold its data. Only the "
			       "absent members, or copies of them, can help. Do not create the array anew.");
	} else if (streq(best->code, "assemble")) {
		rescue->outlook = PROGNOSIS_SOUND;
		rescue->verdict = strbuf("It needs no rescue: its current members hold all of its data.");
	} else {
		rescue->outlook = PROGNOSIS_RESCUABLE;
		rescue->verdict = strbuf("It does not start as it is, but there %s back.",
					 rescue->recoveries.count == 1 ? "is a way" : "are ways");
	}
}

static struct rescue_case study_array(const struct rescue_facts *facts, claim_list claims)
{
	struct rescue_case rescue = { .super = claims.items[0].super, .claims = claims };
	const struct array *array = running_array(facts, &rescue);

	if (array && array_redundancy(array, NULL) >= 0 && !array->broken) {
		rescue.outlook = PROGNOSIS_RUNNING;
		rescue.verdict = strbuf("It is running as %s, with all of its data.",
					printable(array_path(array)).text);
	} else {
		recoveries_find(facts, &rescue);
		conclude(&rescue);
	}
	history_tell(facts, &rescue);
	if (array && rescue.outlook != PROGNOSIS_RUNNING)
		finding_add(&rescue.history, "still-running", strbuf("mdkeep stop %s", array->device).text,
			    "It has failed, but %s still holds its members. Stop it first.", array->device);
	return rescue;
}

static bool share_a_device(const struct rescue_case *a, const struct rescue_case *b)
{
	const claim_list *ours =
		a->recoveries.count && !a->claims.count ? &a->recoveries.items[0].members : &a->claims;

	list_each (claim, ours)
		list_each (other, &b->claims)
			if (claim->source == other->source)
				return true;
	return !b->claims.count;
}

static int case_balance(const struct rescue_facts *facts, const struct rescue_case *rescue)
{
	struct recovery as_it_runs = { .members = rescue->claims };

	if (rescue->outlook == PROGNOSIS_HOPELESS)
		return INT32_MIN;
	if (rescue->recoveries.count)
		return evidence_balance(&rescue->recoveries.items[0].evidence);
	recovery_weigh(facts, &as_it_runs);
	return evidence_balance(&as_it_runs.evidence);
}

static bool is_saved_guess(const struct rescue_case *rescue)
{
	return rescue->recoveries.count && recovery_rests_on_guess(rescue->recoveries.items);
}

/* A saved copy does not know of a member that failed since, unless the monitor renewed it. */
static bool is_unfit_copy(const struct rescue_case *rescue)
{
	const struct recovery *best = rescue->recoveries.items;

	return rescue->recoveries.count && recovery_has_origin(best, ORIGIN_COPY) &&
	       findings_have(&best->risks, CODE_OVERWRITTEN);
}

static bool recoveries_read_alike(const struct recovery *a, const struct recovery *b)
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
	const bool is_inferred = former.recoveries.count && !former.claims.count;
	size_t place = cases->count;
	bool is_outdone = false, is_history = false;

	list_each (other, cases) {
		if (!share_a_device(&former, other))
			continue;

		const int rival = case_balance(facts, other);

		/* Having been written down gives no lead over what the data suggests now. */
		if (is_inferred && (is_saved_guess(other) || is_unfit_copy(other))) {
			if (is_saved_guess(other)
				    ? balance >= rival && !recoveries_read_alike(former.recoveries.items,
										 other->recoveries.items)
				    : balance > rival)
				place = MIN(place, (size_t)(other - cases->items));
			continue;
		}
		is_history |= rival > MAX(balance, CLEAR_LEAD) && other->outlook <= PROGNOSIS_SOUND;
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
	list_each (recovery, &former.recoveries)
		list_each (member, &recovery->members)
			recovery->needs_choice |=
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
			   facts->word || (facts->devices_are_named && former->recoveries.count), cases);
}

static size_t count_slot_claims(const struct rescue_case *rescue)
{
	return list_sum(size_t, claim, &rescue->claims, role_is_slot(super_role(&claim->super)));
}

/* After a mistaken create the superblocks are valid, and describe nothing that is there. */
static bool data_is_unexplained(const struct rescue_facts *facts, const case_list *cases)
{
	list_each (rescue, cases) {
		const struct evidence *evidence =
			rescue->recoveries.count ? &rescue->recoveries.items[0].evidence : NULL;

		if (is_saved_guess(rescue) || is_unfit_copy(rescue))
			continue;
		if (rescue->outlook == PROGNOSIS_RUNNING ||
		    (!evidence && is_on_disk(rescue) &&
		     2 * count_slot_claims(rescue) >= facts->sampler->devices->count))
			return false;
		if (evidence && evidence->found &&
		    (rescue->outlook == PROGNOSIS_SOUND ? !evidence_shows_damage(evidence)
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

	const bool has_volumes = !facts->infers && volumes_study(facts, &cases);

	if (facts->devices_are_named && !has_volumes && data_is_unexplained(facts, &cases))
		add_former(facts, case_infer(facts), !cases.count, &cases);
	list_each (rescue, &cases)
		list_each (recovery, &rescue->recoveries)
			recovery->number = ++number;
	return cases;
}

static int refuse_ambiguous(const case_list *cases, struct error *err)
{
	error_set(err, ERROR_REFUSED, code_name(CODE_AMBIGUOUS), "more than one array could be meant");
	list_each (rescue, cases)
		if (rescue->recoveries.count)
			error_add_line(err, "%s: plan %zu", super_title(&rescue->super).text,
				       rescue->recoveries.items[0].number);
	error_set_hint(err, "Name the array, or choose a plan with --plan NUMBER.");
	return -EPERM;
}

static int choose_number(const case_list *cases, size_t number, const struct recovery **chosen,
			 struct error *err)
{
	list_each (rescue, cases)
		list_each (recovery, &rescue->recoveries)
			if (recovery->number == number) {
				*chosen = recovery;
				return 0;
			}
	return with_hint(error_usage(err, "there is no plan %zu", number), err,
			 "Run it without --plan to see the plans.");
}

int rescue_choose(const case_list *cases, size_t number, const struct recovery **recovery, struct error *err)
{
	const struct rescue_case *first = NULL;

	if (number)
		return choose_number(cases, number, recovery, err);
	list_each (rescue, cases) {
		if (first && rescue->recoveries.count && !share_a_device(first, rescue))
			return refuse_ambiguous(cases, err);
		if (!first && rescue->recoveries.count)
			first = rescue;
	}
	if (first) {
		*recovery = first->recoveries.items;
		return 0;
	}
	list_each (rescue, cases)
		if (rescue->outlook == PROGNOSIS_HOPELESS)
			return with_hint(error_refuse(err, "hopeless", "it cannot be recovered"), err, "%s",
					 rescue->verdict.text);
	return error_refuse(err, "running", "there is nothing to rescue");
}
