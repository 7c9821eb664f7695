#include "doctor/view.h"

#include "view/array_json.h"

#define INDENT 2

json_object *json_doctor_finding(const struct doctor_finding *found)
{
	const struct check_words *words = check_words(found->check);
	json_object *object = json_new();

	json_set_text(object, "code", words->code);
	json_set_text(object, "severity", doctor_severity_name(found->finding.severity));
	json_set(object, "array", found->array ? json_array_identity(found->array) : NULL);
	json_add_disk(object, &found->disk);
	json_set_text(object, "message", found->finding.message);
	json_set_text(object, "reason", words->reason);
	json_set_text(object, "remedy", words->remedy);
	json_set_text(object, "command", found->finding.command);
	json_set_bool(object, "fixable", found->fix != FIX_NONE);
	return object;
}

static void show_doctor_finding(struct text *out, const struct style *style,
				const struct doctor_finding *found)
{
	static const enum tone tones[] = {
		[SEVERITY_INFO] = TONE_STRONG,
		[SEVERITY_WARNING] = TONE_WARNING,
		[SEVERITY_CRITICAL] = TONE_BAD,
	};
	const struct check_words *words = check_words(found->check);

	show(out, style, tones[found->finding.severity], "%s: %s",
	     doctor_severity_name(found->finding.severity), words->code);
	text_add(out, "\n");
	show_labelled(out, style, INDENT, TONE_PLAIN, "", found->finding.message);
	show_labelled(out, style, INDENT, TONE_FAINT, "Why:   ", words->reason);
	show_labelled(out, style, INDENT, TONE_FAINT, "Remedy:", words->remedy);
	if (found->finding.command)
		show_command(out, style, INDENT, "       ", found->finding.command);
	text_add(out, "\n");
}

size_t doctor_count(const struct doctor_report *doctor, enum severity least, bool fixable_only)
{
	return list_sum(size_t, found, &doctor->findings,
			found->finding.severity >= least && (!fixable_only || found->fix != FIX_NONE));
}

static void show_summary(struct text *out, const struct style *style, const struct doctor_report *doctor,
			 bool offers_fix)
{
	const size_t problems = doctor_count(doctor, SEVERITY_WARNING, false),
		     arrays = doctor->report.arrays.count;
	const size_t fixable = doctor_count(doctor, SEVERITY_INFO, true);

	list_each (what, &doctor->unchecked)
		show_labelled(out, style, 0, TONE_STRONG, "Not checked:", *what);
	if (problems)
		show(out, style, TONE_BAD, "%zu problem%s", problems, plural(problems));
	else
		show(out, style, TONE_GOOD, "No problems");
	text_addf(out, " on a machine with %zu array%s.\n", arrays, plural(arrays));
	if (fixable && offers_fix)
		show_command(out, style, 0, strbuf("%zu can be fixed safely:", fixable).text,
			     "mdkeep doctor --fix");
}

void show_doctor_report(struct text *out, const struct style *style, const struct doctor_report *doctor,
			bool offers_fix)
{
	/* The gravest come last, next to the prompt. */
	for (enum severity severity = SEVERITY_INFO; severity <= SEVERITY_CRITICAL; severity++)
		list_each (found, &doctor->findings)
			if (found->finding.severity == severity)
				show_doctor_finding(out, style, found);
	show_summary(out, style, doctor, offers_fix);
}

void json_add_doctor_report(json_object *document, const struct doctor_report *doctor)
{
	json_object *findings = json_list(document, "findings");

	for (enum severity severity = SEVERITY_INFO; severity <= SEVERITY_CRITICAL; severity++)
		list_each (found, &doctor->findings)
			if (found->finding.severity == severity)
				json_append(findings, json_doctor_finding(found));
	json_set_strings(document, "unchecked", &doctor->unchecked);
}
