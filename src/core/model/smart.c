#include "model/smart.h"

void smart_merge(struct smart *smart, const struct smart *other)
{
	smart->failing |= other->failing;
	smart->worn_out |= other->worn_out;
	smart->too_hot |= other->too_hot;
	smart->self_test_failed |= other->self_test_failed;
	smart->is_testing |= other->is_testing;
	smart->is_known |= other->is_known;
	smart->limit_celsius = MAX(smart->limit_celsius, other->limit_celsius);
	for (size_t i = 0; i < SMART_COUNTS; i++)
		smart->counts[i] = MAX(smart->counts[i], other->counts[i]);
	smart->power_on_hours = MAX(smart->power_on_hours, other->power_on_hours);
	smart->celsius = MAX(smart->celsius, other->celsius);
}

uint64_t smart_media_errors(const struct smart *smart)
{
	return smart->counts[SMART_REALLOCATED] + smart->counts[SMART_PENDING] +
	       smart->counts[SMART_UNCORRECTABLE];
}

struct strbuf smart_heat(const struct smart *smart)
{
	if (!smart->too_hot)
		return (struct strbuf){ 0 };
	return strbuf("it is too hot%s and needs better cooling",
		      smart->celsius ? strbuf(" (%" PRIu32 " C)", smart->celsius).text : "");
}

struct strbuf smart_worsening(const struct smart *before, const struct smart *now)
{
	static const struct smart healthy;
	static const char *const names[SMART_COUNTS] = {
		[SMART_REALLOCATED] = "reallocated sectors",
		[SMART_PENDING] = "pending sectors",
		[SMART_UNCORRECTABLE] = "uncorrectable errors",
		[SMART_LINK_ERRORS] = "link errors",
	};
	AUTO(text_free) struct text text = { 0 };

	before = before ?: &healthy;
	if (now->failing && !before->failing)
		text_add(&text, ", it expects to fail");
	if (now->worn_out && !before->worn_out)
		text_add(&text, ", its rated life is used up");
	if (now->self_test_failed && !before->self_test_failed)
		text_add(&text, ", its last self-test failed");
	for (size_t i = 0; i < SMART_COUNTS; i++) {
		if (now->counts[i] <= before->counts[i])
			continue;
		text_addf(&text, ", %s: %" PRIu64, names[i], now->counts[i]);
		if (before->counts[i])
			text_addf(&text, " (up from %" PRIu64 ")", before->counts[i]);
	}
	return strbuf("%s", after_prefix(text_string(&text), ", ") ?: "");
}
