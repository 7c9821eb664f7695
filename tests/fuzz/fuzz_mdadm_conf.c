/* mdadm.conf, read and then edited. */
#include "fuzz.h"

#include "config/mdadm_conf_edit.h"

int fuzz_mdadm_conf(const uint8_t *data, size_t size)
{
	const struct conf_wanted wanted = { .path = "/dev/md/data", .uuid = { { 1 } }, .version = SUPER_1_2 };
	AUTO(mdadm_conf_free) struct mdadm_conf conf = { 0 };
	AUTO(conf_edit_free) struct conf_edit edit = { 0 };
	AUTO(conf_edit_free) struct conf_edit again = { 0 };
	struct error err = { 0 };

	mdadm_conf_parse(&conf, "mdadm.conf", (const char *)data, size);
	list_each (problem, &conf.problems)
		must_be_printable(problem->message);
	mdadm_conf_find(&conf, "data");
	mdadm_conf_allows_device(&conf, "/dev/sda1", NULL);
	if (mdadm_conf_edit((const char *)data, size, &wanted, 1, &edit, &err) < 0)
		return 0;
	/* Saving twice changes nothing more. */
	must(mdadm_conf_edit(text_string(&edit.text), edit.text.length, &wanted, 1, &again, &err) == 0);
	must(again.changes.count == 0);
	return 0;
}
