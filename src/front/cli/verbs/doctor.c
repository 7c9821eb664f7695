#include "cli/verb.h"
#include "doctor/op.h"
#include "view/array_json.h"

#define INDENT 2
/* Saving mdadm.conf can put the boot image out of date. */
#define FIX_ROUNDS 2

static json_object *json_diagnosis(const struct diagnosis *diagnosis)
{
	const struct ailment_words *words = ailment_words(diagnosis->ailment);
	json_object *object = json_new();

	json_set_text(object, "code", words->code);
	json_set_text(object, "severity", diagnosis_severity_name(diagnosis->finding.severity));
	json_set(object, "array", diagnosis->array ? json_array_identity(diagnosis->array) : NULL);
	json_add_disk(object, &diagnosis->disk);
	json_set_text(object, "message", diagnosis->finding.message);
	json_set_text(object, "reason", words->reason);
	json_set_text(object, "remedy", words->remedy);
	json_set_text(object, "command", diagnosis->finding.command);
	json_set_bool(object, "fixable", diagnosis->cure != CURE_NONE);
	return object;
}

static void show_diagnosis(struct call *call, const struct diagnosis *diagnosis)
{
	static const enum tone tones[] = {
		[SEVERITY_INFO] = TONE_STRONG,
		[SEVERITY_WARNING] = TONE_WARNING,
		[SEVERITY_CRITICAL] = TONE_BAD,
	};
	const struct ailment_words *words = ailment_words(diagnosis->ailment);

	show(&call->out, &call->style, tones[diagnosis->finding.severity], "%s: %s",
	     diagnosis_severity_name(diagnosis->finding.severity), words->code);
	text_add(&call->out, "\n");
	show_labelled(&call->out, &call->style, INDENT, TONE_PLAIN, "", diagnosis->finding.message);
	show_labelled(&call->out, &call->style, INDENT, TONE_FAINT, "Why:   ", words->reason);
	show_labelled(&call->out, &call->style, INDENT, TONE_FAINT, "Remedy:", words->remedy);
	if (diagnosis->finding.command)
		show_command(&call->out, &call->style, INDENT, "       ", diagnosis->finding.command);
	text_add(&call->out, "\n");
}

static size_t count_of(const struct checkup *checkup, enum severity least, bool curable_only)
{
	size_t count = 0;

	list_each (diagnosis, &checkup->diagnoses)
		count += diagnosis->finding.severity >= least &&
			 (!curable_only || diagnosis->cure != CURE_NONE);
	return count;
}

static void show_summary(struct call *call, const struct checkup *checkup)
{
	const size_t problems = count_of(checkup, SEVERITY_WARNING, false),
		     arrays = checkup->report.arrays.count;
	const size_t curable = count_of(checkup, SEVERITY_INFO, true);

	list_each (what, &checkup->unchecked)
		show_labelled(&call->out, &call->style, 0, TONE_STRONG, "Not checked:", *what);
	if (problems)
		show(&call->out, &call->style, TONE_BAD, "%zu problem%s", problems, plural(problems));
	else
		show(&call->out, &call->style, TONE_GOOD, "No problems");
	text_addf(&call->out, " on a machine with %zu array%s.\n", arrays, plural(arrays));
	if (curable && !option_given(call, "fix"))
		show_command(&call->out, &call->style, 0, phrase("%zu can be mended safely:", curable).text,
			     "mdkeep doctor --fix");
}

/* The gravest come last, next to the prompt. */
static void show_checkup(struct call *call, const struct checkup *checkup)
{
	json_object *findings = call->json ? json_list(call->json, "findings") : NULL;

	for (enum severity severity = SEVERITY_INFO; severity <= SEVERITY_CRITICAL; severity++) {
		list_each (diagnosis, &checkup->diagnoses) {
			if (diagnosis->finding.severity == severity && findings)
				json_append(findings, json_diagnosis(diagnosis));
			else if (diagnosis->finding.severity == severity)
				show_diagnosis(call, diagnosis);
		}
	}
	if (call->json)
		json_set_strings(call->json, "unchecked", &checkup->unchecked);
	else
		show_summary(call, checkup);
}

static void fix(struct call *call, const struct diagnosis *diagnosis)
{
	struct error err = { 0 };

	show_labelled(&call->out, &call->style, 0, TONE_STRONG,
		      call->context.dry_run ? "Would fix:" : "Fixing:", diagnosis->finding.message);
	if (op_cure(&call->context, diagnosis, &err) < 0) {
		context_failure(&call->context, &err);
	} else if (call->json && !call->context.dry_run) {
		json_append(json_list(call->json, "fixed"), json_diagnosis(diagnosis));
		json_set_bool(call->json, "changed", true);
	}
	text_add(&call->out, "\n");
}

/* Whether it tried anything. A finding is tried once, even if its cure fails. */
static bool fix_all(struct call *call, const struct checkup *checkup, string_list *tried)
{
	const size_t before = tried->count;

	list_each (diagnosis, &checkup->diagnoses) {
		if (diagnosis->cure == CURE_NONE || strings_contain(tried, diagnosis->finding.message))
			continue;
		strings_add(tried, diagnosis->finding.message);
		fix(call, diagnosis);
	}
	return tried->count > before;
}

static int run_doctor(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list tried = { 0 };

	if (call->json)
		(void)json_list(call->json, "fixed");
	for (unsigned round = 0;; round++) {
		AUTO(checkup_free) struct checkup checkup = { 0 };

		TRY(op_checkup(&call->context, &checkup, err));
		if (option_given(call, "fix") && round < FIX_ROUNDS && fix_all(call, &checkup, &tried) &&
		    !call->context.dry_run) {
			/* Forgets mdadm.conf as it was before. */
			context_free(&call->context);
			continue;
		}
		show_checkup(call, &checkup);
		return count_of(&checkup, SEVERITY_WARNING, false) ? EXIT_TROUBLE : 0;
	}
}

VERB(doctor) = {
	.name = "doctor",
	.summary = "look for trouble before it comes, and mend what is safe to mend",
	.group = GROUP_RECOVERY,
	.options = OPTIONS({ "fix", .help = "apply the remedies that are safe, so that they last" }),
	.examples = "mdkeep doctor\nmdkeep doctor --fix --dry-run",
	.writes = true,
	.run = run_doctor,
};
