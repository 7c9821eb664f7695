#include "cli/verb.h"
#include "doctor/op.h"
#include "view/array_json.h"

#define INDENT 2
/* Saving mdadm.conf can put the boot image out of date. */
#define FIX_ROUNDS 2

static json_object *json_doctor_finding(const struct doctor_finding *doctor_finding)
{
	const struct check_words *words = check_words(doctor_finding->check);
	json_object *object = json_new();

	json_set_text(object, "code", words->code);
	json_set_text(object, "severity", doctor_severity_name(doctor_finding->finding.severity));
	json_set(object, "array", doctor_finding->array ? json_array_identity(doctor_finding->array) : NULL);
	json_add_disk(object, &doctor_finding->disk);
	json_set_text(object, "message", doctor_finding->finding.message);
	json_set_text(object, "reason", words->reason);
	json_set_text(object, "remedy", words->remedy);
	json_set_text(object, "command", doctor_finding->finding.command);
	json_set_bool(object, "fixable", doctor_finding->fix != FIX_NONE);
	return object;
}

static void show_doctor_finding(struct call *call, const struct doctor_finding *doctor_finding)
{
	static const enum tone tones[] = {
		[SEVERITY_INFO] = TONE_STRONG,
		[SEVERITY_WARNING] = TONE_WARNING,
		[SEVERITY_CRITICAL] = TONE_BAD,
	};
	const struct check_words *words = check_words(doctor_finding->check);

	show(&call->out, &call->style, tones[doctor_finding->finding.severity], "%s: %s",
	     doctor_severity_name(doctor_finding->finding.severity), words->code);
	text_add(&call->out, "\n");
	show_labelled(&call->out, &call->style, INDENT, TONE_PLAIN, "", doctor_finding->finding.message);
	show_labelled(&call->out, &call->style, INDENT, TONE_FAINT, "Why:   ", words->reason);
	show_labelled(&call->out, &call->style, INDENT, TONE_FAINT, "Remedy:", words->remedy);
	if (doctor_finding->finding.command)
		show_command(&call->out, &call->style, INDENT, "       ", doctor_finding->finding.command);
	text_add(&call->out, "\n");
}

static size_t count_of(const struct doctor_report *doctor, enum severity least, bool curable_only)
{
	size_t count = 0;

	list_each (doctor_finding, &doctor->findings)
		count += doctor_finding->finding.severity >= least &&
			 (!curable_only || doctor_finding->fix != FIX_NONE);
	return count;
}

static void show_summary(struct call *call, const struct doctor_report *doctor)
{
	const size_t problems = count_of(doctor, SEVERITY_WARNING, false),
		     arrays = doctor->report.arrays.count;
	const size_t curable = count_of(doctor, SEVERITY_INFO, true);

	list_each (what, &doctor->unchecked)
		show_labelled(&call->out, &call->style, 0, TONE_STRONG, "Not checked:", *what);
	if (problems)
		show(&call->out, &call->style, TONE_BAD, "%zu problem%s", problems, plural(problems));
	else
		show(&call->out, &call->style, TONE_GOOD, "No problems");
	text_addf(&call->out, " on a machine with %zu array%s.\n", arrays, plural(arrays));
	if (curable && !option_given(call, "fix"))
		show_command(&call->out, &call->style, 0, strbuf("%zu can be mended safely:", curable).text,
			     "mdkeep doctor --fix");
}

/* The gravest come last, next to the prompt. */
static void show_doctor_report(struct call *call, const struct doctor_report *doctor)
{
	json_object *findings = call->json ? json_list(call->json, "findings") : NULL;

	for (enum severity severity = SEVERITY_INFO; severity <= SEVERITY_CRITICAL; severity++) {
		list_each (doctor_finding, &doctor->findings) {
			if (doctor_finding->finding.severity == severity && findings)
				json_append(findings, json_doctor_finding(doctor_finding));
			else if (doctor_finding->finding.severity == severity)
				show_doctor_finding(call, doctor_finding);
		}
	}
	if (call->json)
		json_set_strings(call->json, "unchecked", &doctor->unchecked);
	else
		show_summary(call, doctor);
}

static void fix(struct call *call, const struct doctor_finding *doctor_finding)
{
	struct error err = { 0 };

	show_labelled(&call->out, &call->style, 0, TONE_STRONG,
		      call->context.dry_run ? "Would fix:" : "Fixing:", doctor_finding->finding.message);
	if (op_fix(&call->context, doctor_finding, &err) < 0) {
		context_failure(&call->context, &err);
	} else if (call->json && !call->context.dry_run) {
		json_append(json_list(call->json, "fixed"), json_doctor_finding(doctor_finding));
		json_set_bool(call->json, "changed", true);
	}
	text_add(&call->out, "\n");
}

/* Whether it tried anything. A finding is tried once, even if its cure fails. */
static bool fix_all(struct call *call, const struct doctor_report *doctor, string_list *tried)
{
	const size_t before = tried->count;

	list_each (doctor_finding, &doctor->findings) {
		if (doctor_finding->fix == FIX_NONE ||
		    strings_contain(tried, doctor_finding->finding.message))
			continue;
		strings_add(tried, doctor_finding->finding.message);
		fix(call, doctor_finding);
	}
	return tried->count > before;
}

static int run_doctor(struct call *call, struct error *err)
{
	AUTO(strings_free) string_list tried = { 0 };

	if (call->json)
		(void)json_list(call->json, "fixed");
	for (unsigned round = 0;; round++) {
		AUTO(doctor_report_free) struct doctor_report doctor = { 0 };

		TRY(op_doctor_report(&call->context, &doctor, err));
		if (option_given(call, "fix") && round < FIX_ROUNDS && fix_all(call, &doctor, &tried) &&
		    !call->context.dry_run) {
			/* Forgets mdadm.conf as it was before. */
			context_free(&call->context);
			continue;
		}
		show_doctor_report(call, &doctor);
		return count_of(&doctor, SEVERITY_WARNING, false) ? EXIT_TROUBLE : 0;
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
