#include "stage.h"

#include "base/units.h"
#include "unit.h"

device_list stage_disks(size_t count)
{
	device_list devices = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct disk *disk = &list_add(&devices)->disk;

		*disk = (struct disk){
			.number = 16 * (i + 1),
			.whole = 16 * (i + 1),
			.sectors = SECTORS(64 * MIB),
			.block_bytes = 512,
		};
		STRING_SET(disk->name, strbuf("sd%c", (int)('a' + i)).text);
		STRING_SET(disk->path, strbuf("/dev/%s", disk->name).text);
		STRING_SET(disk->serial, strbuf("S%zu", i).text);
	}
	return devices;
}

void stage_apply(const struct plan *plan, device_list *devices)
{
	list_each (step, &plan->steps) {
		if (step->kind != STEP_WRITE || step->offset_bytes != 4 * KIB || step->length != SUPER_BYTES)
			continue;
		list_each (device, devices) {
			if (!disk_same(&device->disk, &plan->targets.items[step->target].disk))
				continue;
			list_clear(&device->supers);

			struct found_super *found = list_add(&device->supers);

			found->verdict = super_decode(step->data, SUPER_1_2, device->disk.sectors,
						      &found->super, &found->why);
			assert_int_equal(found->verdict, SUPER_SOUND);
		}
	}
}

device_list stage_members(enum level level, uint32_t layout, size_t count)
{
	device_list devices = stage_disks(count);
	struct create_request request = stage_request(level, &devices);
	const array_list none = { 0 };
	const struct namespace names = { .arrays = &none, .host = "host" };
	struct uuid random[27] = { 0 };
	AUTO(plan_free) struct plan plan = { 0 };
	struct error err = { 0 };

	array_each (uuid, random)
		uuid->bytes[0] = (uint8_t)(1 + uuid - random);
	request.has_layout = layout != 0;
	request.layout = layout;
	if (plan_create(&request,
			&(struct create_facts){ &devices, &names, random, 1000, false, false, false }, &plan,
			&err) < 0)
		fail_msg("%s", err.message);
	stage_apply(&plan, &devices);
	list_clear(&request.members);
	return devices;
}

struct super *stage_super(const device_list *devices, size_t index)
{
	return &devices->items[index].supers.items[0].super;
}

void stage_run_alone(const device_list *devices, unsigned mask, uint64_t events)
{
	for (size_t i = 0; i < devices->count; i++) {
		if (!(mask & 1U << i))
			continue;
		stage_super(devices, i)->events += events;
		stage_super(devices, i)->updated += (int64_t)events;
		for (size_t other = 0; other < devices->count; other++)
			if (!(mask & 1U << other))
				super_set_role(stage_super(devices, i), stage_super(devices, other)->number,
					       ROLE_FAULTY);
	}
}

struct array stage_array(const device_list *devices, unsigned mask)
{
	const struct super *super = stage_super(devices, 0);
	struct array array = {
		.node = "md127",
		.device = "/dev/md127",
		.name = "data",
		.uuid = super->uuid,
		.version = super->version,
		.state = ARRAY_CLEAN,
		.shape = super->shape,
		.new_shape = super->shape,
		.used_sectors = super->used_sectors,
		.block_bytes = 512,
	};

	for (int i = 0; i < (int)devices->count; i++)
		if (mask & 1U << i)
			*list_add(&array.members) = (struct member){
				.disk = devices->items[i].disk,
				.slot = i,
				.last_slot = i,
				.number = i,
				.data_offset = super->data_offset,
			};
	array_find_vacancies(&array);
	return array;
}

const char *stage_attributes(const struct plan *plan)
{
	static struct text text;

	text_free(&text);
	list_each (step, &plan->steps)
		if (step->kind == STEP_ATTRIBUTE)
			text_addf(&text, "%s=%s ", step->name, (const char *)step->data);
	return text_string(&text);
}

struct create_request stage_request(enum level level, const device_list *devices)
{
	struct create_request request = {
		.target = "data", .level = level, .version = SUPER_1_2, .assume_clean = true
	};

	list_each (device, devices)
		list_add(&request.members)->path = device->disk.path;
	return request;
}
