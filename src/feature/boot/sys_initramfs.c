#include "boot/sys_initramfs.h"

#include "base/units.h"
#include "block/mounts.h"
#include "block/stack.h"
#include "os/file.h"
#include "os/process.h"

#include <ftw.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CONF_LIMIT (2 * MIB)
#define READ_TIMEOUT_MS (5 * MINUTE * 1000)
#define REBUILD_TIMEOUT_MS (HOUR * 1000)
#define MAX_STACK_DEPTH 16

static const char *const conf_places[] = { "etc/mdadm/mdadm.conf", "etc/mdadm.conf" };

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool initramfs_find(struct strbuf *path)
{
	static const char *const forms[][2] = { { "initrd.img-", "" },
						{ "initramfs-", ".img" },
						{ "initrd-", "" } };
	struct utsname system;

	if (uname(&system) < 0)
		return false;
	array_each (form, forms) {
		*path = strbuf("/boot/%s%s%s", (*form)[0], system.release, (*form)[1]);
		if (exists(path->text))
			return true;
	}
	return false;
}

static int run(const char *const *argv, uint64_t timeout_ms, struct text *output, struct error *err)
{
	const struct process_request request = { .argv = argv,
						 .output_limit = CONF_LIMIT,
						 .timeout_ms = timeout_ms };
	AUTO(process_result_free) struct process_result result = { 0 };

	if (process_run(&request, &result, err) < 0 || process_check(&request, &result, err) < 0)
		return -EIO;
	if (output) {
		text_free(output);
		*output = TAKE(result.output);
	}
	return 0;
}

/* It prints nothing for a file that the image lacks. */
static int read_with_lsinitrd(const char *image, struct text *content, struct error *err)
{
	array_each (place, conf_places) {
		TRY(run((const char *[]){ "lsinitrd", "-f", *place, image, NULL }, READ_TIMEOUT_MS, content,
			err));
		if (content->length)
			return 0;
	}
	return -ENOENT;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *walk)
{
	(void)remove(path);
	return 0;
}

static int read_unpacked(const char *directory, struct text *content, struct error *err)
{
	/* An image with microcode in front has its files under main. */
	const char *part = exists(strbuf("%s/main", directory).text) ? "main/" : "";

	array_each (place, conf_places) {
		const int result =
			file_read(strbuf("%s/%s%s", directory, part, *place).text, CONF_LIMIT, content, err);

		if (result != -ENOENT)
			return result;
	}
	return -ENOENT;
}

static int read_with_unmkinitramfs(const char *image, struct text *content, struct error *err)
{
	char directory[] = "/var/tmp/mdkeep-XXXXXX";

	if (!mkdtemp(directory))
		return error_fail(err, "no-scratch", "cannot make a directory in /var/tmp: %s",
				  errno_text(errno));

	int result =
		run((const char *[]){ "unmkinitramfs", image, directory, NULL }, READ_TIMEOUT_MS, NULL, err);

	if (result == 0)
		result = read_unpacked(directory, content, err);
	nftw(directory, remove_entry, MAX_STACK_DEPTH, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	return result;
}

int initramfs_read_conf(const char *image, struct text *content, struct error *err)
{
	return exists("/usr/bin/lsinitrd") ? read_with_lsinitrd(image, content, err)
					   : read_with_unmkinitramfs(image, content, err);
}

bool initramfs_opens_checksums(const char *image)
{
	AUTO(text_free) struct text names = { 0 };

	run((const char *[]){ exists("/usr/bin/lsinitrd") ? "lsinitrd" : "lsinitramfs", image, NULL },
	    READ_TIMEOUT_MS, &names, IGNORED);
	return strstr(text_string(&names), "mdkeep/opens-checksums") &&
	       strstr(text_string(&names), "libcryptsetup");
}

const char *initramfs_command(void)
{
	if (exists("/usr/sbin/update-initramfs"))
		return "update-initramfs -u -k all";
	return exists("/usr/bin/dracut") ? "dracut --force --regenerate-all" : NULL;
}

int initramfs_rebuild(struct error *err)
{
	AUTO(strings_free) string_list words = { 0 };

	if (!initramfs_command())
		return with_hint(
			error_fail(err, "no-boot-tool", "neither update-initramfs nor dracut is installed"),
			err, "Rebuild the initramfs with this system's own tool.");
	strings_split(&words, initramfs_command(), " ");
	*list_add(&words) = NULL;
	return run((const char *const *)words.items, REBUILD_TIMEOUT_MS, NULL, err);
}

static bool rule_exists(const char *name)
{
	static const char *const roots[] = { "/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib" };

	array_each (root, roots)
		if (exists(strbuf("%s/udev/rules.d/%s.rules", *root, name).text))
			return true;
	return false;
}

bool boot_rules_installed(void)
{
	return rule_exists("64-mdkeep-assembly") || rule_exists("64-md-raid-assembly");
}

bool mdadm_assembles_at_boot(void)
{
	AUTO_FREE char *program = realpath("/sbin/mdadm", NULL);

	return program && streq(basename(program), "mdadm") &&
	       (rule_exists("64-md-raid-assembly") || exists("/usr/share/initramfs-tools/hooks/mdadm"));
}

bool root_is_on_array(void)
{
	AUTO(strings_free) string_list devices = path_devices("/");

	list_each (device, &devices) {
		AUTO(layers_free) layer_list below = stack_below(*device, STACK_TO_ARRAYS);

		if (stack_kind(*device) == LAYER_ARRAY)
			return true;
		if (list_any(layer, &below, layer->kind == LAYER_ARRAY))
			return true;
	}
	return false;
}
