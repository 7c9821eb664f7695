#include "block/integrity.h"

#include "base/units.h"
#include "block/disk.h"
#include "block/mapping.h"
#include "block/probe.h"
#include "block/stack.h"
#include "block/stall.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"
#include "os/module.h"

#include <fcntl.h>
#include <libcryptsetup.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* For a claim by udev's probes, and for a mapping that is on its way out. */
#define OPEN_TIMEOUT_MS 5000
/* A mapping writes its whole journal as it closes. */
#define CLOSE_TIMEOUT_MS 15000
#define SECTORS_PER_BIT "sectors_per_bit:"

/* clang-format off */
#define CRYPT_FUNCTIONS(F) \
	F(crypt_activate_by_volume_key) F(crypt_free) F(crypt_init) F(crypt_load) F(crypt_set_log_callback)
/* clang-format on */
LIBRARY(cryptsetup, cryptsetup, CRYPT_FUNCTIONS);

struct hold {
	int fd;
	char mapping[DISK_NAME_BYTES];
	uint64_t computed_before;
};

static LIST(struct hold) held;
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct strbuf last_error;

static void keep_error(int level, const char *message, UNUSED void *argument)
{
	if (level == CRYPT_LOG_ERROR)
		last_error = printable(strbuf("%.*s", (int)strcspn(message, "\n"), message).text);
}

static int explain(int result, struct error *err)
{
	if (last_error.text[0])
		error_add_line(err, "libcryptsetup says: %s", TAKE(last_error).text);
	return result;
}

int integrity_load(struct error *err)
{
	TRY(library_load(&cryptsetup_library, err));
	cryptsetup.crypt_set_log_callback(NULL, keep_error, NULL);
	TRY(mapper_load(err));
	if (module_load("dm_integrity"))
		return 0;
	return with_hint(error_refuse(err, code_name(CODE_KERNEL_TOO_OLD),
				      "checksums need dm-integrity, which this kernel lacks"),
			 err, "Install the kernel's extra modules, or boot one with CONFIG_DM_INTEGRITY.");
}

struct opening {
	uint64_t data_sectors, computed_sectors;
	uint32_t sectors_per_bit;
};

static int read_opening(const struct disk *disk, bool will_be_clean, struct opening *opening)
{
	const struct disk bare = disk_bare(disk);
	uint8_t header[INTEGRITY_HEADER_BYTES];
	struct integrity integrity;

	TRY(probe_read(&bare, 0, header, sizeof(header)));
	if (!integrity_decode(header, &integrity))
		return -EILSEQ;
	opening->data_sectors = integrity_data_sectors(&integrity, bare.sectors);
	opening->computed_sectors = integrity_computed_sectors(header);
	opening->sectors_per_bit = integrity_sectors_per_bit(header, opening->data_sectors, will_be_clean);
	return 0;
}

static int activate(const struct disk *disk, struct opening *opening)
{
	const bool has_bitmap = disk_checksums(disk) == CHECKSUMS_BITMAP;
	struct crypt_device *device = NULL;

	if (has_bitmap)
		TRY(read_opening(disk, false, opening));

	/* In the bitmap mode libcryptsetup takes this field for the sectors per bit. */
	struct crypt_params_integrity parameters = { .integrity = INTEGRITY_HASH,
						     .journal_watermark = opening->sectors_per_bit };

	mapper_lock();

	const int result = cryptsetup.crypt_init(&device, disk->path)
				   ?: cryptsetup.crypt_load(device, CRYPT_INTEGRITY, &parameters)
				      ?: cryptsetup.crypt_activate_by_volume_key(
						 device, disk_mapping_title(disk).text, NULL, 0,
						 has_bitmap ? CRYPT_ACTIVATE_NO_JOURNAL_BITMAP : 0);

	cryptsetup.crypt_free(device);
	mapper_unlock();
	return result;
}

/* The status is "ERRORS SECTORS POSITION", with "-" where no checksums were ever to be computed. */
bool integrity_read_status(const char *mapping, struct integrity_status *status)
{
	AUTO(strings_free) string_list words = { 0 };
	uint64_t sectors;

	strings_split(&words, mapping_status(mapping).text, " ");
	if (words.count < 3 || !parse_u64(words.items[0], &status->errors) ||
	    !parse_u64(words.items[1], &sectors))
		return false;
	if (!parse_u64(words.items[2], &status->computed_sectors) || status->computed_sectors >= sectors)
		status->computed_sectors = UINT64_MAX;
	return true;
}

bool integrity_verifies(const char *mapping, uint64_t sectors)
{
	AUTO(strings_free) string_list words = { 0 };
	struct integrity_status status;
	uint64_t per_bit;

	if (!integrity_read_status(mapping, &status) || status.computed_sectors == UINT64_MAX)
		return true;
	strings_split(&words, mapping_parameters(mapping).text, " ");
	list_each (word, &words)
		if (parse_u64(after_prefix(*word, SECTORS_PER_BIT) ?: "", &per_bit) && per_bit)
			return round_down(status.computed_sectors, per_bit) >= sectors;
	return true;
}

void integrity_await_verifying(const char *mapping, uint64_t sectors, struct backoff *backoff)
{
	while (!integrity_verifies(mapping, sectors) && backoff_wait(backoff))
		continue;
}

int integrity_enlarge(const char *mapping, struct error *err)
{
	AUTO(strings_free) string_list words = { 0 };
	struct opening opening;
	struct integrity_status before = { 0 };
	struct disk disk;
	uint64_t sectors = 0;

	TRY(mapper_load(err));

	const int result = disk_by_name(mapping, &disk) ? read_opening(&disk, true, &opening) : -ENODEV;

	if (result < 0)
		return error_errno(err, result, "cannot read the integrity header of %s",
				   disk_label(&disk).text);
	if (parse_u64(stack_attribute(mapping, "size").text, &sectors) && sectors >= opening.data_sectors)
		return 0;
	integrity_read_status(mapping, &before);
	strings_split(&words, mapping_parameters(mapping).text, " ");
	list_each (word, &words)
		if (after_prefix(*word, SECTORS_PER_BIT)) {
			free(*word);
			*word = xasprintf(SECTORS_PER_BIT "%" PRIu32, opening.sectors_per_bit);
		}

	AUTO_FREE char *parameters = strings_join(&words, " ");

	if (mapping_reload(mapping, "integrity", opening.data_sectors, parameters, err) < 0) {
		error_add_prefix(err, "cannot extend the checksums of %s", disk_label(&disk).text);
		return -EIO;
	}

	/* The resync that follows would copy unverified blocks over the good ones. */
	struct backoff backoff = backoff_for(INTEGRITY_RECOMPUTE_MS);

	integrity_await_verifying(mapping, MIN(before.computed_sectors, sectors), &backoff);
	return 0;
}

static int open_mapping(const struct disk *disk, struct opening *opening)
{
	struct backoff backoff = backoff_for(OPEN_TIMEOUT_MS);
	int fd;

	do {
		const int result = disk_mapping(disk->name).text[0] ? 0 : activate(disk, opening);

		fd = result < 0 ? result : disk_open(disk, O_RDONLY);
	} while ((fd == -EBUSY || fd == -EEXIST || fd == -ENXIO || fd == -ENODEV || fd == -ENOENT) &&
		 backoff_wait(&backoff));
	return fd;
}

int integrity_open(const struct disk *disk, dev_t *device, struct error *err)
{
	struct opening opening = { 0 };
	struct stat status;

	if (device)
		*device = disk->number;
	if (!disk_checksums(disk))
		return 0;
	if (!disk->number || disk->read_only)
		return with_hint(
			error_refuse(err, "read-only",
				     "%s has checksums, which can be opened only on a writable block device",
				     disk_label(disk).text),
			err, "To read the array with no write: mdkeep rescue --try");
	TRY(integrity_load(err));
	TRY(stall_await(disk->name, err));

	const int fd = open_mapping(disk, &opening);

	if (fd < 0 || fstat(fd, &status) < 0)
		return explain(error_errno(err, fd, "cannot open the checksums of %s", disk_label(disk).text),
			       err);

	struct hold hold = { .fd = fd, .computed_before = opening.computed_sectors };

	STRING_SET(hold.mapping, disk_mapping(disk->name).text);
	pthread_mutex_lock(&held_lock);
	*list_add(&held) = hold;
	pthread_mutex_unlock(&held_lock);
	mapping_remove_when_closed(hold.mapping);
	if (device)
		*device = status.st_rdev;
	return 0;
}

uint64_t integrity_computed_before(const char *mapping)
{
	uint64_t sectors = 0;

	pthread_mutex_lock(&held_lock);
	list_each (hold, &held)
		if (streq(hold->mapping, mapping))
			sectors = MAX(sectors, hold->computed_before);
	pthread_mutex_unlock(&held_lock);
	return sectors;
}

bool integrity_has_opened(void)
{
	pthread_mutex_lock(&held_lock);

	const bool has_any = held.count > 0;

	pthread_mutex_unlock(&held_lock);
	return has_any;
}

static bool is_unused(const char *mapping)
{
	AUTO(layers_free) layer_list holders = stack_holders(mapping);

	return !holders.count && disk_is_mapping_of_ours(mapping);
}

/* A mapping loses its name a moment before it lets go of its disk. */
static bool is_going(const char *mapping)
{
	return is_unused(mapping) ||
	       (!stack_attribute(mapping, "dm/name").text[0] && stack_attribute(mapping, "dev").text[0]);
}

static void release(struct hold *hold)
{
	close_fd(&hold->fd);
}

/* A process that was killed at the wrong moment may have left one that would never go by itself. */
void integrity_close_unused(void)
{
	AUTO(strings_free) string_list names = { 0 };
	struct backoff backoff = backoff_for(INTEGRITY_RECOMPUTE_MS);

	pthread_mutex_lock(&held_lock);
	list_each (hold, &held)
		if (hold->computed_before && is_unused(hold->mapping) && !stall_is_hang(hold->mapping))
			integrity_await_verifying(hold->mapping, hold->computed_before, &backoff);
	list_free(&held, release);
	pthread_mutex_unlock(&held_lock);
	backoff = backoff_for(CLOSE_TIMEOUT_MS);
	directory_list("/sys/block", &names, IGNORED);
	list_each (name, &names)
		if (after_prefix(*name, "dm-") && is_unused(*name) && !stall_is_hang(*name))
			mapping_remove_when_closed(*name);
	list_each (name, &names)
		while (after_prefix(*name, "dm-") && is_going(*name) && backoff_wait(&backoff))
			continue;
}
