#include "md/cluster.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/library.h"
#include "os/sysfs.h"

#include <corosync/cmap.h>
#include <fcntl.h>
#include <libdlm.h>
#include <unistd.h>

#define DLM_CONFIG "/sys/kernel/config/dlm/cluster"
#define LOCK_TIMEOUT_MS 30000

#define CMAP_FUNCTIONS(F) F(cmap_finalize) F(cmap_get_string) F(cmap_initialize)
LIBRARY(cmap, cmap, CMAP_FUNCTIONS);

/* clang-format off */
#define DLM_FUNCTIONS(F) \
	F(dlm_create_lockspace) F(dlm_ls_lock_wait) F(dlm_ls_unlock_wait) \
	F(dlm_open_lockspace) F(dlm_release_lockspace)
/* clang-format on */
LIBRARY(dlm, dlm_lt, DLM_FUNCTIONS);

static uint32_t own_node(void)
{
	AUTO(strings_free) string_list names = { 0 };
	uint64_t is_local;
	uint32_t id;

	directory_list(DLM_CONFIG "/comms", &names, IGNORED);
	list_each (name, &names)
		if (sysfs_number(AT_FDCWD, strbuf(DLM_CONFIG "/comms/%s/local", *name).text, &is_local) ==
			    0 &&
		    is_local && parse_u32(*name, &id))
			return id;
	return 0;
}

void cluster_read_nodes(struct array *array)
{
	const uint8_t *bytes = array->uuid.bytes;
	struct sharing *sharing = &array->sharing;
	AUTO(strings_free) string_list names = { 0 };
	AUTO(text_free) struct text path = { 0 };

	text_add(&path, DLM_CONFIG "/spaces/");
	for (size_t i = 0; i < sizeof(array->uuid.bytes); i++)
		text_addf(&path, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
	text_add(&path, "/nodes");
	directory_list(text_string(&path), &names, IGNORED);
	strings_sort(&names);
	*sharing = (struct sharing){ .kind = SHARING_CLUSTERED, .own_node = own_node() };
	list_each (name, &names)
		if (sharing->node_count < MOST_NODES &&
		    parse_u32(*name, &sharing->nodes[sharing->node_count]))
			sharing->node_count++;
}

static int refuse_no_cluster(const char *daemon, struct error *err)
{
	return with_hint(
		error_refuse(err, "no-cluster", "a clustered array needs %s, which is not running", daemon),
		err, "Start Corosync and then DLM: systemctl start corosync dlm");
}

int cluster_name(char *name, size_t size, struct error *err)
{
	AUTO_FREE char *found = NULL;
	cmap_handle_t handle;

	TRY(library_load(&cmap_library, err));
	if (cmap.cmap_initialize(&handle) != CS_OK)
		return refuse_no_cluster("Corosync", err);

	const cs_error_t result = cmap.cmap_get_string(handle, "totem.cluster_name", &found);

	cmap.cmap_finalize(handle);
	if (result != CS_OK || !*found || !string_copy(name, size, found))
		return with_hint(error_refuse(err, "no-cluster", "the cluster has no name that md can use"),
				 err, "Set totem.cluster_name in corosync.conf, to at most %zu bytes.",
				 size - 1);
	return 0;
}

int cluster_check_running(struct error *err)
{
	return own_node() ? 0 : refuse_no_cluster("dlm_controld", err);
}

static int try_lock(struct cluster_lock *lock)
{
	const struct strbuf resource = strbuf("bitmap%s", lock->name.text);
	struct dlm_lksb status = { 0 };

	if (dlm.dlm_ls_lock_wait(lock->lockspace, LKM_PWMODE, &status, LKF_NOQUEUE, resource.text,
				 (unsigned)MIN(strlen(resource.text), DLM_RESNAME_MAXLEN), 0, NULL, NULL,
				 NULL) < 0)
		return negative_errno(errno);
	lock->id = status.sb_status ? 0 : status.sb_lkid;
	return status.sb_status ? negative_errno(status.sb_status) : 0;
}

int cluster_lock_take(struct cluster_lock *lock, struct error *err)
{
	struct backoff backoff = backoff_for(LOCK_TIMEOUT_MS);
	int result;

	TRY(cluster_check_running(err));
	TRY(cluster_name(lock->name.text, CLUSTER_NAME_BYTES, err));
	TRY(library_load(&dlm_library, err));
	lock->lockspace =
		dlm.dlm_open_lockspace(lock->name.text) ?: dlm.dlm_create_lockspace(lock->name.text, 0600);
	if (!lock->lockspace)
		return error_errno(err, errno, "cannot join the lockspace %s",
				   printable(lock->name.text).text);
	while ((result = try_lock(lock)) == -EAGAIN && backoff_wait(&backoff))
		continue;
	if (result == -EAGAIN)
		return with_hint(error_busy(err, "a command on another node is changing a clustered array"),
				 err, "Try again when it has finished.");
	return result < 0 ? error_errno(err, result, "cannot take the cluster's lock") : 0;
}

/* dlm_controld will not stop while a lockspace is left. */
void cluster_lock_release(struct cluster_lock *lock)
{
	if (lock->id)
		dlm.dlm_ls_unlock_wait(lock->lockspace, lock->id, 0, &(struct dlm_lksb){ 0 });
	if (lock->lockspace)
		dlm.dlm_release_lockspace(lock->name.text, lock->lockspace, 0);
	*lock = (struct cluster_lock){ 0 };
}
