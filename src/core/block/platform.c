#include "block/platform.h"

#include "base/units.h"
#include "os/file.h"
#include "os/process.h"
#include "os/sysfs.h"

#include <fcntl.h>
#include <unistd.h>

#define VARIABLE_PATH "/sys/firmware/efi/efivars/%s-193dfefa-a445-4302-99d8-ef3aad1a04c6"
#define VARIABLE_ATTRIBUTE_BYTES 4
#define RAID_CLASS 0x010400
#define ROM_AREA_START 0xc0000
#define ROM_AREA_BYTES (192 * KIB)
#define TEST_PARAMETER "mdadm.imsm.test=1"
#define COMMAND_LINE_LIMIT (64 * KIB)

/* VMD comes before NVMe, whose disks it may hold. */
static const struct pci_driver {
	const char *name;
	enum controller_kind kind;
	const char *variables[4]; /* in which UEFI firmware publishes the table */
} drivers[] = {
	{ "ahci", CONTROLLER_SATA, { "RstSataV", "RstsSatV", "RsttSatV" } },
	{ "isci", CONTROLLER_SAS, { "RstScuV" } },
	{ "vmd", CONTROLLER_VMD, { "RstUefiV", "RstVmdV" } },
	{ "nvme", CONTROLLER_NVME, { NULL } },
};

/* IMSM_NO_PLATFORM=1 or the kernel parameter mdadm.imsm.test=1: any disk may hold IMSM metadata. */
static bool platform_is_ignored(void)
{
	AUTO(text_free) struct text line = { 0 };
	AUTO(strings_free) string_list words = { 0 };

	if (environment_says("IMSM_NO_PLATFORM"))
		return true;
	if (file_read("/proc/cmdline", COMMAND_LINE_LIMIT, &line, IGNORED) == 0)
		strings_split(&words, text_string(&line), " \t\n");
	return strings_contain(&words, TEST_PARAMETER);
}

static unsigned long pci_number(const char *path, const char *attribute)
{
	AUTO_FREE char *file = xasprintf("%s/%s", path, attribute);
	char text[32];

	sysfs_text(AT_FDCWD, file, text, sizeof(text));
	return strtoul(text, NULL, 16);
}

static bool read_variable(const char *name, struct imsm_table *table)
{
	char bytes[4 * KIB];

	return sysfs_read(AT_FDCWD, strbuf(VARIABLE_PATH, name).text, bytes, sizeof(bytes)) >=
		       VARIABLE_ATTRIBUTE_BYTES + IMSM_TABLE_BYTES &&
	       imsm_table_decode((const uint8_t *)bytes + VARIABLE_ATTRIBUTE_BYTES, table);
}

/* Only a PC has option ROMs at this address. */
static bool read_option_rom(UNUSED uint16_t device_id, UNUSED struct imsm_table *table)
{
#if defined(__x86_64__) || defined(__i386__)
	AUTO_CLOSE int fd = open("/dev/mem", O_RDONLY | O_CLOEXEC);
	AUTO_FREE uint8_t *area = xalloc(1, ROM_AREA_BYTES);

	return fd >= 0 && read_at(fd, area, ROM_AREA_BYTES, ROM_AREA_START) == 0 &&
	       imsm_table_from_rom(area, ROM_AREA_BYTES, device_id, table);
#else
	return false;
#endif
}

static bool read_table(const struct pci_driver *driver, const char *path, struct imsm_table *table)
{
	if (driver->kind == CONTROLLER_NVME) {
		*table = imsm_table_for_nvme();
		return true;
	}
	for (const char *const *name = driver->variables; *name; name++)
		if (read_variable(*name, table))
			return true;
	return driver->kind != CONTROLLER_VMD && read_option_rom((uint16_t)pci_number(path, "device"), table);
}

static struct raid_controller *controller_above(const struct platform *platform, const char *link)
{
	AUTO_FREE char *path = realpath(link, NULL);

	return !path ? NULL
		     : list_find(controller, &platform->controllers,
				 (after_prefix(path, controller->path) ?: "")[0] == '/');
}

static void add_controllers(struct platform *platform, const struct pci_driver *driver)
{
	const struct strbuf folder = strbuf("/sys/bus/pci/drivers/%s", driver->name);
	AUTO(strings_free) string_list names = { 0 };

	directory_list(folder.text, &names, IGNORED);
	list_each (name, &names) {
		const struct strbuf link = strbuf("%s/%s", folder.text, *name);

		/* In AHCI mode the same chip has another class, and the firmware knows of no volumes. */
		if (!strchr(*name, ':') || pci_number(link.text, "vendor") != INTEL_PCI_VENDOR ||
		    (driver->kind == CONTROLLER_SATA && pci_number(link.text, "class") != RAID_CLASS) ||
		    controller_above(platform, link.text))
			continue;

		struct raid_controller controller = { .kind = driver->kind,
						      .path = realpath(link.text, NULL) };

		if (!controller.path)
			continue;
		controller.has_table = read_table(driver, controller.path, &controller.table);
		*list_add(&platform->controllers) = controller;
	}
}

/* With NVMe multipath a disk hangs under a virtual subsystem, which has links to its controllers. */
static struct raid_controller *controller_of(const struct platform *platform, const char *disk)
{
	struct raid_controller *controller = controller_above(platform, strbuf("/sys/block/%s", disk).text);
	AUTO(strings_free) string_list names = { 0 };

	if (!controller && after_prefix(disk, "nvme"))
		directory_list(strbuf("/sys/block/%s/device", disk).text, &names, IGNORED);
	list_each (name, &names)
		if (!controller && after_prefix(*name, "nvme"))
			controller = controller_above(platform,
						      strbuf("/sys/block/%s/device/%s", disk, *name).text);
	return controller;
}

void platform_read(struct platform *platform)
{
	AUTO(strings_free) string_list disks = { 0 };

	*platform = (struct platform){ .is_ignored = platform_is_ignored() };
	array_each (driver, drivers)
		add_controllers(platform, driver);
	if (platform->controllers.count)
		directory_list("/sys/block", &disks, IGNORED);
	list_each (disk, &disks) {
		struct raid_controller *controller = controller_of(platform, *disk);
		uint64_t is_hidden = 0;

		sysfs_number(AT_FDCWD, strbuf("/sys/block/%s/hidden", *disk).text, &is_hidden);
		if (controller && !is_hidden)
			strings_add(&controller->disks, *disk);
	}
}
