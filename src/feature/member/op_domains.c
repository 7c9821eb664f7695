/* The domains of mdadm.conf's POLICY lines, within which spares may move. */
#include "member/op.h"

#include "block/disk.h"
#include "config/mdadm_conf.h"

string_list disk_domains(const struct mdadm_conf *conf, const struct array *array, const struct disk *disk)
{
	AUTO(strings_free) string_list links = { 0 };

	disk_links(disk->number, &links);

	const uint32_t metadata = array->metadata != METADATA_EXTERNAL    ? UINT32_C(1) << array->version
				  : streq(array->external.format, "imsm") ? CONF_METADATA_IMSM
									  : CONF_METADATA_DDF;
	AUTO(conf_treatment_free)
	struct conf_treatment treatment =
		mdadm_conf_treatment(conf, &links, disk->whole != disk->number, metadata);

	return TAKE(treatment.domains);
}

bool array_is_in_domains(const struct mdadm_conf *conf, const struct array *array, const string_list *domains)
{
	list_each (domain, domains) {
		bool is_offered = false;

		list_each (member, &array->members) {
			AUTO(strings_free) string_list offered = disk_domains(conf, array, &member->disk);

			is_offered |= strings_contain(&offered, *domain);
		}
		if (!is_offered)
			return false;
	}
	return domains->count > 0;
}
