/* --detail-platform. */
#include "base/units.h"
#include "mdadm/report.h"
#include "status/op_platform.h"

#include <stdio.h>

#define EXIT_NO_PLATFORM 2

static char *levels_text(const struct imsm_table *table)
{
	AUTO(strings_free) string_list levels = imsm_table_levels(table);

	return strings_join(&levels, " ");
}

static char *chunks_text(const struct imsm_table *table)
{
	AUTO(strings_free) string_list chunks = { 0 };

	for (uint64_t bytes = 0; (bytes = imsm_table_next_chunk(table, bytes));)
		strings_addf(&chunks, "%" PRIu64 "%c", bytes / (bytes < MIB ? KIB : MIB),
			     bytes < MIB ? 'k' : 'M');
	return strings_join(&chunks, " ");
}

static void export_table(const struct imsm_table *table)
{
	AUTO_FREE char *levels = levels_text(table);
	AUTO_FREE char *chunks = chunks_text(table);

	printf("MD_FIRMWARE_TYPE=imsm\n");
	if (!table->is_assumed)
		printf("IMSM_VERSION=%s\n", imsm_table_version(table).text);
	printf("IMSM_SUPPORTED_RAID_LEVELS=%s \n", levels);
	printf("IMSM_SUPPORTED_CHUNK_SIZES=%s \n", chunks);
	printf("IMSM_2TB_VOLUMES=%s\n", table->has_large_volumes ? "yes" : "no");
	printf("IMSM_2TB_DISKS=%s\n", table->has_large_disks ? "yes" : "no");
	printf("IMSM_MAX_DISKS=%u\n", table->total_disks);
	printf("IMSM_MAX_VOLUMES_PER_ARRAY=%u\n", table->array_volumes);
	printf("IMSM_MAX_VOLUMES_PER_CONTROLLER=%u\n", table->controller_volumes);
}

static void print_controller(const struct raid_controller *controller)
{
	const struct imsm_table *table = &controller->table;
	AUTO_FREE char *levels = levels_text(table);
	AUTO_FREE char *chunks = chunks_text(table);

	printf("       Platform : Intel(R) %s\n", imsm_table_product(table).text);
	if (!table->is_assumed)
		printf("        Version : %s\n", imsm_table_version(table).text);
	if (controller->kind == CONTROLLER_VMD)
		printf("        License : %s%s\n", table->license,
		       table->is_evaluation ? " - for evaluation only" : "");
	printf("    RAID Levels : %s\n", levels);
	printf("    Chunk Sizes : %s\n", chunks);
	printf("    2TB volumes :%s supported\n", table->has_large_volumes ? "" : " not");
	printf("      2TB disks :%s supported\n", table->has_large_disks ? "" : " not");
	printf("      Max Disks : %u\n", table->total_disks);
	printf("    Max Volumes : %u per array, %u per %s\n", table->array_volumes, table->controller_volumes,
	       table->is_assumed ? "platform" : "controller");
	if (controller->kind == CONTROLLER_VMD)
		printf(" 3rd party NVMe :%s supported\n", table->has_other_nvme ? "" : " not");
	printf(" I/O Controller : %s (%s)\n", printable(controller->path).text,
	       controller_kind_name(controller->kind));
	list_each (disk, &controller->disks)
		printf("%15s : /dev/%s\n", controller->kind == CONTROLLER_VMD ? "NVMe under VMD" : "Disk",
		       printable(*disk).text);
	putchar('\n');
}

int report_platform(struct session *session)
{
	const struct invocation *call = session->call;
	const char *wanted = call->operands.count ? call->operands.items[0].word : NULL;
	AUTO_FREE char *path = wanted ? realpath(wanted, NULL) : NULL;
	AUTO(platform_free) struct platform platform = { 0 };
	size_t shown = 0;

	if (call->metadata && !streq(call->metadata, "imsm")) {
		inform_verbosely(session, "%s metadata is platform independent", call->metadata);
		return EXIT_FAILURE;
	}
	op_platform(&platform);
	list_each (controller, &platform.controllers) {
		if (!controller->has_table || (wanted && !streq(controller->path, path ?: "")))
			continue;
		shown++;
		if (call->export)
			export_table(&controller->table);
		else
			print_controller(controller);
	}
	if (shown)
		return EXIT_SUCCESS;
	if (!call->export)
		inform(session, "no active Intel(R) RAID controller found%s%s", wanted ? " under " : ".",
		       wanted ?: "");
	return EXIT_NO_PLATFORM;
}
