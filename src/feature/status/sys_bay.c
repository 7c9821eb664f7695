#include "status/sys_bay.h"

#include "block/disk.h"
#include "os/file.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <unistd.h>

#define PCI_FUNCTION "0000:00:00.0"

static string_list names_in(const char *directory)
{
	string_list names = { 0 };

	(void)directory_list(directory, &names, IGNORED);
	return names;
}

static void offer_light(struct bay *bay, const char *directory, const char *attribute)
{
	AUTO_FREE char *path = xasprintf("%s/%s", directory, attribute);

	if (!bay->light && access(path, F_OK) == 0)
		bay->light = TAKE(path);
}

static void find_enclosure(const char *disk_directory, struct bay *bay)
{
	AUTO_FREE char *device = xasprintf("%s/device", disk_directory);
	AUTO(strings_free) string_list names = names_in(device);

	list_each (name, &names) {
		const char *slot = after_prefix(*name, "enclosure_device:");
		AUTO_FREE char *link = xasprintf("%s/%s", device, *name);
		AUTO_FREE char *component = slot ? realpath(link, NULL) : NULL;

		if (!component)
			continue;

		AUTO_FREE char *enclosure = path_parent(component);

		bay->slot = strbuf("%s", slot);
		bay->enclosure = strbuf("%s", basename(enclosure));
		offer_light(bay, component, "locate");
	}
}

static bool is_pci_function(const char *name)
{
	return strlen(name) == strlen(PCI_FUNCTION) && name[4] == ':' && name[7] == ':' && name[10] == '.';
}

static void find_pci_slot(const char *sysfs, const char *function, const char *bridge, struct bay *bay)
{
	AUTO_FREE char *slots = xasprintf("%s/bus/pci/slots", sysfs);
	AUTO_FREE char *lights = xasprintf("%s/class/leds", sysfs);
	AUTO(strings_free) string_list names = names_in(slots);

	offer_light(bay, lights, strbuf("%s:enclosure:locate/brightness", function).text);
	offer_light(bay, lights, strbuf("%s:enclosure:locate/brightness", bridge).text);
	list_each (name, &names) {
		AUTO_FREE char *slot = xasprintf("%s/%s", slots, *name),
			       *attribute = xasprintf("%s/address", slot);
		char address[32];

		if (sysfs_text(AT_FDCWD, attribute, address, sizeof(address)) < 0 ||
		    !after_prefix(function, strbuf("%s.", address).text))
			continue;
		bay->slot = strbuf("%s", *name);
		offer_light(bay, slot, "attention");
	}
}

struct bay bay_in_tree(const char *sysfs, const char *disk_directory)
{
	AUTO_FREE char *real = realpath(disk_directory, NULL);
	AUTO(strings_free) string_list parts = { 0 };
	const char *function = "", *bridge = "", *port = "";
	struct bay bay = { 0 };

	strings_split(&parts, real ?: "", "/");
	list_each (part, &parts) {
		if (is_pci_function(*part)) {
			bridge = function;
			function = *part;
		} else if (after_prefix(*part, "ata") || after_prefix(*part, "end_device-")) {
			port = *part;
		}
	}
	if (*function)
		bay.port = strbuf("pci-%s%s%s", function, *port ? "-" : "", port);
	find_enclosure(disk_directory, &bay);
	/* The slot of any other disk's controller is not where the disk is. */
	if (strings_contain(&parts, "nvme"))
		find_pci_slot(sysfs, function, bridge, &bay);
	return bay;
}

struct bay bay_of(const struct disk *disk)
{
	AUTO(disk_list_free) disk_list hardware = disk_hardware(disk, false);

	/* A mapping over several disks is in no one bay. */
	if (hardware.count != 1)
		return (struct bay){ 0 };

	const struct strbuf port = disk_property(hardware.items[0].number, "ID_PATH");
	struct bay bay = bay_in_tree("/sys", strbuf("/sys/block/%s", hardware.items[0].name).text);

	if (port.text[0])
		bay.port = port;
	return bay;
}

int bay_set_light(const struct bay *bay, const struct disk *disk, bool on, struct error *err)
{
	if (!bay->light)
		return with_hint(
			error_fail(err, "no-light", "%s is in no bay whose light the kernel can work",
				   disk_label(disk).text),
			err,
			"Go by the serial number on its label. If it is behind a SAS expander: modprobe ses");

	const int result = sysfs_write(AT_FDCWD, bay->light, on ? "1" : "0");

	return result < 0 ? error_errno(err, result, "cannot work the light of %s", disk_label(disk).text)
			  : 0;
}

void bay_free(struct bay *bay)
{
	free(TAKE(bay->light));
}

struct strbuf bay_text(const struct bay *bay)
{
	if (bay->enclosure.text[0])
		return strbuf("%s of enclosure %s", bay->slot.text, bay->enclosure.text);
	return bay->slot.text[0] ? strbuf("PCIe slot %s", bay->slot.text) : bay->port;
}
