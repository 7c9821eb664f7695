/* No guest has an enclosure, so the trees are laid out here as the kernel's enclosure and PCI drivers do. */
#include "unit.h"

#include "os/file.h"
#include "status/sys_bay.h"

#include <ftw.h>
#include <unistd.h>

#define SAS "devices/pci0000:00/0000:00:01.0/0000:01:00.0/host0/port-0:0/end_device-0:0:3/0:0:3:0"
#define COMPONENT "devices/expander/enclosure/0:0:8:0/Slot 03"
#define NVME "devices/pci0000:00/0000:00:02.0/0000:02:00.0/nvme/nvme0/nvme0n1"

static struct strbuf root;

static struct strbuf in_tree(const char *relative)
{
	return strbuf("%s/%s", root.text, relative);
}

static void put(const char *relative, const char *content)
{
	AUTO_FREE char *parent = path_parent(in_tree(relative).text);
	struct error err;

	assert_int_equal(directory_make(parent, 0755, &err), 0);
	assert_int_equal(file_replace(in_tree(relative).text, content, strlen(content), 0644, &err), 0);
}

static int make_root(UNUSED void **state)
{
	root = strbuf("%s/bay.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return !mkdtemp(root.text);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

static int remove_root(UNUSED void **state)
{
	return nftw(root.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void assert_light_is(const char *disk_directory, const char *attribute)
{
	AUTO(bay_free) struct bay bay = bay_in_tree(root.text, in_tree(disk_directory).text);
	AUTO(text_free) struct text value = { 0 };
	struct error err;

	for (int on = 1; on >= 0; on--) {
		assert_int_equal(bay_set_light(&bay, &(struct disk){ 0 }, on, &err), 0);
		assert_int_equal(file_read(in_tree(attribute).text, 8, &value, &err), 0);
		assert_int_equal(value.data[0], '0' + on);
	}
}

static void an_enclosure_names_the_slot_and_lights_it(UNUSED void **state)
{
	put(SAS "/block/sdd/size", "1");
	put(COMPONENT "/locate", "0");
	assert_int_equal(symlink("../..", in_tree(SAS "/block/sdd/device").text), 0);
	assert_int_equal(symlink(in_tree(COMPONENT).text, in_tree(SAS "/enclosure_device:Slot 03").text), 0);

	AUTO(bay_free) struct bay bay = bay_in_tree(root.text, in_tree(SAS "/block/sdd").text);

	assert_string_equal(bay.slot.text, "Slot 03");
	assert_string_equal(bay.enclosure.text, "0:0:8:0");
	assert_string_equal(bay.port.text, "pci-0000:01:00.0-end_device-0:0:3");
	assert_light_is(SAS "/block/sdd", COMPONENT "/locate");
}

static void nvme_prefers_the_locate_light_to_the_attention_light(UNUSED void **state)
{
	put(NVME "/size", "1");
	put("bus/pci/slots/7/address", "0000:02:00\n");
	put("bus/pci/slots/7/attention", "0");
	assert_light_is(NVME, "bus/pci/slots/7/attention");
	put("class/leds/0000:00:02.0:enclosure:locate/brightness", "0");
	assert_light_is(NVME, "class/leds/0000:00:02.0:enclosure:locate/brightness");
}

static void the_slot_of_a_controller_is_not_that_of_its_disks(UNUSED void **state)
{
	struct error err;

	put(SAS "/block/sdd/size", "1");
	put("bus/pci/slots/1/address", "0000:01:00\n");
	put("bus/pci/slots/1/attention", "0");

	AUTO(bay_free) struct bay bay = bay_in_tree(root.text, in_tree(SAS "/block/sdd").text);

	assert_string_equal(bay.slot.text, "");
	assert_true(bay_set_light(&bay, &(struct disk){ 0 }, true, &err) < 0);
	assert_string_equal(err.code, "no-light");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(an_enclosure_names_the_slot_and_lights_it, make_root,
						remove_root),
		cmocka_unit_test_setup_teardown(nvme_prefers_the_locate_light_to_the_attention_light,
						make_root, remove_root),
		cmocka_unit_test_setup_teardown(the_slot_of_a_controller_is_not_that_of_its_disks, make_root,
						remove_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
