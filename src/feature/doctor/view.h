#pragma once

#include "doctor/op.h"
#include "view/json.h"
#include "view/style.h"

size_t doctor_count(const struct doctor_report *doctor, enum severity least, bool fixable_only);
void show_doctor_report(struct text *out, const struct style *style, const struct doctor_report *doctor,
			bool offers_fix);
json_object *json_doctor_finding(const struct doctor_finding *found);
void json_add_doctor_report(json_object *document, const struct doctor_report *doctor);
