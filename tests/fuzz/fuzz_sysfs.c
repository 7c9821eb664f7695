/* An array's sysfs directory, from there to its verdict. Input: the attributes below, with "|" between them.
 */
#include "fuzz.h"

#include "md/md.h"
#include "os/file.h"
#include "view/array_json.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEMBER(name)                                                                                         \
	"dev-" name "/state", "dev-" name "/slot", "dev-" name "/errors", "dev-" name "/offset",             \
		"dev-" name "/size", "dev-" name "/bad_blocks"

static const char *const folders[] = { "dev-none1", "dev-none2" };
static const char *const attributes[] = {
	"array_state",   "level",          "layout",       "raid_disks",       "chunk_size",
	"uuid",          "component_size", "sync_action",  "metadata_version", "consistency_policy",
	"resync_start",  "sync_completed", "mismatch_cnt", "reshape_position", MEMBER("none1"),
	MEMBER("none2"),
};
static char root[] = "/dev/shm/mdkeep-fuzz.XXXXXX";

static struct strbuf path_of(const char *name)
{
	return strbuf("%s/%s", root, name);
}

static void clean_up(void)
{
	array_each (attribute, attributes)
		unlink(path_of(*attribute).text);
	array_each (folder, folders)
		rmdir(path_of(*folder).text);
	rmdir(root);
}

static void lay_out(char *text)
{
	if (has_suffix(root, "XXXXXX")) {
		must(mkdtemp(root) && atexit(clean_up) == 0);
		array_each (folder, folders)
			must(mkdir(path_of(*folder).text, 0700) == 0);
	}
	array_each (attribute, attributes) {
		AUTO_CLOSE int fd =
			open(path_of(*attribute).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
		const char *value = strsep(&text, "|") ?: "";

		must(write_all(fd, value, strlen(value)) == 0);
	}
}

int fuzz_sysfs(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(array_free) struct array array = { 0 };
	struct error err = { 0 };

	lay_out(text);
	if (md_read_directory(root, "mdnone", &array, &err) < 0)
		return 0;
	/* No such disks exist, and the verdict has more to say of those that do. */
	list_each (member, &array.members)
		member->disk.gone = member->read_errors % 2;

	AUTO(verdict_free) struct verdict verdict = array_verdict(&array);

	must(verdict.redundancy >= 0);
	array_work_due(&array);
	json_object_put(json_array_detail(&array, &verdict));
	return 0;
}
